"""A site's mix of classes, as a user types it. No torch here."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from uda_cli.errors import InputError, listed

_ROUNDING = 0.03


def _read(value: Any) -> Any:
    """With semicolons between the numbers, a comma is a decimal one."""
    if not isinstance(value, str):
        return value
    text = value.replace(",", ".").replace(";", ",") if ";" in value else value
    cells = re.split(r"\s*,\s*|\s+(?=[\d.])", text.strip().removesuffix(","))
    try:
        numbers = [float(cell.removesuffix("%")) for cell in cells]
    except ValueError:
        raise ValueError("it should be numbers in class order, such as 70,20,10") from None
    if "%" in text and abs(sum(numbers) / 100 - 1) > _ROUNDING:
        raise ValueError(f"the percentages add up to {sum(numbers):g}, not to 100")
    return numbers


def _check(mix: list[float]) -> list[float]:
    if mix and sum(share > 0 for share in mix) < 2:
        raise ValueError("at least two classes must have more than 0")
    if any(0 < share < 1 for share in mix) and max(mix) <= 1 and abs(sum(mix) - 1) > _ROUNDING:
        raise ValueError(f"the shares add up to {sum(mix):g}, not to 1")
    return mix


Mix = Annotated[
    list[Annotated[float, Field(ge=0, le=1e15)]], BeforeValidator(_read), AfterValidator(_check)
]
"""Counts, shares or percentages, in class order."""


def shares_of(mix: Sequence[float], classes: Sequence[str], flag: str) -> list[float]:
    if len(mix) != len(classes):
        raise InputError(
            f"{flag} has {len(mix)} numbers, and there are {len(classes)} classes. Give one for "
            f"each, in this order and with no thousands separators: {listed(classes, 40)}."
        )
    return [value / sum(mix) for value in mix]


def implies_mix(labels: int, classes: int) -> bool:
    """Whether so many labels of a site's images are enough to stand for its mix."""
    return labels >= 5 * classes


def read_mix(given: str | Sequence[float]) -> list[float]:
    try:
        return TypeAdapter(Mix).validate_python(given)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ").replace("Input", "each")
        raise InputError(f"--mix cannot be {given!r}: {reason}.") from None


def describe_mix(shares: Sequence[float], classes: Sequence[str]) -> str:
    return listed(f"{name}: {share:.1%}" for name, share in zip(classes, shares, strict=True))
