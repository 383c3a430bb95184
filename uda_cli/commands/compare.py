from pathlib import Path
from typing import Annotated

import typer

from uda_cli import choices, console
from uda_cli.commands import options
from uda_cli.errors import InputError, TrainingError


def compare(
    context: typer.Context,
    method: Annotated[
        list[str],
        typer.Option(metavar="NAME...", help="Methods, each with any settings: rcg:sigmas=3."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the runs and the tables.")],
    source: options.Source = None,
    target: options.Target = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="SPEC", help="Labelled target images to score on.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Runs a method.")] = 3,
    backbone: options.Backbone = None,
    frozen: options.Frozen = False,
    ordinal: options.Ordinal = False,
    classes: options.Classes = None,
    preset: options.Preset = None,
    image_size: options.ImageSize = None,
    steps: options.Steps = None,
    device: options.TrainingDevice = None,
    target_mix: options.Mix = None,
    target_labels: options.TargetLabels = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Train several methods, and source-only, under one protocol, and tabulate their scores.

    The same command continues a comparison that was stopped, or adds methods or seeds to it.
    """
    from uda_cli.comparison.entrants import read_entrants
    from uda_cli.data.spec import check_outside
    from uda_cli.files import check_output
    from uda_cli.recipes import with_file
    from uda_cli.runs.folder import RunFolder
    from uda_cli.training.needs import check_inputs
    from uda_cli.validation import validate, validate_input

    typed = options.training_choices(context.params)
    typed.pop("method.name")
    chosen = {"report.figures": False} | with_file(config, typed)
    common, scored = choices.table(chosen, "method"), choices.table(chosen, "data")
    common.pop("name", None)
    entrants = read_entrants([*method, *context.args], common)
    chosen = {
        key: value for key, value in chosen.items() if not key.startswith(("method.", "data."))
    }
    checked = validate(entrants[0].choices(chosen))
    check_inputs(checked)
    if not checked.target.spec:
        raise InputError("compare needs the second site's images. Name them with --target.")
    test_set = validate_input("data", scored | {"spec": test or []})
    check_outside(out, [*checked.source.spec, *checked.target.spec, *test_set.spec])
    for name in ("md", "csv", "tex", "svg"):
        check_output(out / f"results.{name}", overwrite=(out / "shared.toml").exists())

    from uda_cli.comparison.contest import Contest
    from uda_cli.comparison.protocol import resolve
    from uda_cli.comparison.tables import Summary

    with RunFolder(out).locked():
        shared = resolve(chosen, common, entrants, test_set, out)
        results = Contest(entrants, shared, test_set, out).results(seeds)
        summary = Summary(results, shared["task.favour"], tested=bool(test))
        summary.write(out)
    heading, *rows = summary.rows()
    console.show_table("Results", heading, rows)
    console.show(summary.caption())
    console.say(f"Wrote results.md, .csv, .tex and .svg in {out}.", "green")
    if failed := sum(bool(result.error) for result in results):
        raise TrainingError(f"{failed} of {len(results)} runs failed. results.csv says why.")
