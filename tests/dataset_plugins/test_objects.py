import pytest

from dataset_plugins.layouts import labels, listing, parts, touch, write
from uda_cli.api import InputError


def test_office31(tmp_path):
    touch(tmp_path / "domain_adaptation_images", "amazon/images/bike/1.jpg", "dslr/mug/1.jpg")
    assert labels("office31", tmp_path) == {"amazon": ["bike"], "dslr": ["mug"]}
    assert labels("office31", tmp_path / "domain_adaptation_images/dslr") == {"dslr": ["mug"]}


@pytest.mark.parametrize("real", ["Real World", "Real_World", "RealWorld", "real"])
def test_office_home(tmp_path, real):
    touch(tmp_path / "OfficeHomeDataset", "Art/Bed/1.jpg", f"{real}/Pan/1.jpg", "ImageInfo.csv")
    assert labels("office-home", tmp_path) == {"art": ["Bed"], "real_world": ["Pan"]}
    assert listing("office-home", tmp_path).aliases["rw"] == "real_world"


def test_pacs_in_a_folder_named_like_a_domain(tmp_path):
    touch(tmp_path / "photo", "art_painting/dog/1.jpg", "sketch/house/1.png")
    assert labels("pacs", tmp_path / "photo") == {"art_painting": ["dog"], "sketch": ["house"]}


def test_imageclef_lists(tmp_path):
    touch(tmp_path, "c/113_1.jpg", "p/2010_1.jpg")
    write(tmp_path / "list/cList.txt", "c/113.hummingbird/113_1.jpg 2\r\n")
    write(tmp_path / "list/pList.txt", "p/2010_1.jpg 5\r\np/2010_1.jpg 6\r\n")
    assert labels("imageclef", tmp_path) == {"c": ["bird"], "p": ["bus", "car"]}
    write(tmp_path / "list/cList.txt", "c/113_1.jpg 12\n")
    with pytest.raises(InputError, match="labels 12, outside 0 to 11"):
        parts("imageclef", tmp_path)


def test_imageclef_class_folders(tmp_path):
    touch(tmp_path, "I/10/1.jpg", "I/2/1.jpg", "P/dog/1.jpg")
    assert labels("imageclef", tmp_path) == {"i": ["motorbike", "bird"], "p": ["dog"]}


def test_visda(tmp_path):
    touch(tmp_path, "train/train/src_1_m__10_20_150.png", "train/train/src_1_m__44_20_165.png")
    touch(tmp_path, "validation/bus/bus_1.jpg", "test/trunk01/f.jpg")
    write(tmp_path / "validation/image_list.txt", "bus/bus_1.jpg 2\n")
    expected = {"train": ["train", "train"], "validation": ["bus"], "test": [None]}
    assert labels("visda", tmp_path) == expected
    assert {record.subject for record in parts("visda", tmp_path)["train"]} == {"train/src_1_m_"}
    write(tmp_path / "test/image_list.txt", "trunk01/f.jpg 11\n")
    assert labels("visda", tmp_path)["test"] == ["truck"]


def test_domainnet(tmp_path):
    touch(tmp_path, "real/axe/1.jpg", "real/axe/2.jpg", "real/The_Wall/1.jpg", "sketch/axe/1.jpg")
    write(tmp_path / "real_train.txt", "real/axe/1.jpg 0\nreal/The_Wall/1.jpg 1\n")
    write(tmp_path / "real_test.txt", "real/axe/2.jpg 0\n")
    assert labels("domainnet", tmp_path) == {
        "real_train": ["axe", "The_Wall"],
        "real_test": ["axe"],
        "sketch": ["axe"],
    }
