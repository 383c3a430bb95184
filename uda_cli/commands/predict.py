from pathlib import Path
from typing import Annotated

import typer

from uda_cli import choices, console
from uda_cli.commands import options
from uda_cli.files import check_output


def predict(
    run: options.Run,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
    data: options.Data = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Write each image's class and probabilities to a table."""
    from uda_cli.runs.folder import RunFolder
    from uda_cli.validation import into_tables

    folder = RunFolder.finished(run)
    tables = into_tables(choices.from_assignments(assignments or []), ["data"])
    images = options.data_input(folder, data, tables["data"])
    check_output(out, overwrite, ".csv")

    from uda_cli.data.pool import list_pool
    from uda_cli.evaluation import inference
    from uda_cli.evaluation.table import write_predictions

    predictor = options.open_model(folder, device)
    items = list_pool(images, labelled=False, views=predictor.task.views).items
    count = write_predictions(
        out, inference.predict(predictor, items, images), items, predictor.task
    )
    console.say(f"Wrote {count:,} predictions to {out}.", "green")
