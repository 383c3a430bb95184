import json
import os
import sys
from dataclasses import dataclass
from importlib.metadata import EntryPoint, EntryPoints
from types import ModuleType

import pytest
from hypothesis import settings

from samples import TINY, class_folders
from uda_cli import registry
from uda_cli.cli import main

os.environ["HF_HUB_OFFLINE"] = "1"
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("UDA_CACHE_DIR", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def uda(capsys):
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        result = Result(stop.value.code, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def sites(tmp_path):
    """The folders `source` and `target`, each with the classes 0, 1 and 2."""
    class_folders(tmp_path / "source", seed=0)
    class_folders(tmp_path / "target", seed=1)


@pytest.fixture
def train(uda, sites):
    """Trains for a moment from `source` to `target`. Later flags win."""

    def run(*flags, source="source", target="target", out="run", status=0):
        data = ["--source", source, "--target", target, "--out", out]
        return uda("train", *data, *TINY, *flags, status=status)

    return run


@pytest.fixture
def register(monkeypatch):
    """Adds an entry point, as installing a stranger's package would."""

    def add(group, name, plugin=None, *, value=None, **members):
        module = ModuleType(f"stranger_{name.replace('-', '_')}")
        vars(module).update(members, PLUGIN=plugin)
        monkeypatch.setitem(sys.modules, module.__name__, module)
        point = EntryPoint(name, value or f"{module.__name__}:PLUGIN", group)
        before = registry.installed
        monkeypatch.setattr(
            registry,
            "installed",
            lambda asked: EntryPoints([*before(asked), *([point] if asked == group else [])]),
        )

    return add
