"""Fundus photographs graded for diabetic retinopathy."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from uda_cli.api import Listing, Query, Record, Section, Skipped
from uda_datasets.catalogue import GRADES, IdridSettings
from uda_datasets.columns import IMAGE, LABEL, Role
from uda_datasets.files import absent, images_below, locate, search
from uda_datasets.lists import list_records, read_list
from uda_datasets.matching import find_images
from uda_datasets.sheets import read_sheet

DDR_UNGRADABLE = "5"

SubjectOf = Callable[[Path], str | None]


def eyepacs(query: Query[Section]) -> Listing:
    splits = {
        "train": (r"(resized_)?train(_cropped)?", r"trainLabels(_cropped)?\.csv"),
        "test": (r"(resized_)?test", r"(retinopathy_solution|testLabels)\.csv"),
    }
    return _split_folders(query, splits, "trainLabels.csv", subject=_patient_number)


def idrid(query: Query[IdridSettings]) -> Listing:
    splits = {
        part: (rf"(.\. )?{part}ing[ _]Set", rf".*Grading_{part}ing[ _]Labels\.csv")
        for part in ("train", "test")
    }
    # The segmentation and localisation tasks have folders of the same names.
    grading = search(query.path, r"(B\. )?Disease[ _]Grading", folders=True)
    query = replace(query, path=grading[0]) if grading else query
    usual_table = "a. IDRiD_Disease Grading_Training Labels.csv"
    if query.settings.grade == "retinopathy":
        return _split_folders(query, splits, usual_table)
    listing = _split_folders(query, splits, usual_table, Role("oedema", ("riskofmacularedema",)))
    return replace(listing, defaults={"task.classes": GRADES[:3]})


def aptos(query: Query[Section]) -> Listing:
    splits = {part: (f"{part}_images", rf"{part}\.csv") for part in ("train", "test")}
    return _split_folders(query, splits, "train.csv")


def messidor2(query: Query[Section]) -> Listing:
    table = locate(query.path, r"messidor_data\.csv", "messidor_data.csv")
    root = query.path if query.path.is_dir() else table.parent
    exams: dict[Path, str] = {}
    eyes = [Role(side, (side,)) for side in ("left", "right")]
    for path in search(root, r"messidor-2\.csv")[:1]:
        pairs = read_sheet(path, eyes[0])
        for eye in eyes:
            images = find_images(root, pairs.required(eye))
            exams |= {image: str(number) for number, image in enumerate(images, 1)}
    records = _table_records(table, root, LABEL, exams.get)
    return Listing({"": _gradable(records, None)}, site=root)


def deepdrid(query: Query[Section]) -> Listing:
    image_id = Role("image", ("imageid",))
    # The side in a file's name is sometimes wrong, so the grade is whichever column is filled.
    grades = Role("grade", ("lefteyedrlevel righteyedrlevel drlevels",))

    def records(table: Path) -> Iterator[Record]:
        sheet = read_sheet(table, image_id)
        images = find_images(table.parent, sheet.required(image_id))
        for image, grade in zip(images, sheet.required(grades), strict=True):
            yield Record((image,), grade or None, _patient_number(image))

    tables = {
        "train": r"regular-fundus-training\.csv",
        "validation": r"regular-fundus-validation\.csv",
        "test": r"Challenge1_labels\.xlsx",
    }
    parts = {part: records(table) for part, table in _present(query.path, tables).items()}
    return _listing(query, parts, "regular-fundus-training.csv", {"val": "validation"})


def ddr(query: Query[Section]) -> Listing:
    def records(path: Path) -> Iterator[Record]:
        yield from list_records(read_list(path), path.with_suffix(""))

    lists = _present(query.path, {part: rf"{part}\.txt" for part in ("train", "valid", "test")})
    parts = {part: records(path) for part, path in lists.items()}
    if not parts and (tables := search(query.path, r"DR_grading\.csv")):
        parts[""] = _table_records(tables[0], tables[0].parent, LABEL)
    gradable = {part: _gradable(own, DDR_UNGRADABLE) for part, own in parts.items()}
    return _listing(query, gradable, "train.txt", {"val": "valid", "validation": "valid"})


def _patient_number(image: Path) -> str:
    return image.name.partition("_")[0]


def _present(root: Path, patterns: Mapping[str, str], *, folders: bool = False) -> dict[str, Path]:
    found = {part: search(root, pattern, folders=folders) for part, pattern in patterns.items()}
    return {part: paths[0] for part, paths in found.items() if paths}


def _listing(
    query: Query[Any],
    parts: Mapping[str, Iterable[Record | Skipped]],
    usual_name: str,
    aliases: Mapping[str, str],
) -> Listing:
    if not parts:
        raise absent(query.path, usual_name)
    return Listing(parts, aliases={name: part for name, part in aliases.items() if part in parts})


def _split_folders(
    query: Query[Any],
    splits: Mapping[str, tuple[str, str]],
    usual_table: str,
    label: Role = LABEL,
    subject: SubjectOf = lambda image: None,
) -> Listing:
    """A folder of images and a table for each split. Test labels are often not published."""

    def records(part: str, folder: Path) -> Iterator[Record]:
        tables = search(query.path, splits[part][1])
        if tables:
            optional = part == "test" or not query.labelled
            yield from _table_records(tables[0], folder, label, subject, optional=optional)
        elif part == "train" and query.labelled:
            raise absent(query.path, usual_table)
        else:
            yield from (Record((image,), None, subject(image)) for image in images_below(folder))

    folders = _present(query.path, {part: splits[part][0] for part in splits}, folders=True)
    parts = {part: records(part, folder) for part, folder in folders.items()}
    return _listing(query, parts, "the folder of training or test images", {})


def _table_records(
    table: Path,
    folder: Path,
    label: Role,
    subject: SubjectOf = lambda image: None,
    *,
    optional: bool = False,
) -> Iterator[Record]:
    sheet = read_sheet(table)
    unlabelled = optional and not label.among(sheet.header)
    grades = sheet.cells(None) if unlabelled else sheet.required(label)
    for image, grade in zip(find_images(folder, sheet.required(IMAGE)), grades, strict=True):
        yield Record((image,), grade or None, subject(image))


def _gradable(records: Iterable[Record], ungradable: str | None) -> Iterator[Record | Skipped]:
    for record in records:
        yield Skipped(str(record.images[0]), "ungradable") if record.label == ungradable else record
