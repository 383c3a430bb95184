"""When two things that people typed are the same name."""

import re
import unicodedata
from decimal import Decimal

BLANKS = frozenset(("", "na", "n/a", "nan", "null", "<na>", "?", "-", "--", "\N{EN DASH}")) | {
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#null!",
}
"""The keys of what people and programs write for "no value"."""

_NUMBER = re.compile(r"[+-]?\d{1,24}([.,]\d{1,18})?([eE][+-]?0+)?")


def name_key(name: str) -> str:
    """What two spellings of one name share: `2.0` and `02`, or `Alarm_Clock` and `alarm clock`."""
    text = unicodedata.normalize("NFKC", name).strip()
    if (number := as_number(text)) is not None:
        return f"{number.normalize() + 0:f}"
    return " ".join(text.casefold().replace("_", " ").split())


def as_number(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def natural_order(name: str) -> tuple[int, float, list[str]]:
    """Numbers by their value, then names, in which `c9` precedes `c10`."""
    if (number := as_number(name)) is not None:
        return 0, float(number), [name]
    pieces = re.split(r"(\d+)", name_key(name))
    return 1, 0, [piece.zfill(20) if piece.isdecimal() else piece for piece in pieces]
