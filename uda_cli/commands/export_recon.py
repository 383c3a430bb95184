from pathlib import Path
from typing import Annotated

import typer

from uda_cli import console
from uda_cli.commands import options


def export_recon(
    run: options.Run,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the pictures.")],
    data: options.Data = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="Images a domain.")] = 8,
    assignments: options.Assignments = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw what a run's decoder makes of both domains.

    --data stands in for the target's images, and --set source.spec=SPEC for the source's.
    """
    opened, settings = options.open_run(run, "cpu"), options.assigned(assignments)
    pictures = opened.export_recon(out, data, count=count, settings=settings, overwrite=overwrite)
    for path in pictures:
        console.say(f"Wrote {path}", "green")
