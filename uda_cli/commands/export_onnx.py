from pathlib import Path
from typing import Annotated

import typer

from uda_cli import console
from uda_cli.commands import options


def export_onnx(
    run: options.Run,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write the model, with its calibration and decision rule, as one ONNX file."""
    options.open_run(run, "cpu").export_onnx(out, overwrite=overwrite)
    console.say(f"Wrote {out}. Its metadata has the classes, and how to resize an image.", "green")
