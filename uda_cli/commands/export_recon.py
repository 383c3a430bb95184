from pathlib import Path
from typing import Annotated

import typer

from uda_cli import console
from uda_cli.commands import options
from uda_cli.errors import InputError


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
    from uda_cli.data.spec import check_outside
    from uda_cli.registry import METHODS
    from uda_cli.runs.reopening import data_input
    from uda_cli.validation import into_tables, validate_input, validate_table

    opened = options.open_run(run, "cpu")
    folder = opened.folder
    method = folder.saved_table("method")
    plugin = METHODS.get(str(method.get("name")))
    if not plugin.reconstructs(validate_table(plugin.settings, "method", method)):
        raise InputError(
            f"{run} has no decoder: {method['name']} does not reconstruct with its settings. "
            "Train with a method that does; `uda list-plugins` marks them."
        )
    tables = into_tables(options.assigned(assignments), ["data", "source"])
    target = data_input(folder, data or [], tables["data"])
    saved = {} if "spec" in tables["source"] else folder.saved_table("source")
    source = validate_input("source", saved | tables["source"])
    check_outside(out, [*source.spec, *target.spec])

    from uda_cli.evaluation.reconstruct import export_reconstructions

    predictor = opened.opened.predictor
    for path in export_reconstructions(folder, predictor, source, target, count, out, overwrite):
        console.say(f"Wrote {path}", "green")
