"""The only place where the core names plugins."""

from pathlib import Path

METHOD = "dlarec"

ANY_NAME_BACKBONE = "timm"
"""The plugin that receives every backbone name that is not registered."""

TINY_IMAGE_SIDE = 48
TINY_IMAGE_BACKBONE = "digit-net"
BACKBONE = "resnet18"


def dataset_for(path: Path) -> str:
    """The plugin that reads a SPEC which names none."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in (".csv", ".tsv", ".xlsx", ".xls"):
        return "table"
    return "list" if suffix == ".txt" else "folder"
