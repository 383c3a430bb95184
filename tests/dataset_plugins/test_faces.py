from datetime import date
from math import inf, nan

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.io import savemat

from dataset_plugins.layouts import labels, listing, parts, reasons, rows, touch


def test_morph_has_the_six_age_groups(tmp_path):
    names = ["000012_0M16.JPG", "000012_01M25.JPG", "000013_1F26.jpg", "000014_1F75.JPG"]
    touch(tmp_path / "Album2", *names, "000014_2F76.JPG", "cover.jpg")
    items = parts("morph", tmp_path)[""]
    assert [row[1:] for row in rows(items, tmp_path)] == [
        ("16-25", "12"),
        ("16-25", "12"),
        ("26-35", "13"),
        ("66-75", "14"),
    ]
    assert reasons(items) == ["age outside 16 to 75", "not named like 012345_0M54.JPG"]
    classes = listing("morph", tmp_path).defaults["task.classes"]
    assert classes == ["16-25", "26-35", "36-45", "46-55", "56-65", "66-75"]


def test_utkface_reads_malformed_names_and_each_picture_once(tmp_path):
    names = ["24_0_1_2017 .jpg.chip.jpg", "39_1_2017.jpg.chip.jpg", "55_0_0_2017jpg.chip.jpg"]
    touch(tmp_path / "UTKFace", *names)
    touch(tmp_path / "crop_part1", names[0])
    assert labels("utkface", tmp_path) == {"": ["16-25", "36-45", "46-55"]}


def test_fgnet_with_other_groups(tmp_path):
    touch(tmp_path / "FGNET", "images/001A02.JPG", "images/001a43b.jpg", "points/001a02.pts")
    items = parts("fgnet", tmp_path, age_edges="0,18,70")[""]
    assert [row[1:] for row in rows(items, tmp_path)] == [("0-17", "1"), ("18-69", "1")]


@pytest.mark.parametrize("edges", ["0,18", "0,18,18", "0,1.5,3"])
def test_age_edges_must_make_groups(tmp_path, edges):
    with pytest.raises(ValidationError, match="rising order"):
        parts("fgnet", tmp_path, age_edges=edges)


def test_afad(tmp_path):
    touch(tmp_path / "AFAD-Full", "15/111/7-0.jpg", "39/112/8-1.jpg", "39/112/Thumbs.db")
    assert rows(parts("afad", tmp_path)[""], tmp_path) == [
        ("AFAD-Full/39/112/8-1.jpg", "36-45", "8")
    ]


def face(subject, name="", born=date(1980, 6, 30), year=2006, score=2.0, second=nan):
    return {
        "full_path": f"00/{subject}_1_{year}.jpg",
        "name": name,
        "dob": born.toordinal() + 366 if born else 0,
        "photo_taken": np.uint16(year),
        "face_score": score,
        "second_face_score": second,
    }


def index(root, source, faces):
    fields = {
        key: np.array([[row[key] for row in faces]], object if isinstance(value, str) else None)
        for key, value in faces[0].items()
    }
    (root / f"{source}_crop").mkdir()
    savemat(root / f"{source}_crop/{source}.mat", {source: fields})


def test_imdb_wiki_ages_and_filter(tmp_path):
    kept = [face(1), face(2, born=date(1980, 7, 1))]
    dropped = [face(3, score=-inf), face(4, score=0.5), face(5, second=1.5)]
    index(tmp_path, "wiki", [*kept, *dropped, face(6, born=None), face(7, year=1970)])
    items = [item for half in parts("imdb-wiki", tmp_path).values() for item in half]
    assert sorted(rows(items, tmp_path)) == [
        ("wiki_crop/00/1_1_2006.jpg", "26-35", "wiki-1"),
        ("wiki_crop/00/2_1_2006.jpg", "16-25", "wiki-2"),
    ]
    assert sorted(reasons(items)) == [
        *("age outside 16 to 75", "no clear face", "no clear face"),
        *("no valid date of birth", "several faces"),
    ]


def test_imdb_wiki_keeps_a_person_in_one_half(tmp_path):
    people = range(40)
    index(tmp_path, "imdb", [face(f"nm{n}", f"p{n}", year=y) for n in people for y in (2006, 2007)])
    index(tmp_path, "wiki", [face(n, f"p{n}") for n in people])
    train, test = (
        {record.subject.removeprefix("imdb-nm").removeprefix("wiki-") for record in half}
        for half in parts("imdb-wiki", tmp_path).values()
    )
    assert not train & test
    assert len(train | test) == 40
    assert 12 <= len(train) <= 28
