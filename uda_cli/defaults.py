"""The only place where the core names plugins."""

from pathlib import Path

from uda_cli.data.records import TABLE_SUFFIXES

METHOD = "auto"
BASELINE = "source-only"

AUTOMATIC = "auto"
"""As a backbone's name, it leaves the choice among those below to `training/choice.py`."""

ANY_NAME_BACKBONE = "timm"
"""The plugin that receives every backbone name that is not registered."""

TINY_IMAGE_SIDE = 48
TINY_IMAGE_BACKBONE = "digit-net"
BACKBONE = "vit_small_patch14_dinov2"
LIGHT_BACKBONE = "resnet18"
"""For a method that needs batch norm, or on a CPU needs to train much of the network."""


def dataset_for(path: Path) -> str:
    """The plugin that reads a SPEC which names none."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return "table"
    return "list" if suffix == ".txt" else "folder"
