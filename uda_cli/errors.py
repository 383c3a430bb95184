"""Errors that a user can act on, and the words that they share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(Exception):
    """Bad settings or data. The message names the cause and the mend; the exit status is 2."""


class TrainingError(Exception):
    """A run that could not go on, for a reason that the message explains; the exit status is 1."""


class Interrupted(TrainingError):
    """A signal stopped the run, which can be resumed."""


def need_extra(what: str, *modules: str) -> None:
    """Refuse, before any work, a feature whose optional packages are not installed."""
    if not all(map(find_spec, modules)):
        raise InputError(f"{what} needs optional packages. Run: pip install {' '.join(modules)}")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def brief(error: Exception, most: int | None = None) -> str:
    """A library's error on one line, to quote inside a message."""
    return " ".join(str(error).split())[:most]


def suggestion(wrong: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """A sentence that offers the nearest known name, or failing that `otherwise` or all of them."""
    by_folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    if otherwise is not None:
        return otherwise
    return f"Choose from: {listed(by_folded.values(), 30)}." if by_folded else "There are none."
