"""The whole product on the data that it ships with."""

import numpy as np
from safetensors.numpy import load_file


def accuracy(uda, method):
    data = ["--source", "demo-digits@source", "--target", "demo-digits@target"]
    uda(
        "train",
        *data,
        "--method",
        method,
        "--steps",
        300,
        "--set",
        "report.figures=false",
        "--out",
        method,
    )
    return uda("eval", method, "--data", "demo-digits@test", "--json").json["accuracy"]


def test_adaptation_beats_source_only_on_demo_digits(uda):
    baseline = accuracy(uda, "source-only")
    assert accuracy(uda, "dlarec") >= baseline + 0.03 and accuracy(uda, "auto") >= baseline + 0.15


def test_rcg_learns_the_order_of_demo_grades(uda):
    data = ["--source", "demo-grades@source", "--target", "demo-grades@target"]
    small = ["--set", "train.batch_size=16", "--set", "method.light_size=16"]
    said = uda("train", *data, "--method", "rcg", "--steps", 200, *small, "--out", "run").err
    assert "(ordered)" in said and "fundus" in said
    assert uda("eval", "run", "--data", "demo-grades@test", "--json").json["qwk"] > 0.5
    content = load_file("run/method.safetensors")["grade_content"]
    in_order = (np.diff(content, axis=0) > 0).all(0)
    assert in_order.mean() > 0.4  # Under a Gaussian prior, about a tenth of the dimensions are.
