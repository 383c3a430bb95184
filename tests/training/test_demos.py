"""The whole product on the data that it ships with."""


def accuracy(uda, method):
    data = ["--source", "demo-digits@source", "--target", "demo-digits@target"]
    uda("train", *data, "--method", method, "--steps", 300, "--out", method)
    return uda("eval", method, "--data", "demo-digits@test", "--json").json["accuracy"]


def test_adaptation_beats_source_only_on_demo_digits_by_five_points(uda):
    assert accuracy(uda, "dlarec") >= accuracy(uda, "source-only") + 0.05


def test_rcg_learns_the_order_of_demo_grades(uda):
    data = ["--source", "demo-grades@source", "--target", "demo-grades@target"]
    small = ["--set", "train.batch_size=16", "--set", "method.light_size=16"]
    said = uda("train", *data, "--method", "rcg", "--steps", 200, *small, "--out", "run").err
    assert "(ordered)" in said and "fundus" in said
    assert uda("eval", "run", "--data", "demo-grades@test", "--json").json["qwk"] > 0.6
