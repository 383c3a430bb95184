import ast
from pathlib import Path

import pytest

import uda_backbones
import uda_datasets
import uda_methods
from uda_cli.api import DatasetPlugin, Listing, MethodPlugin, Record
from uda_cli.registry import BACKBONES, DATASETS, METHODS


def names(document, kind):
    return {plugin["name"] for plugin in document[kind]}


def test_the_built_ins_are_listed(uda):
    document = uda("list-plugins", "--json").json
    assert names(document, "methods") >= {"source-only", "dlarec", "rcg"}
    assert names(document, "backbones") >= {"digit-net", "timm"}
    assert names(document, "datasets") >= {"folder", "table", "mnist", "demo-grades"}
    assert document["broken"] == []


def test_one_plugin_shows_its_settings_defaults_and_citation(uda):
    shown = uda("list-plugins", "dlarec").out
    assert "Deng et al." in shown and "perceptual_weight" in shown and "0.1" in shown
    assert "Did you mean 'rcg'?" in uda("list-plugins", "rgc", status=2).err


@pytest.mark.parametrize("registry", [METHODS, BACKBONES, DATASETS], ids=lambda r: r.noun)
def test_every_description_names_something_that_exists(registry):
    assert all(callable(registry.implementation(name)) for name in registry.names())


@pytest.mark.parametrize("value", ["no_such_module:PLUGIN", "json:no_such_name", "json:loads"])
def test_a_broken_plugin_is_named_and_stops_nothing_else(uda, train, register, value):
    register("uda.methods", "cracked", value=value)
    listing = uda("list-plugins", "--json")
    assert names(listing.json, "broken") == {"cracked"} and "'cracked' is broken" in listing.err
    assert "rcg" in names(listing.json, "methods")
    assert "'cracked' is broken" in train("--method", "cracked", status=2).err
    train()


def test_a_plugin_whose_module_is_missing_is_named_when_used(train, register):
    register("uda.methods", "hollow", MethodPlugin(summary="", build="no_such_module:Method"))
    assert "'hollow' is broken" in train("--method", "hollow", status=2).err


def test_a_strangers_dataset_trains_and_sets_its_own_defaults(train, register):
    def read(query):
        return Listing({"": (Record((p,), p.parent.name) for p in query.path.rglob("*.png"))})

    plugin = DatasetPlugin(
        summary="", build="stranger_clinic:read", defaults={"task.ordinal": True}
    )
    register("uda.datasets", "clinic", plugin, read=read)
    assert "(ordered)" in train("--method", "rcg", source="clinic:source").err


@pytest.mark.parametrize("package", [uda_methods, uda_backbones, uda_datasets])
def test_built_ins_use_only_what_a_stranger_may(package):
    files = Path(package.__file__).parent.rglob("*.py")
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    core = {module for module in modules if module.startswith("uda_cli")}
    assert core and core <= {"uda_cli.api", "uda_cli.nn"}
