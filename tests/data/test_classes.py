from pathlib import Path

import pytest

from uda_cli.data.classes import classes_of, labelled_items
from uda_cli.data.pool import Item, Pool
from uda_cli.errors import InputError
from uda_cli.settings import TaskSettings


def pool(*labels):
    return Pool("data", (), [Item((Path("x"),), label, None, "") for label in labels])


def classes(labels, **task):
    return classes_of(pool(*labels), TaskSettings(**task))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["10", "9", "2", "-1"], ["-1", "2", "9", "10"]),
        (["2.0", "2", "02", "1,0", "3.0e0"], ["1", "2", "3"]),
        (["1", "0.5", "0", "0.50"], ["0", "0.5", "1"]),
        (["1", "0,5", "0", "0.5"], ["0", "0.5", "1"]),
        (["c10", "c9", "Dog", "ant"], ["ant", "c9", "c10", "Dog"]),
        (["0", None, "NA", "nan", "?", "#DIV/0!", "1"], ["0", "1"]),
        (["none", "mild"], ["mild", "none"]),
    ],
)
def test_classes_are_found_in_order(labels, expected):
    assert classes(labels) == expected


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["none", "mild", "severe"], "--classes"),
        (["0", "1", "3", "4"], "gap"),
        (["0", "1", "1.5", "2", "9"], "uneven"),
        (["0", "1", "x"], "drop_labels"),
    ],
)
def test_an_order_is_never_guessed(labels, message):
    with pytest.raises(InputError, match=message):
        classes(labels, ordinal=True)


def test_a_stray_word_among_numbers_is_not_made_a_class():
    with pytest.raises(InputError, match="'about 2'"):
        classes(["0", "1", "2", "about 2"])
    assert classes(["0", "1", "2", "other", "other"]) == ["0", "1", "2", "other"]


def test_given_classes_and_dropped_labels_settle_the_order():
    assert classes(["0", "1", "3"], ordinal=True, classes="0,1,2,3") == ["0", "1", "2", "3"]
    assert classes(["0", "1", "Ungradable"], ordinal=True, drop_labels="ungradable") == ["0", "1"]


def test_spellings_that_may_be_one_class_or_two_are_refused_until_named():
    with pytest.raises(InputError, match="differ only in case"):
        classes(["a", "A", "b"])
    assert labelled_items(pool("a", "A", "b"), TaskSettings(classes="a,b"))[1] == [0, 0, 1]
    assert labelled_items(pool("a", "A", "b"), TaskSettings(classes="a,A,b"))[1] == [0, 1, 2]


def test_labels_match_by_name_and_blanks_are_never_class_0():
    task = TaskSettings(classes=["Alarm_Clock", "NA", "2"])
    items, numbers = labelled_items(pool("2.0", None, "alarm clock", "n/a", "NA"), task)
    assert [item.label for item in items] == ["2.0", "alarm clock", "NA"]
    assert numbers == [2, 0, 1]


def test_an_unknown_class_is_refused_by_name():
    with pytest.raises(InputError, match="'fox'"):
        labelled_items(pool("cat", "fox"), TaskSettings(classes="cat,dog"))
