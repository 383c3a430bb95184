import pytest

from dataset_plugins.layouts import labels, parts, rows, touch, write
from uda_cli.api import InputError


@pytest.mark.parametrize("place", ["art.txt", "image_list/art.txt"])
@pytest.mark.parametrize("prefix", ["", "/data/someone/images/", "../data/", "D:\\sets\\"])
def test_paths_are_found_and_classes_named_by_folder(tmp_path, place, prefix):
    touch(tmp_path, "Real World/Drill/1.jpg", "Real World/Bed/1.jpg")
    lines = f"{prefix}Real World/Drill/1.jpg 0\r\n\r\n{prefix}Real World/Bed/1.jpg\t1\r\n"
    path = write(tmp_path / place, lines)
    assert rows(parts("list", path)[""], tmp_path) == [
        ("Real World/Drill/1.jpg", "Drill", None),
        ("Real World/Bed/1.jpg", "Bed", None),
    ]
    assert labels("list", path, folder_names=False) == {"": ["0", "1"]}


def test_numbers_stay_where_folders_are_not_classes(tmp_path):
    touch(tmp_path, "far/x/a.jpg", "far/x/b.jpg", "far/x/c 1.jpg")
    path = write(tmp_path / "lists/deep/all.txt", "x/a.jpg 0\nx/b.jpg 1\nx/c 1.jpg\n")
    assert labels("list", path, images=str(tmp_path / "far")) == {"": ["0", "1", None]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ("image,label\na.jpg,0\n", "write table:"),
        ("a.jpg cat\n", "class number"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        parts("list", write(tmp_path / "list.txt", content))
