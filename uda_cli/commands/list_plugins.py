import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uda_cli import console
from uda_cli.commands import options
from uda_cli.errors import InputError, suggestion

if TYPE_CHECKING:
    from uda_cli.registry import Registry


def list_plugins(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Show this one's settings and citation.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the methods, backbones and datasets."""
    from uda_cli.registry import BACKBONES, DATASETS, METHODS

    registries: dict[str, Registry[Any]] = {
        "methods": METHODS,
        "backbones": BACKBONES,
        "datasets": DATASETS,
    }
    known = [each for registry in registries.values() for each in registry.names()]
    if name is not None and name not in known:
        raise InputError(f"There is no plugin '{name}'. {suggestion(name, known)}")
    document: dict[str, list[dict[str, Any]]] = {kind: [] for kind in [*registries, "broken"]}
    for kind, registry in registries.items():
        for each in registry.names():
            try:
                if name in (None, each):
                    document[kind].append(_describe(each, registry.get(each)))
            except InputError as error:
                if name:
                    raise
                document["broken"].append({"name": each, "kind": kind, "error": str(error)})
                console.warn(str(error))
    if as_json:
        console.show_json(document)
        return
    for kind in registries:
        if name:
            for plugin in document[kind]:
                _show_one(kind, plugin)
        else:
            rows = [(plugin["name"], _summary(plugin)) for plugin in document[kind]]
            console.show_table(kind.capitalize(), ["name", "summary"], rows)


def _describe(name: str, plugin: Any) -> dict[str, Any]:
    from uda_cli.plugins import DatasetPlugin, MethodPlugin, without_reasons
    from uda_cli.section import describe_settings

    settings = [row for row in describe_settings(plugin.settings) if row["name"] != "name"]
    description = {
        "name": name,
        "summary": plugin.summary,
        "citation": plugin.citation,
        "settings": settings,
    }
    if isinstance(plugin, MethodPlugin):
        description["needs"] = [need for need, wanted in vars(plugin.needs).items() if wanted]
        description["reconstructs"] = plugin.reconstructs(
            plugin.settings.model_construct(name=name)
        )
        description["recipes"] = list(plugin.recipe_files())
    if isinstance(plugin, DatasetPlugin):
        description |= {"defaults": without_reasons(plugin.defaults), "obtain": plugin.obtain}
    return description


def _summary(plugin: dict[str, Any]) -> str:
    return str(plugin["summary"]) + (" (has a decoder)" if plugin.get("reconstructs") else "")


def _show_one(kind: str, plugin: dict[str, Any]) -> None:
    console.show(f"{plugin['name']}: {_summary(plugin)}", "bold")
    facts = {
        "Citation": plugin["citation"],
        "Needs": ", ".join(plugin.get("needs", [])).replace("_", " "),
        "Sets": ", ".join(f"{k} = {v}" for k, v in plugin.get("defaults", {}).items()),
        "Recipes for --config": ", ".join(plugin.get("recipes", [])),
        "Data": plugin.get("obtain"),
    }
    for label, value in facts.items():
        if value:
            console.show(f"{label}: {value}")
    section = {"methods": "method", "backbones": "backbone"}.get(kind, "source|target|data")
    if plugin["settings"]:
        console.show_table(
            f"Settings (--set {section}.KEY=VALUE); train may fit unset ones to the data",
            ["key", "default", "meaning"],
            (
                (row["name"], json.dumps(row["default"]), row["description"])
                for row in plugin["settings"]
            ),
        )
