"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uda_cli import choices

if TYPE_CHECKING:
    from uda_cli import workflow

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `uda train` wrote.")]
Data = Annotated[
    list[str] | None,
    typer.Option(metavar="SPEC", help="The images; repeat to pool. Default: the run's target."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Any other setting; repeatable."),
]
Source = Annotated[
    list[str] | None, typer.Option(metavar="SPEC", help="Labelled images; repeat to pool.")
]
Target = Annotated[
    list[str] | None,
    typer.Option(metavar="SPEC", help="The second site's images; their labels are not read."),
]
TargetLabels = Annotated[
    list[str] | None,
    typer.Option(metavar="SPEC", help="Labelled target images, as from `uda suggest`."),
]
Backbone = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: auto. A plugin, or any timm model.")
]
Frozen = Annotated[bool, typer.Option("--frozen", help="Compute the backbone's features once.")]
Ordinal = Annotated[bool, typer.Option("--ordinal", help="The classes are ordered grades.")]
Steps = Annotated[int | None, typer.Option(metavar="N", help="Batches to train on.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Settings, or a recipe's name.")
]
Classes = Annotated[
    str | None, typer.Option(metavar="A,B,C", help="Class names, from the lowest grade up.")
]
Preset = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Kind of image: digits, photographs, fundus, faces or none."),
]
Mix = Annotated[
    str | None,
    typer.Option(metavar="A,B,C", help="The target's count or share of each class, in order."),
]
ImageSize = Annotated[int | None, typer.Option(metavar="N", help="Side of the network's input.")]
_DEVICES = "auto, cpu, mps, cuda or cuda:N."
Device = Annotated[str, typer.Option(metavar="D", help=_DEVICES)]
TrainingDevice = Annotated[str | None, typer.Option(metavar="D", help=_DEVICES)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what --out holds.")]


_SETTING_OF_FLAG = {
    "source": "source.spec",
    "target": "target.spec",
    "target_labels": "target_labels.spec",
    "target_mix": "train.target_mix",
    "method": "method.name",
    "backbone": "backbone.name",
    "frozen": "backbone.frozen",
    "ordinal": "task.ordinal",
    "classes": "task.classes",
    "preset": "images.preset",
    "image_size": "images.size",
    "steps": "train.steps",
    "seed": "train.seed",
    "device": "train.device",
}


def training_choices(flags: dict[str, Any]) -> dict[str, Any]:
    """A command's flags and `--set`, as settings by dotted name."""
    values = {setting: flags.get(flag) for flag, setting in _SETTING_OF_FLAG.items()}
    lists = {k: list(v) or None for k, v in values.items() if isinstance(v, tuple | list)}
    return given(values | lists) | assigned(flags["assignments"])


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed."""
    return {key: value for key, value in flags.items() if value is not None and value is not False}


def assigned(assignments: list[str] | None) -> dict[str, Any]:
    return choices.from_assignments(assignments or [])


def open_run(path: Path, device: str) -> "workflow.Run":
    from uda_cli import workflow

    return workflow.Run(path, device)
