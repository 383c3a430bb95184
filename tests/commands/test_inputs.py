"""Users' data through `train` and `inspect`."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from samples import class_folders, noise, read_table, same_weights, save, views_table, write_table


@pytest.mark.parametrize("count", [5, 33])
def test_any_number_of_images_trains_with_a_batch_of_32(train, uda, count):
    for n in range(count):
        save(noise(n), f"few/{n % 2}/{n}.png")
    train("--set", "train.batch_size=32", source="few", target="few/0/0.png")
    assert uda("eval", "run", "--data", "few", "--json").json["n"] == count


def test_every_bad_file_of_both_domains_is_listed_before_training(train):
    rows = [(path, path.parent.name) for path in sorted(Path("source").rglob("*.png"))]
    write_table("labels.csv", "image,label", [*rows, ("gone.png", 1), ("torn.png", 2)])
    Path("torn.png").write_bytes(Path("source/0/0-0.png").read_bytes()[:200])
    train(out="clean")
    Path("target/0/empty.jpg").touch()
    said = train(source="labels.csv", status=2).err
    assert all(name in said for name in ("gone.png: missing", "torn.png", "empty.jpg"))
    assert "source.skip_unreadable=true" in said and not Path("run").exists()
    train(
        *(f"--set={name}.skip_unreadable=true" for name in ("source", "target")),
        source="labels.csv",
    )
    assert same_weights("run", "clean")


def test_several_sources_and_targets_are_pooled(train):
    train(out="whole")
    Path("more").mkdir()
    shutil.move("source/2", "more")
    train("--source", "more", "--target", "target/1", "--target", "target/2", target="target/0")
    assert same_weights("run", "whole")


@pytest.mark.parametrize("method", ["dlarec", "rcg"])
def test_multi_view_subjects_train_score_predict_and_reconstruct(train, uda, method):
    flags = ["--method", method, "--ordinal", "--set", "task.views=c,a,b"]
    train(*flags, source=views_table("here", 0), target=views_table("there", 1, "CBA"))
    assert uda("eval", "run", "--json").json["n"] == 6
    uda("predict", "run", "--out", "p.csv")
    assert [(row["subject"], row["image"]) for row in read_table("p.csv")][1] == (
        "s1",
        "there/1C.png",
    )
    uda("export-recon", "run", "--out", "pictures")
    assert all(Image.open(file).height > 12 * 100 for file in Path("pictures").iterdir())
    assert "views c, a, b" in uda("eval", "run", "--data", "target", status=2).err


def test_domains_with_different_views_are_refused(train):
    said = train(source=views_table("here", 0), target=views_table("there", 1, "ab"), status=2).err
    assert "has the views a, b, but the views a, b, c" in said


def test_inspect_counts_and_finds_what_is_wrong(uda):
    paths = class_folders("data", ["10", "9"], each=3)
    shutil.copy(paths[0], "data/copy.png")
    save(noise(0, side=40), "data/large.png")
    Path("data/torn.png").write_bytes(paths[1].read_bytes()[:200])
    rows = [(path.relative_to("data"), path.parent.name, n // 2) for n, path in enumerate(paths)]
    rows += [("copy.png", 9, 7), ("large.png", "", 7), ("torn.png", 9, 7)]
    write_table("data/labels.csv", "image,label,subject", rows)
    found = uda("inspect", "data/labels.csv", "--json", "--sheet", "sheet.png").json
    assert (found["n"], found["classes"], found["counts"]) == (9, ["9", "10"], [5, 3])
    assert (found["unlabelled"], found["subjects"], found["sizes"]["largest"]) == (1, 4, [40, 40])
    assert [Path(file["image"]).name for file in found["unreadable"]] == ["torn.png"]
    assert [(group["labels"], group["conflicting"]) for group in found["duplicates"]] == [
        (["10", "9"], True)
    ]
    assert Image.open("sheet.png").height > 3 * 200
    assert "1 with conflicting labels" in uda("inspect", "data/labels.csv").out


def test_inspect_takes_an_unlabelled_folder(uda, sites):
    found = uda("inspect", "target/0", "--json").json
    assert (found["n"], found["classes"], found["counts"]) == (4, [], [])
