"""The object benchmarks, whose parts are domains."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from uda_cli.api import InputError, Listing, Query, Record, Section, Skipped, listed
from uda_datasets.files import absent, images_below, scan, search
from uda_datasets.folder import class_folders
from uda_datasets.lists import Entry, folder_name, list_records, read_list

IMAGECLEF_CLASSES = [
    *("aeroplane", "bike", "bird", "boat", "bottle", "bus"),
    *("car", "dog", "horse", "monitor", "motorbike", "people"),
]
VISDA_CLASSES = [
    *("aeroplane", "bicycle", "bus", "car", "horse", "knife"),
    *("motorcycle", "person", "plant", "skateboard", "train", "truck"),
]

Items = Iterable[Record | Skipped]


def office31(query: Query[Section]) -> Listing:
    return _domains(query.path, {"amazon": "a", "dslr": "d", "webcam": "w"})


def office_home(query: Query[Section]) -> Listing:
    domains = {"art": "ar", "clipart": "cl", "product": "pr", "real_world": "rw real realworld"}
    return _domains(query.path, domains)


def pacs(query: Query[Section]) -> Listing:
    return _domains(
        query.path, {"art_painting": "a art", "cartoon": "c", "photo": "p", "sketch": "s"}
    )


def imageclef(query: Query[Section]) -> Listing:
    def records(domain: str, folder: Path) -> Iterator[Record | Skipped]:
        if lists := search(folder.parent, rf"{domain}(_?list)?\.txt"):
            entries = _named(lists[0], IMAGECLEF_CLASSES)
            # Two of the lists name class folders that the published, flat folders lack.
            yield from list_records([(_base(name), label) for name, label in entries], folder)
            return
        names = _by_number(IMAGECLEF_CLASSES)
        for item in class_folders(folder):
            if isinstance(item, Record) and item.label in names:
                item = Record(item.images, names[item.label])
            yield item

    domains = {"b": "bing", "c": "caltech", "i": "imagenet", "p": "pascal"}
    return _domains(query.path, domains, records)


def visda(query: Query[Section]) -> Listing:
    def records(part: str, folder: Path) -> Iterator[Record | Skipped]:
        if (labels := folder / "image_list.txt").is_file():
            items: Items = list_records(_named(labels, VISDA_CLASSES), folder)
        elif part == "test":  # Its folders are batches, not classes.
            items = (Record((path,)) for path in images_below(folder))
        else:
            items = class_folders(folder)
        for item in items:
            if part == "train" and isinstance(item, Record):
                # A name ends in three angles; what precedes them is the 3D model.
                model = Path(str(item.images[0])).stem.rsplit("_", 3)[0]
                item = Record(item.images, item.label, f"{item.label}/{model}")
            yield item

    return _domains(
        query.path, {"train": "synthetic", "validation": "val real", "test": ""}, records
    )


def domainnet(query: Query[Section]) -> Listing:
    def records(path: Path, folder: Path) -> Iterator[Record]:
        entries: list[Entry] = [(name, folder_name(name)) for name, _ in read_list(path)]
        yield from list_records(entries, folder.parent)

    domains = dict.fromkeys(("clipart", "infograph", "painting", "quickdraw", "real", "sketch"), "")
    parts: dict[str, Items] = {}
    for domain, folder in _domain_folders(query.path, domains).items():
        lists = search(query.path, rf"{domain}_(train|test)\.txt")
        parts |= {path.stem.lower(): records(path, folder) for path in lists}
        if not lists:
            parts[domain] = class_folders(folder)
    return Listing(parts)


def _domains(
    root: Path,
    domains: Mapping[str, str],
    records: Callable[[str, Path], Items] = lambda domain, folder: class_folders(folder),
) -> Listing:
    """A part for each domain present. `domains` gives each one's other names."""
    folders = _domain_folders(root, domains)
    return Listing(
        {domain: records(domain, folder) for domain, folder in folders.items()},
        aliases={alias: domain for domain in folders for alias in domains[domain].split()},
    )


def _domain_folders(root: Path, domains: Mapping[str, str]) -> dict[str, Path]:
    by_name = {name: domain for domain in domains for name in (domain, *domains[domain].split())}
    pattern = "|".join(name.replace("_", "[ _]") for name in by_name)
    found = search(root, pattern, folders=True)
    if found == [root]:  # One domain's own folder, or a namesake that holds them all?
        inner = [child for child in scan(root)[0] if _domain_name(child) in by_name]
        found = inner if len(inner) > 1 else found
    if not found:
        raise absent(root, f"any of the folders {listed(domains)}")
    return {by_name[_domain_name(folder)]: folder for folder in found}


def _domain_name(folder: Path) -> str:
    return folder.absolute().name.lower().replace(" ", "_")


def _base(name: str) -> str:
    return name.rpartition("/")[2]


def _by_number(classes: list[str]) -> dict[str, str]:
    return {str(number): name for number, name in enumerate(classes)}


def _named(path: Path, classes: list[str]) -> list[Entry]:
    """A list's entries, with the benchmark's name for each class number."""
    names = _by_number(classes)
    entries = read_list(path)
    if unknown := {label for _, label in entries if label} - names.keys():
        raise InputError(
            f"{path} has the labels {listed(sorted(unknown))}, outside 0 to "
            f"{len(classes) - 1}. Use the publisher's list, or write list:{path}."
        )
    return [(name, label and names[label]) for name, label in entries]
