"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from uda_cli.errors import InputError, listed

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only once everything is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def check_output(path: Path, overwrite: bool, suffix: str = "") -> None:
    """Refuse, before any work, a file that cannot be written or would replace another."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if not path.name.lower().endswith(suffix):
        raise InputError(f"{path} will be a {suffix} file. Give it a name that ends in {suffix}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
    nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {path}: {nearest} is not a folder that you may write to.")


def check_text_names(paths: Iterable[object]) -> None:
    """Refuse paths that must be stored as text and are not, as from an archive made on Windows."""
    if garbled := [path for path in paths if re.search("[\ud800-\udfff]", str(path))]:
        raise InputError(
            f"These names are not valid UTF-8: {listed(garbled)}. Rename them, or unpack their "
            "archive again with the right encoding."
        )
