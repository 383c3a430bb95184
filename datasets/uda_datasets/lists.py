"""Image lists in the style of TLlib: a path and a class number on each line."""

import re
from collections.abc import Iterator, Sequence
from os.path import exists
from pathlib import Path, PureWindowsPath

from uda_cli.api import InputError, Listing, Query, Record
from uda_datasets.catalogue import ListSettings
from uda_datasets.files import image_stem
from uda_datasets.matching import find_images
from uda_datasets.messages import setting
from uda_datasets.sheets import read_lines

_LABELLED = re.compile(r"(.*\S)\s+(-?\d+(?:\.0+)?)")
_ROOT_SAMPLE = 20

Entry = tuple[str, str | None]
"""An image as the list writes it, and its class number."""


def read(query: Query[ListSettings]) -> Listing:
    entries = read_list(query.path)
    folder = query.path.parent
    if not query.settings.images:
        roots = [folder, folder.parent if folder.name not in ("", "..") else folder / ".."]
    elif (root := Path(query.settings.images).expanduser()).is_dir():
        roots = [root]
    else:
        raise InputError(f"There is no folder {root}. Correct {setting('images', 'FOLDER')}.")
    if query.settings.folder_names:
        entries = named_by_folders(entries)
    return Listing({"": list_records(entries, roots)}, site=folder)


def read_list(path: Path) -> list[Entry]:
    entries: list[Entry] = []
    for line in filter(None, map(str.strip, read_lines(path))):
        labelled = _LABELLED.fullmatch(line)
        name, label = labelled.groups() if labelled else (line, None)
        entries.append((name.strip('"').replace("\\", "/"), label))
    if not entries:
        raise InputError(f"{path} is empty. It needs a line for each image.")
    name, label = entries[0]
    if label is None and image_stem(name) == name and re.search(r"[,;\t]|\.\w+ \w+$", name):
        raise InputError(
            f"{path} begins '{name[:80]}', which is not a path and a class number. "
            f"If it is a table, write table:{path}."
        )
    return entries


def named_by_folders(entries: list[Entry]) -> list[Entry]:
    """Replace class numbers with the names of the images' folders, where the two pair off."""
    pairs = {(label, _folder_name(name)) for name, label in entries if label is not None}
    names = dict(pairs)
    if len(pairs) == len(names) == len(set(names.values()) - {""}) > 1:
        return [(name, label and names[label]) for name, label in entries]
    return entries


def list_records(entries: list[Entry], roots: Sequence[Path]) -> Iterator[Record]:
    names = [name for name, _ in entries]
    root, dropped = _placement(names, roots)
    paths = find_images(root, [name.split("/", dropped)[-1] for name in names])
    for path, (_, label) in zip(paths, entries, strict=True):
        yield Record((path,), label)


def _folder_name(name: str) -> str:
    return name.rpartition("/")[0].rpartition("/")[2]


def _placement(names: list[str], roots: Sequence[Path]) -> tuple[Path, int]:
    """The root of the paths, and how many of their leading folders were the author's own."""
    sample = names[:: max(1, len(names) // _ROOT_SAMPLE)]
    # Only folders that all rows share may go, or dog/1.jpg could pass for cat/1.jpg.
    pairs = zip(min(names).split("/")[:-1], max(names).split("/")[:-1], strict=False)
    shared = next((i for i, (a, b) in enumerate([*pairs, (0, 1)]) if a != b))
    for dropped in range(shared + 1 if PureWindowsPath(names[0]).anchor else 1):
        for root in roots:
            if any(exists(root / name.split("/", dropped)[-1]) for name in sample):  # noqa: PTH110
                return root, dropped
    return roots[0], 0
