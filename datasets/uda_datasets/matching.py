"""Find the files that a table or a list names, though it rarely spells them as the disk does."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from uda_cli.api import InputError, listed
from uda_datasets.files import image_stem, images_below, is_image, scan

_SPREADSHEET_NUMBER = re.compile(r"(0|[1-9]\d*)(?:[.,]0+)?")


def find_images(root: Path, names: Sequence[str], mend: str = "") -> list[Path]:
    """The file that each name means. One that is missing keeps its path as written."""
    written = [name.replace("\\", "/").rpartition("/") for name in names]
    finder = _Finder(root, [(folder + slash, name) for folder, slash, name in written])
    paths = []
    for text, (folder, name) in zip(names, finder.written, strict=True):
        found = finder.candidates(folder, name)
        if len(found) > 1:
            raise InputError(
                f"The name '{text}' fits several files: {listed(found, 4)}. "
                f"Write each image's folder and extension{mend}."
            )
        paths.append(found[0] if found else root / folder / name)
    return paths


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _key(name: str) -> str:
    return image_stem(_fold(name))


class _Index:
    """Images by every name that may stand for them."""

    def __init__(self, images: Iterable[Path]) -> None:
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        self.by_number: dict[str, list[Path]] = defaultdict(list)
        for path in images:
            stem = _key(path.name)
            self.by_stem[stem].append(path)
            if stem.isdecimal():
                self.by_number[stem.lstrip("0") or "0"].append(path)


class _Finder:
    """Scans each folder once, and the whole tree only if a name is not where it says."""

    def __init__(self, root: Path, written: list[tuple[str, str]]) -> None:
        self.root = root
        self.written = written
        self.files = {folder: self._files_in(folder) for folder in {f for f, _ in written}}
        self.indexes: dict[str, _Index] = {}

    def candidates(self, folder: str, name: str) -> list[Path]:
        files = self.files[folder]
        if files is None:
            found = self._moved(folder, self._named(self.tree, name))
        elif name in files:
            return [files[name]]
        else:
            if folder not in self.indexes:
                self.indexes[folder] = _Index(filter(is_image, files.values()))
            found = self._named(self.indexes[folder], name)
            if not found and not folder:
                found = self._named(self.tree, name)
        if len(found) > 1:
            return [path for path in found if _fold(path.name) == _fold(name)] or found
        return found

    def _files_in(self, folder: str) -> dict[str, Path] | None:
        try:
            exists = (self.root / folder).is_dir()
        except OSError:  # Someone else's home, or a cell that is no path at all.
            exists = False
        return {path.name: path for path in scan(self.root / folder)[1]} if exists else None

    @cached_property
    def tree(self) -> _Index:
        return _Index(images_below(self.root))

    @cached_property
    def stems(self) -> set[str]:
        return {_key(name) for _, name in self.written}

    def _named(self, index: _Index, name: str) -> list[Path]:
        if found := index.by_stem.get(_key(name)):
            return found
        number = _SPREADSHEET_NUMBER.fullmatch(name)
        padded = index.by_number.get(number[1], []) if number else []
        return [path for path in padded if _key(path.name) not in self.stems]

    def _moved(self, folder: str, found: list[Path]) -> list[Path]:
        """Of namesakes, those whose folders end most like a written folder that does not exist."""
        wanted = _fold(folder).split("/")[-2::-1]

        def agreement(path: Path) -> int:
            pairs = zip(wanted, map(_fold, path.absolute().parts[-2::-1]), strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

        agreements = [agreement(path) for path in found]
        if best := max(agreements, default=0):
            return [path for path, score in zip(found, agreements, strict=True) if score == best]
        if len(self.files) > 1:  # Folders tell images apart: p1/left.jpg is not p2/left.jpg.
            return []
        elsewhere = PureWindowsPath(folder).anchor
        return [path for path in found if elsewhere or path.parent == self.root]
