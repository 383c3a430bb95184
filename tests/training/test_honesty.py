"""What must not, and what must, decide the trained weights."""

import shutil
from pathlib import Path

import pytest

from samples import class_folders, same_weights, write_table
from uda_cli.registry import METHODS
from uda_cli.workflow import Run

METHOD_NAMES = [name for name in METHODS.names() if not METHODS.get(name).needs.target_labels]
MAIN = ["auto", "source-only", "dlarec", "rcg"]


def flags_for(method):
    """Set so that the method uses its target even in four steps."""
    plugin = METHODS.get(method)
    flags = ["--method", method, "--set", "backbone.width=4", "--image-size", 16]
    flags += ["--set", "method.threshold=0"] * ("threshold" in plugin.settings.model_fields)
    return flags + ["--ordinal"] * (method != "auto")


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_the_targets_labels_leave_no_trace(train, method):
    images = sorted(Path("target").rglob("*.png"))
    write_table("true.csv", "image,label", [(path, path.parent.name) for path in images])
    write_table(
        "shuffled.csv", "image,label", zip(images[::-1], ["2", "", "x", "0"] * 3, strict=True)
    )
    write_table("deleted.csv", "image", [(path,) for path in images])
    Path("flat").mkdir()
    for number, path in enumerate(images[1::2] + images[::2]):
        shutil.copy(path, f"flat/{number}.png")
    targets = ["target", "true.csv", "shuffled.csv", "deleted.csv", "flat"]
    targets = targets if method in MAIN else ["target", "shuffled.csv"]
    for number, target in enumerate(targets):
        flags = [*flags_for(method), "--set", "task.drop_labels=x"]
        train(*flags, target=target, out=f"run{number}")
    assert all(same_weights("run0", f"run{number}") for number in range(1, len(targets)))


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_the_targets_images_matter_unless_the_method_is_source_only(train, method):
    class_folders("elsewhere", seed=7)
    train(*flags_for(method))
    train(*flags_for(method), target="elsewhere", out="other")
    assert same_weights("run", "other", but=["cuts"]) == (method == "source-only")


def test_for_grades_and_no_knowledge_auto_is_the_source_model(train):
    assert "method.weight = 0.0: for grades" in train("--ordinal").err
    train("--ordinal", "--method", "source-only", out="plain")
    ours, plain = (
        Run(run).predict(sorted(Path("target").rglob("*.png"))) for run in ("run", "plain")
    )
    assert ours == plain


@pytest.mark.parametrize("method", MAIN)
def test_the_seed_decides_the_weights(train, method):
    for out, seed in [("first", 1), ("again", 1), ("other", 2)]:
        train("--method", method, "--ordinal", "--seed", seed, out=out)
    assert same_weights("first", "again") and not same_weights("first", "other")


def test_the_saved_settings_repeat_the_run_from_any_folder(train, uda, monkeypatch):
    train("--method", "rcg", "--ordinal", "--preset", "fundus", "--seed", 3)
    monkeypatch.chdir("source")
    uda("train", "--config", "../run/settings.toml", "--out", "../again")
    assert same_weights("../run", "../again")
