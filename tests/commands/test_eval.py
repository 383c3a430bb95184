import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from samples import class_folders, read_table, write_table
from uda_cli.evaluation.metrics import score
from uda_cli.settings import TaskSettings

GRADES = TaskSettings(classes="0,1,2,3,4", ordinal=True)


def test_qwk_is_taken_over_all_the_models_classes():
    scores = score(np.array([0, 1, 4, 4]), np.array([0, 1, 1, 4]), GRADES)
    assert scores["qwk"] == pytest.approx(0.625) and scores["mae"] == 0.75
    assert scores["recall"] == {"0": 1, "1": 1, "2": None, "3": None, "4": 0.5}
    assert scores["balanced_accuracy"] == pytest.approx(2.5 / 3)
    assert set(scores["undefined"]) == {"recall.2", "recall.3"}


def test_scores_match_scikit_learn():
    true, predicted = np.random.default_rng(0).integers(5, size=(2, 200))
    scores = score(true, predicted, GRADES)
    assert scores["qwk"] == pytest.approx(
        metrics.cohen_kappa_score(true, predicted, weights="quadratic")
    )
    assert scores["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(true, predicted)
    )
    assert scores["confusion"] == metrics.confusion_matrix(true, predicted).tolist()


def test_an_undefined_value_is_null_with_its_reason():
    same = score(np.array([2, 2]), np.array([2, 2]), GRADES)
    assert same["qwk"] is None and "same class" in same["undefined"]["qwk"]
    unordered = score(np.array([0, 1]), np.array([0, 1]), TaskSettings(classes="a,b"))
    assert unordered["qwk"] is unordered["mae"] is None
    assert "not ordered" in unordered["undefined"]["mae"]


def test_eval_agrees_with_predict_and_defaults_to_the_target(train, uda):
    train("--ordinal", "--steps", 30)
    uda("predict", "run", "--out", "p.csv")
    right = [row["prediction"] == Path(row["image"]).parent.name for row in read_table("p.csv")]
    result = uda("eval", "run", "--json")
    assert (result.json["n"], result.json["accuracy"]) == (12, np.mean(right))
    assert "12 of these 12 images were adapted on" in result.err and "Warning" not in result.err
    assert all(word in uda("eval", "run").out for word in ("QWK", "MAE", "recall", "Confusion"))


def test_a_set_that_lacks_a_class_keeps_the_models_numbering(train, uda):
    train()
    whole = uda("eval", "run", "--json").json["confusion"]
    shutil.rmtree("target/0")
    assert uda("eval", "run", "--json").json["confusion"] == [[0, 0, 0], *whole[1:]]


def test_an_unknown_class_is_refused_by_name_until_it_is_dropped(train, uda):
    train()
    class_folders("other", ["0", "blurred"], seed=5)
    assert "'blurred'" in uda("eval", "run", "--data", "other", status=2).err
    scores = uda(
        "eval", "run", "--data", "other", "--set", "task.drop_labels=blurred", "--json"
    ).json
    assert (scores["n"], scores["left_out"]) == (4, 4)


def test_unlabelled_images_cannot_be_scored(train, uda):
    train()
    assert "no labels" in uda("eval", "run", "--data", "target/0", status=2).err


def test_trained_images_are_known_under_any_name(train, uda):
    train()
    shutil.copy("source/0/0-0.png", "target/0/renamed.png")
    assert "1 of these 13 images were trained on" in uda("eval", "run").err


def test_a_trained_subject_is_known_at_its_own_site_only(train, uda):
    for site, seed in (("here", 3), ("there", 4)):
        paths = class_folders(site, seed=seed)
        rows = [
            (p.relative_to(site), p.parent.name, n // 2, ("train", "test")[n % 2])
            for n, p in enumerate(paths)
        ]
        write_table(f"{site}/labels.csv", "image,label,subject,split", rows)
    train(source="here/labels.csv@train")
    for site, count in (("here", 6), ("there", 0)):
        result = uda("eval", "run", "--data", f"{site}/labels.csv@test", "--json")
        assert result.json["overlap"] == {
            "trained_on": 0,
            "same_subject": count,
            "adapted_on": 0,
            "used_as_labels": 0,
        }
        assert ("Warning" in result.err) == bool(count)
