from typing import Any

from uda_cli import choices, console
from uda_cli.commands import options

_WIDEST_CONFUSION = 15


def evaluate(
    run: options.Run,
    data: options.Data = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Score a run on labelled images."""
    from uda_cli.runs.folder import RunFolder
    from uda_cli.settings import DroppedLabels
    from uda_cli.validation import into_tables, validate_table

    folder = RunFolder.finished(run)
    tables = into_tables(choices.from_assignments(assignments or []), ["data", "task"])
    dropped = validate_table(DroppedLabels, "task", tables["task"]).drop_labels
    images = options.data_input(folder, data, tables["data"])

    from uda_cli.evaluation import evaluate
    from uda_cli.runs.seen import Seen

    scores = evaluate.evaluate(
        options.open_model(folder, device), Seen.load(folder), images, dropped
    )
    if as_json:
        console.show_json(scores)
    else:
        _show(scores)
    _say_overlap(scores["n"], **scores["overlap"])


def _show(scores: dict[str, Any]) -> None:
    from uda_cli.evaluation.metrics import NAMES, formatted

    console.show(f"{'images':18} {scores['n']:,}")
    for key, name in NAMES.items():
        reason = scores["undefined"].get(key)
        console.show(
            f"{name:18} " + (f"undefined: {reason}" if reason else formatted(key, scores[key]))
        )
    classes = scores["classes"]
    recalls = ["-" if r is None else formatted("recall", r) for r in scores["recall"].values()]
    console.show_table(
        "Per class",
        ["class", "images", "recall"],
        zip(classes, scores["counts"], recalls, strict=True),
    )
    rows = dict(zip(classes, scores["confusion"], strict=True))
    if len(classes) <= _WIDEST_CONFUSION:
        title = "Confusion: true class down, predicted across"
        console.show_table(title, ["", *classes], ([name, *row] for name, row in rows.items()))
        return
    mistakes = [
        (true, predicted, count)
        for true, row in rows.items()
        for predicted, count in zip(classes, row, strict=True)
        if count and true != predicted
    ]
    console.show_table(
        "Commonest confusions (--json has the whole matrix)",
        ["true", "predicted", "images"],
        sorted(mistakes, key=lambda mistake: -mistake[2])[:10],
    )


def _say_overlap(total: int, trained_on: int, same_subject: int, adapted_on: int) -> None:
    if trained_on:
        console.warn(
            f"{trained_on:,} of these {total:,} images were trained on with their labels, "
            "so the scores are too high."
        )
    if same_subject:
        console.warn(
            f"{same_subject:,} of these {total:,} images show subjects whose labelled images were "
            "trained on, so the scores may be too high."
        )
    if adapted_on:
        console.say(
            f"{adapted_on:,} of these {total:,} images were adapted on, without their labels. "
            "New images from the same site may score lower."
        )
