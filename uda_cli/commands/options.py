"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from uda_cli.model.predictor import Predictor
    from uda_cli.runs.folder import RunFolder
    from uda_cli.settings import InputSettings

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `uda train` wrote.")]
Data = Annotated[
    list[str] | None,
    typer.Option(metavar="SPEC", help="The images; repeat to pool. Default: the run's target."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Any other setting; repeatable."),
]
Classes = Annotated[
    str | None, typer.Option(metavar="A,B,C", help="Class names, from the lowest grade up.")
]
Preset = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Kind of image: digits, photographs, fundus, faces or none."),
]
ImageSize = Annotated[int | None, typer.Option(metavar="N", help="Side of the network's input.")]
Device = Annotated[str, typer.Option(metavar="D", help="auto, cpu, mps, cuda or cuda:N.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what --out holds.")]


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed."""
    return {key: value for key, value in flags.items() if value is not None and value is not False}


def data_input(run: "RunFolder", specs: list[str] | None, table: dict[str, Any]) -> "InputSettings":
    """What --data and `--set data.KEY` name, or else the run's target."""
    from uda_cli.data.spec import parse_spec
    from uda_cli.errors import InputError
    from uda_cli.validation import validate_input

    if specs or "spec" in table:
        return validate_input("data", table | given({"spec": specs or None}))
    target = run.saved_table("target")
    if not target.get("spec"):
        raise InputError(f"{run.path} was trained without a target. Name images with --data.")
    settings = validate_input("data", target | table)
    for spec in map(parse_spec, settings.spec):
        if spec.path and not spec.path.exists():
            raise InputError(f"The run's target, {spec.path}, is gone. Name images with --data.")
    return settings


def open_model(run: "RunFolder", device: str) -> "Predictor":
    from uda_cli.runs.weights import load_predictor
    from uda_cli.training.hardware import choose_hardware

    return choose_hardware(device).place(load_predictor(run))
