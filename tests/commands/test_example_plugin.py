"""The example package, really installed, in a folder of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

from samples import noise, save
from uda_cli import registry, testing

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet", "--target", site]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, ROOT / "plugins/example"], check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        registry.installed.cache_clear()
        yield
    registry.installed.cache_clear()


def test_the_example_trains_and_is_scored(train, uda):
    for n in range(8):
        save(noise(n), f"flat/{'ab'[n % 2]}_{n}.png")
    train("--method", "entropy", "--backbone", "plain-net", source="prefixed:flat")
    assert uda("eval", "run", "--data", "prefixed:flat", "--json").json["counts"] == [4, 4]


@pytest.mark.parametrize("method", ["entropy", "dlarec", "rcg"])
def test_the_example_passes_the_contract(method):
    choices = {"method.name": method, "backbone.name": "plain-net"}
    testing.check_trains(choices)
    testing.check_stays_on_device(choices)
    testing.check_resumes(choices)


def test_the_guide_shows_the_examples_real_method():
    source = (ROOT / "plugins/example/uda_example/method.py").read_text()
    assert source[source.index("class ") :] in (ROOT / "docs/plugins.md").read_text(
        encoding="utf-8"
    )
