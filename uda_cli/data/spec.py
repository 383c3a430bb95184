"""A SPEC, `[plugin:]path[@part]`, is how a user names a set of images."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from uda_cli import defaults
from uda_cli.errors import InputError, suggestion
from uda_cli.registry import DATASETS

# Two characters at least, so that a Windows drive is never taken for a plugin.
_PLUGIN_PREFIX = re.compile(r"([\w-]{2,}):(.*)", re.DOTALL)
_PART_SUFFIX = re.compile(r"(.*)@([^/\\@]+)", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    plugin: str
    path: Path | None
    part: str | None

    def __str__(self) -> str:
        """A form that reads the same from any working folder."""
        path = f":{self.path.absolute()}" if self.path else ""
        return f"{self.plugin}{path}" + (f"@{self.part}" if self.part else "")

    def short(self) -> str:
        """For a report, which should not carry the layout of the user's disk."""
        name = Path(*self.path.resolve().parts[-2:]).as_posix() if self.path else self.plugin
        return name + (f"@{self.part}" if self.part else "")


def parse_spec(text: str) -> Spec:
    """At each step of the reading, a path that exists as typed wins."""
    if not text.strip():
        raise InputError("A SPEC is empty. Name a folder, a label table or a dataset plugin.")
    path, part = _split_part(text)
    if not _exists(path):
        if prefixed := _PLUGIN_PREFIX.fullmatch(text):
            DATASETS.get(prefixed[1])
            path, part = _split_part(prefixed[2])
            return Spec(prefixed[1], _expand(path) if path else None, part)
        if path in DATASETS.names():
            return Spec(path, None, part)
    return Spec(defaults.dataset_for(_expand(path)), _expand(path) if path else None, part)


def not_found(path: Path) -> str:
    """Say that a path is missing, and offer a name beside it or a plugin of a similar name."""
    beside = [other.name for other in path.parent.glob("*")]
    plugins = DATASETS.names() if len(path.parts) == 1 else []
    hint = suggestion(path.name, [*beside, *plugins], otherwise="")
    return f"{path} does not exist. {hint}".rstrip()


def check_outside(pictures: Path, specs: Iterable[str]) -> None:
    """Pictures written into a folder of images would be read as data the next time."""
    for spec in map(parse_spec, specs):
        scanned = (
            spec.path and spec.path.is_dir() and spec.plugin == defaults.dataset_for(spec.path)
        )
        if scanned and spec.path and pictures.resolve().is_relative_to(spec.path.resolve()):
            raise InputError(
                f"{pictures} lies inside {spec.path}, where it would be taken for data. "
                "Write it somewhere else."
            )


def _split_part(text: str) -> tuple[str, str | None]:
    parted = None if _exists(text) else _PART_SUFFIX.fullmatch(text)
    return (parted[1], parted[2]) if parted else (text, None)


def _expand(text: str) -> Path:
    # A shell leaves the ~ of `mnist:~/digits` alone.
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on an unknown user)


def _exists(text: str) -> bool:
    return bool(text) and os.path.exists(_expand(text))  # noqa: PTH110 (Path's raises on long names)
