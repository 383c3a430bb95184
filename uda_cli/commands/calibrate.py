from pathlib import Path
from typing import Annotated

import typer

from uda_cli import console
from uda_cli.commands import options


def calibrate(
    run: options.Run,
    out: Annotated[Path, typer.Option(metavar="RUN", help="The new run to write.")],
    labels: options.TargetLabels = None,
    mix: options.Mix = None,
    data: options.Data = None,
    assignments: options.Assignments = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a run's decisions to a few labels, or to the site's mix of classes.

    --data names images that stand for the site; their labels are not read.
    """
    new = options.open_run(run, device).calibrate(
        out,
        data,
        labels=labels,
        mix=mix,
        settings=options.assigned(assignments),
        overwrite=overwrite,
    )
    console.say(f"Saved {out}. Its report is {new.folder.page}.", "green")
