"""A label table: a row for each image, with its label, subject, split and view."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from uda_cli.api import InputError, Listing, Query, Record, Skipped, listed
from uda_datasets.catalogue import TableSettings
from uda_datasets.columns import IMAGE, LABEL, NO_COLUMN, SPLIT, SUBJECT, VIEW, plain
from uda_datasets.files import image_stem
from uda_datasets.matching import OR_NAME_THE_FOLDER, find_images, image_folder
from uda_datasets.messages import setting
from uda_datasets.sheets import Sheet, read_sheet

_WHOLE_NUMBER = re.compile(r"(\d+)[.,]00?")


class Row(NamedTuple):
    number: int
    image: Path
    label: str
    subject: str
    split: str
    view: str


def read(query: Query[TableSettings]) -> Listing:
    settings = query.settings
    image = IMAGE.named(settings.image_column)
    sheet = read_sheet(query.path, image, settings.sheet, settings.encoding)
    rows, nameless = _rows(sheet, query)
    if any(row.split for row in rows):
        _require(sheet, rows, "split", f"or ignore that column with {_without('split')}")
    views = tuple(sorted({row.view for row in rows} - {""}))
    parts: dict[str, list[Record | Skipped]] = defaultdict(list)
    for split, record in _subjects(sheet, rows, views) if views else _images(rows):
        parts[split].append(record)
    for split, skipped in nameless:
        parts[split if split in parts else next(iter(parts))].append(skipped)
    return Listing(dict(parts), site=query.path.parent, views=views)


def _rows(sheet: Sheet, query: Query[TableSettings]) -> tuple[list[Row], list[tuple[str, Skipped]]]:
    """The rows that name an image, and the others with their splits."""
    settings = query.settings
    image = _image_column(sheet, settings.image_column)
    subject = sheet.find(SUBJECT, settings.subject_column)
    split = sheet.find(SPLIT, settings.split_column)
    view = sheet.find(VIEW, settings.view_column)
    label = sheet.find(LABEL, settings.label_column) if query.labelled else None
    if query.labelled and label is None and not settings.label_column:
        _refuse_unknown_columns(sheet, {image, subject, split, view})

    names = sheet.cells(image)
    if not any(names):
        raise InputError(f"The column '{sheet.header[image]}' of {sheet.path} names no image.")
    root = image_folder(query.path, settings.images)
    paths = iter(find_images(root, [name for name in names if name], OR_NAME_THE_FOLDER))
    rows, nameless = [], []
    columns = map(sheet.cells, (label, subject, split, view))
    for number, name, grade, person, part, angle in zip(sheet.rows, names, *columns, strict=True):
        part = _keyword(part)
        if name:
            rows.append(Row(number, next(paths), grade, _whole(person), part, _keyword(angle)))
        else:
            nameless.append((part, Skipped(f"row {number}", "names no image")))
    return rows, nameless


def _whole(cell: str) -> str:
    """Undo a spreadsheet's `12.0`."""
    number = _WHOLE_NUMBER.fullmatch(cell)
    return number[1] if number else cell


def _keyword(cell: str) -> str:
    """A split or a view, however it was typed."""
    return _whole(unicodedata.normalize("NFKC", cell)).casefold().rstrip(".")


def _image_column(sheet: Sheet, chosen: str) -> int:
    column = sheet.find(IMAGE, chosen)
    if chosen and column is not None:
        return column
    first_row = next(iter(sheet.rows.values()))
    with_files = [index for index, cell in enumerate(first_row) if image_stem(cell) != cell]
    # `id` may be a mere row number, so a column of file names outranks it.
    if column is not None and not (with_files and plain(sheet.header[column]) == "id"):
        return column
    if len(with_files) == 1:
        return with_files[0]
    raise InputError(
        f"It is not clear which column of {sheet.path} names the images: "
        f"{listed(filter(None, sheet.header))}. Name it with {setting('image_column')}."
    )


def _refuse_unknown_columns(sheet: Sheet, known: set[int | None]) -> None:
    """A table may lack labels, but must not seem to because its heading is unusual."""
    others = [
        name
        for index, name in enumerate(sheet.header)
        if name and index not in known and any(sheet.cells(index))
    ]
    if others and not {"prediction", "confidence"} <= set(map(plain, others)):
        raise InputError(
            f"It is not clear which column of {sheet.path} holds the labels: {listed(others)}. "
            f"Name it with {setting('label_column')}, or give '{NO_COLUMN}' if there are none."
        )


def _without(role: str) -> str:
    return setting(f"{role}_column", NO_COLUMN)


def _require(sheet: Sheet, rows: list[Row], role: str, alternative: str) -> None:
    if blank := [row.number for row in rows if not getattr(row, role)]:
        raise InputError(
            f"These rows of {sheet.path} have no {role}: {listed(blank)}. "
            f"Fill them in, {alternative}."
        )


def _images(rows: list[Row]) -> Iterator[tuple[str, Record]]:
    for row in rows:
        yield row.split, Record((row.image,), row.label or None, row.subject or None)


def _subjects(
    sheet: Sheet, rows: list[Row], views: tuple[str, ...]
) -> Iterator[tuple[str, Record]]:
    """One record for each subject, of one image for each view."""
    alternative = f"or take each image on its own with {_without('view')}"
    _require(sheet, rows, "subject", alternative)
    _require(sheet, rows, "view", alternative)
    by_subject = defaultdict(list)
    for row in rows:
        by_subject[row.subject].append(row)
    faults = [
        f"subject {subject} {fault}"
        for subject, own in by_subject.items()
        for fault in _faults(own, views)
    ]
    if faults:
        raise InputError(
            f"Each subject in {sheet.path} needs one label and one image of each view, "
            f"but {listed(faults)}. Correct those rows, {alternative}."
        )
    for subject, own in by_subject.items():
        images = tuple(row.image for row in sorted(own, key=lambda row: row.view))
        label = next((row.label for row in own if row.label), None)
        yield own[0].split, Record(images, label, subject)


def _faults(rows: list[Row], views: tuple[str, ...]) -> Iterator[str]:
    counts = Counter(row.view for row in rows)
    for view in views:
        if counts[view] != 1:
            yield f"{'repeats' if counts[view] else 'lacks'} the view '{view}'"
    labels = {_whole(row.label).casefold() for row in rows if row.label}
    for what, values in ("labels", labels), ("splits", {row.split for row in rows}):
        if len(values) > 1:
            yield f"has the {what} {' and '.join(sorted(values))}"
