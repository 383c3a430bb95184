"""Settings files that ship with methods, so that --config can take their names."""

from contextlib import suppress
from pathlib import Path

from uda_cli import choices
from uda_cli.errors import InputError, suggestion
from uda_cli.registry import METHODS


def recipes() -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name in METHODS.names():
        with suppress(InputError):  # A broken plugin stops nothing else.
            found |= METHODS.get(name).recipe_files()
    return found


def settings_file(name: Path) -> Path:
    """A file that exists as typed wins over a recipe."""
    if name.is_file():
        return name
    known = recipes()
    if str(name) not in known:
        hint = "" if name.suffix else suggestion(str(name), known)
        raise InputError(f"--config {name} is neither a file nor a recipe. {hint}")
    return known[str(name)]


def with_file(config: Path | None, typed: choices.Choices) -> choices.Choices:
    """What was typed, over the settings file or recipe if there is one."""
    return choices.override(choices.from_file(settings_file(config)) if config else {}, typed)
