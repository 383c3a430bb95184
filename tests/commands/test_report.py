import base64
import re
from pathlib import Path
from xml.etree import ElementTree

from filelock import FileLock

from samples import class_folders

FIGURES = ["--set", "report.figures=true"]


def page(run="run"):
    return Path(run, "report.html").read_text(encoding="utf-8")


def charts(run="run"):
    return [base64.b64decode(data) for data in re.findall(r'svg\+xml;base64,([^"]+)', page(run))]


def test_the_report_says_what_is_unknown_until_eval_extends_it(train, uda):
    train("--method", "dlarec", "--ordinal", *FIGURES)
    assert "is not known" in page() and "Told about the target: nothing" in page()
    assert len(charts()) == 3 and "image/png" not in page()
    for _ in range(2):
        accuracy = uda("eval", "run", "--json").json["accuracy"]
    assert "is not known" not in page() and f"accuracy {accuracy:.1%}" in page()
    assert len(charts()) == 5 and page().count("<h2>Scores on") == 1
    assert not re.search(r'(src|href)="(?!data:)', page())
    assert str(Path.cwd().parent) not in page()

    uda("calibrate", "run", "--mix", "2,1,1", "--out", "new")
    assert "its mix of classes, for calibration" in page("new") and "is not known" in page("new")


def test_patients_images_appear_only_when_asked_for(train):
    train("--method", "dlarec", "--set", "report.images=true")
    assert "image/png" in page()


def test_class_names_stay_text(train, uda):
    names = ["<script>a", "$\\b{$", "_眼&\x07"]
    class_folders("odd", names)
    train(*FIGURES, source="odd", target="odd")
    uda("eval", "run")
    assert "<script>" not in page() and "&lt;script&gt;a" in page()
    texts = {text for chart in charts() for text in ElementTree.fromstring(chart).itertext()}
    assert {*names[:2], "_眼&?"} <= texts


def test_a_run_that_cannot_be_written_is_still_scored(train, uda):
    train()
    with FileLock("run/.lock"):
        result = uda("eval", "run", "--json")
    assert result.json["n"] == 12 and "not added" in result.err
