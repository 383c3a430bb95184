"""Faces labelled by age, which is cut into ordered groups."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date
from functools import cache
from hashlib import sha256
from itertools import pairwise
from math import isfinite, isnan
from pathlib import Path
from typing import Any

from uda_cli.api import Defaults, Listing, Query, Record, Skipped
from uda_datasets.catalogue import AgeSettings, ImdbWikiSettings
from uda_datasets.files import absent, images_below, search
from uda_datasets.messages import reading

MATLAB_DAY_OFFSET = 366


class AgeGroups:
    def __init__(self, settings: AgeSettings) -> None:
        self.edges = [int(edge) for edge in settings.age_edges]
        self.names = [f"{low}-{high - 1}" for low, high in pairwise(self.edges)]
        self.defaults: Defaults = {"task.classes": self.names}

    def record(self, image: Path, age: int, subject: str | None) -> Record | Skipped:
        if not self.edges[0] <= age < self.edges[-1]:
            return Skipped(str(image), f"age outside {self.edges[0]} to {self.edges[-1] - 1}")
        return Record((image,), self.names[bisect_right(self.edges, age) - 1], subject)


def morph(query: Query[AgeSettings]) -> Listing:
    return _aged_by_path(query, r"(?P<subject>\d+)_\d+[MF](?P<age>\d+)\.[^/]+", "012345_0M54.JPG")


def utkface(query: Query[AgeSettings]) -> Listing:
    return _aged_by_path(query, r"(?P<age>\d+)_[^/]+", "25_0_1_20170101000000000.jpg.chip.jpg")


def fgnet(query: Query[AgeSettings]) -> Listing:
    return _aged_by_path(query, r"(?P<subject>\d{3})A(?P<age>\d\d)[a-z]?\.\w+", "001A02.JPG")


def afad(query: Query[AgeSettings]) -> Listing:
    return _aged_by_path(query, r"(?P<age>\d+)/11[12]/(?P<subject>\d+)-[^/]+", "25/111/1234-0.jpg")


def _aged_by_path(query: Query[AgeSettings], pattern: str, example: str) -> Listing:
    """A set whose paths end in a pattern with the group `age`, and perhaps `subject`."""
    groups = AgeGroups(query.settings)
    ending = re.compile(f"/{pattern}$", re.IGNORECASE)
    items: list[Record | Skipped] = []
    seen = set()
    for image in images_below(query.path):
        match = ending.search(image.absolute().as_posix())
        if not match:
            items.append(Skipped(str(image), f"not named like {example}"))
        elif match[0] in seen:
            items.append(Skipped(str(image), "repeated in another folder"))
        else:
            seen.add(match[0])
            subject = match.groupdict().get("subject")
            items.append(groups.record(image, int(match["age"]), subject and str(int(subject))))
    if not seen:
        raise absent(query.path, f"images named like {example}")
    return Listing({"": items}, defaults=groups.defaults)


def imdb_wiki(query: Query[ImdbWikiSettings]) -> Listing:
    groups = AgeGroups(query.settings)
    files = [path for name in ("imdb", "wiki") for path in search(query.path, rf"{name}\.mat")[:1]]
    if not files:
        raise absent(query.path, "imdb.mat or wiki.mat")

    @cache
    def faces() -> list[tuple[str, Record | Skipped]]:
        return [face for path in files for face in _faces(path, groups, query.settings)]

    def half(part: str) -> Iterator[Record | Skipped]:
        yield from (item for own, item in faces() if own == part)

    return Listing({part: half(part) for part in ("train", "test")}, defaults=groups.defaults)


def _faces(
    path: Path, groups: AgeGroups, settings: ImdbWikiSettings
) -> Iterator[tuple[str, Record | Skipped]]:
    """Each row of imdb.mat or wiki.mat, with the half that its person belongs to."""
    from scipy.io import loadmat

    source = path.stem.lower()
    halves: dict[str, str] = {}
    with reading(path, "IMDB-WIKI's index"):
        table = loadmat(path)[source][0, 0]
        fields = ("full_path", "name", "dob", "photo_taken", "face_score", "second_face_score")
        columns = (table[field][0].tolist() for field in fields)
        for file, name, born, year, score, second_score in zip(*columns, strict=True):
            image = path.parent / _text(file)
            subject = f"{source}-{image.name.partition('_')[0]}"
            if subject not in halves:  # Only the name links a person's IMDb and Wikipedia pictures.
                digest = sha256((_text(name).casefold() or subject).encode()).digest()
                halves[subject] = "test" if digest[0] % 2 else "train"
            item: Record | Skipped
            if not (isfinite(score) and score >= settings.min_face_score):
                item = Skipped(str(image), "no clear face")
            elif not isnan(second_score):
                item = Skipped(str(image), "several faces")
            elif not 1 <= born - MATLAB_DAY_OFFSET <= date.max.toordinal():
                item = Skipped(str(image), "no valid date of birth")
            else:
                birth = date.fromordinal(int(born) - MATLAB_DAY_OFFSET)
                age = int(year) - birth.year - (birth.month >= 7)  # As if taken on 1 July.
                item = groups.record(image, age, subject)
            yield halves[subject], item


def _text(cell: Any) -> str:
    """A MATLAB string, which is an empty array when it is missing."""
    return str(cell[0]) if len(cell) else ""
