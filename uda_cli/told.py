"""What a run has been told about its target, as it records and states it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Told:
    """One use of knowledge about the target, as the run records it."""

    during: str
    """`training` or `calibration`."""
    mix: list[float] | None = None
    labels: int = 0

    def __str__(self) -> str:
        parts = ["its mix of classes"] * bool(self.mix)
        parts += [f"the labels of {self.labels:,} of its images"] * bool(self.labels)
        return f"{' and '.join(parts)}, for {self.during}"


def describe_told(told: list[Told], opening: str = "Told") -> str:
    return f"{opening} about the target: {'; '.join(map(str, told)) or 'nothing'}."


def told_from(records: Iterable[Mapping[str, Any]]) -> list[Told]:
    return [Told(**record) for record in records]
