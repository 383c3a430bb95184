import json
import re
import runpy
from pathlib import Path

import pytest

from samples import read_table, write_table
from uda_cli.data.pool import list_pool
from uda_cli.registry import METHODS
from uda_cli.settings import InputSettings

ROOT = Path(__file__).parents[1]


def test_the_generated_pages_are_current():
    for name, page in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == page()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_guides_commands_lead_to_a_better_model_and_its_report(uda):
    guide = (ROOT / "docs/guide.md").read_text(encoding="utf-8")
    demo = list_pool(InputSettings(spec=["demo-grades@target"]), labelled=True).items
    grades = {item.images[0].name: item.label for item in demo}
    for command in re.findall(r"^uda (.*)", guide, re.MULTILINE):
        words = command.split()
        short = ["--steps", 150, "--set", "train.batch_size=16"] if words[0] == "train" else []
        uda(*words, *short)
        if words[0] == "suggest":
            images = [row["image"] for row in read_table(words[-1])]
            rows = [(image, grades[Path(image).stem.rpartition("-")[0]]) for image in images]
            write_table(words[-1], "image,label", rows)
    (scores,) = json.loads(Path("calibrated/report.json").read_text())["evaluations"].values()
    assert scores["against"]["difference"]["intervals"]["accuracy"][0] > 0
    assert "Cross-validated" in Path("calibrated/report.html").read_text(encoding="utf-8")
    assert len(read_table("grades.csv")) == len(demo)


def test_the_methods_page_has_every_method_and_says_truly_which_run_frozen():
    page = (ROOT / "docs/methods.md").read_text(encoding="utf-8").partition("\n## ")[0]
    rows = dict(
        re.findall(r"^\| \[?`([\w-]+)`[^|]*\|[^|]*\|[^|]*\| ([^|]*) \|", page, re.MULTILINE)
    )
    assert sorted(rows) == METHODS.names()
    for name, frozen in rows.items():
        needs = METHODS.get(name).needs
        assert (frozen == "No") == (needs.augmented_views or needs.batch_norm)
