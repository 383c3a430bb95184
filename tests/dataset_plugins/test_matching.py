import os

import pytest

from dataset_plugins.layouts import DICOM, touch, write
from uda_cli.api import InputError
from uda_datasets.matching import find_images


@pytest.mark.parametrize(
    ("files", "names", "expected"),
    [
        ("007.jpg 7.jpg 0709652336e2.png", "007 7 0709652336e2", "007.jpg 7.jpg 0709652336e2.png"),
        ("x/007.jpg x/8.jpg", "7 8.0", "x/007.jpg x/8.jpg"),
        ("a.jpg a.png a.json", "A.JPG a.png", "a.jpg a.png"),
        ("x/a.b.jpg x/a.jpg", "a.b", "x/a.b.jpg"),
        ("e\u0301.jpg", "\u00e9", "e\u0301.jpg"),
        ("train/a.jpg test/a.jpg", "test/a TRAIN/a", "test/a.jpg train/a.jpg"),
        ("x/p1/l.jpg x/p2/l.jpg", "p2/l.jpg p1/l.jpg", "x/p2/l.jpg x/p1/l.jpg"),
        ("p1/l.jpg p2/l.jpg", "/old/p2/l.jpg /old/p1/l.jpg", "p2/l.jpg p1/l.jpg"),
        ("Images/5/5_l.jpg", "\\set\\5\\5_l.jpg", "Images/5/5_l.jpg"),
        ("a.jpg", "images/a.jpg", "a.jpg"),
        # A missing image keeps its name, and never borrows another's file.
        ("007.jpg", "007 7", "007.jpg 7"),
        ("7.jpg", "007", "007"),
        ("train/a.jpg", "test/a.jpg", "test/a.jpg"),
        ("test/b.jpg train/a.jpg", "test/a.jpg", "test/a.jpg"),
        ("p2/v/l.jpg", "p1/v/l.jpg p2/v/l.jpg", "p1/v/l.jpg p2/v/l.jpg"),
        ("cat/1.jpg", "train/cat/1.jpg test/cat/1.jpg", "train/cat/1.jpg test/cat/1.jpg"),
    ],
)
def test_names(tmp_path, files, names, expected):
    touch(tmp_path, *files.split())
    assert find_images(tmp_path, names.split()) == [tmp_path / name for name in expected.split()]


@pytest.mark.parametrize(
    ("files", "name"),
    [("train/a.jpg test/a.jpg", "a"), ("a.jpg a.png", "a"), ("07.jpg 7.jpg", "7.0")],
)
def test_an_ambiguous_name_is_refused(tmp_path, files, name):
    touch(tmp_path, *files.split())
    with pytest.raises(InputError, match=f"'{name}' fits several files"):
        find_images(tmp_path, [name])


def test_paths_may_leave_the_root(tmp_path):
    image = write(tmp_path / "images/a.jpg")
    (tmp_path / "tables").mkdir()
    found = find_images(tmp_path / "tables", ["../images/a.jpg", "../images/A", str(image)])
    assert [path.resolve() for path in found] == [image.resolve()] * 3


def test_dicom_without_an_extension_is_found(tmp_path):
    image = write(tmp_path / "study/1.2.840.5", DICOM)
    assert find_images(tmp_path, ["1.2.840.5"]) == [image]


def test_folders_are_not_scanned_for_each_row(tmp_path, monkeypatch):
    touch(tmp_path, *(f"images/{number}.jpg" for number in range(50)))
    scans, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scans.append(path) or scandir(path))
    assert all(path.exists() for path in find_images(tmp_path, [str(n) for n in range(50)]))
    assert len(scans) <= 3


@pytest.mark.parametrize(
    ("names", "on_disk", "found"),
    [
        (
            [r"C:\out\p1\left.png", r"C:\out\p2\right.png"],
            ["p2/left.png", "p2/right.png"],
            [False, True],
        ),
        (["1.png", "1.jpg"], ["1.png"], [True, False]),
    ],
)
def test_a_missing_image_is_never_replaced_by_another_rows(tmp_path, names, on_disk, found):
    touch(tmp_path, *on_disk)
    assert [path.exists() for path in find_images(tmp_path, names)] == found
