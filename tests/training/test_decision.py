from pathlib import Path

import numpy as np
import pytest
import torch

from uda_cli.calibration.cuts import stretched_cuts
from uda_cli.runs.folder import RunFolder
from uda_cli.runs.weights import load_predictor

SURE = np.eye(3)


def test_a_sure_model_is_only_rounded():
    assert stretched_cuts(SURE, SURE[[0, 0, 2]]) == pytest.approx([0.5, 1.5])


def test_an_unsure_model_gets_the_spread_of_its_probabilities():
    unsure = 0.25 * SURE + 0.75 / 3  # Expected grades of 0.75, 1 and 1.25, for a spread of 0 to 2.
    assert stretched_cuts(unsure, unsure) == pytest.approx([0.875, 1.125])


def test_a_target_of_one_grade_does_not_squeeze_the_cuts():
    healthy = np.tile([0.95, 0.04, 0.01], (50, 1))
    assert stretched_cuts(0.94 * SURE + 0.02, healthy) == pytest.approx([0.5, 1.5], abs=0.12)


@pytest.mark.parametrize(("favour", "grade"), [("accuracy", 0), ("mae", 1)])
def test_the_stored_rule_decides(train, favour, grade):
    train("--ordinal", "--set", f"task.favour={favour}")
    predictor = load_predictor(RunFolder(Path("run")))
    predictor.logit_scale.zero_()
    predictor.logit_bias.copy_(torch.tensor([0.45, 0.15, 0.4]).log())
    assert predictor(torch.zeros(1, 28, 28, 3))[0] == grade


@pytest.mark.parametrize("method", ["source-only", "dlarec"])
def test_ordered_classes_get_cuts_by_default_under_any_method(train, method):
    train("--ordinal", "--method", method)
    low, high = load_predictor(RunFolder(Path("run"))).cuts
    assert 0 < low < high < 2
