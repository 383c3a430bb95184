"""Turns choices into checked settings, or into a message. It reads no image and needs no torch."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from uda_cli import defaults
from uda_cli.data.spec import parse_spec
from uda_cli.errors import InputError, suggestion
from uda_cli.registry import BACKBONES, DATASETS, METHODS, backbone_plugin_name
from uda_cli.section import Section
from uda_cli.settings import (
    INPUTS,
    AugmentSettings,
    BackboneSettings,
    ImageSettings,
    InputSettings,
    ReportSettings,
    Settings,
    TaskSettings,
    TrainSettings,
)

S = TypeVar("S", bound=Section)

CORE_SECTIONS: dict[str, type[Section]] = {
    "source": InputSettings,
    "target": InputSettings,
    "target_labels": InputSettings,
    "task": TaskSettings,
    "images": ImageSettings,
    "augment": AugmentSettings,
    "train": TrainSettings,
    "report": ReportSettings,
}


def validate(choices: Mapping[str, Any]) -> Settings:
    """Check everything. What was not chosen takes a plain default, not yet one from the facts."""
    tables = into_tables(choices, [*CORE_SECTIONS, "backbone", "method"])
    method = {"name": defaults.METHOD} | tables["method"]
    backbone = tables["backbone"]
    if backbone.get("name", defaults.AUTOMATIC) == defaults.AUTOMATIC:
        backbone.pop("name", None)
        backbone["name"] = default_backbone(backbone, defaults.BACKBONE)
    return Settings(
        source=validate_input("source", tables["source"]),
        target=validate_input("target", tables["target"]),
        target_labels=validate_input("target_labels", tables["target_labels"]),
        task=validate_table(TaskSettings, "task", tables["task"]),
        images=validate_table(ImageSettings, "images", tables["images"]),
        augment=validate_table(AugmentSettings, "augment", tables["augment"]),
        backbone=validate_backbone(backbone),
        method=validate_table(METHODS.get(str(method["name"])).settings, "method", method),
        train=validate_table(TrainSettings, "train", tables["train"]),
        report=validate_table(ReportSettings, "report", tables["report"]),
    )


def into_tables(choices: Mapping[str, Any], sections: list[str]) -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {section: {} for section in sections}
    for name, value in choices.items():
        section, _, key = name.partition(".")
        if section in tables and not key:
            main = "name" if section in ("method", "backbone") else "KEY"
            main = "spec" if section in (*INPUTS, "data", "labels") else main
            raise InputError(f"'{section}' is a section, not a setting. Write {section}.{main}.")
        if section not in tables:
            hint = _home_of(key or section, sections) or suggestion(section, sections)
            raise InputError(f"There is no setting '{name}': '{section}' is not a section. {hint}")
        tables[section][key] = value
    return tables


def default_backbone(keys: Collection[str], suited: str) -> str:
    """The one that suits the job, unless only the other kind has the settings that were chosen."""
    tiny = defaults.TINY_IMAGE_BACKBONE
    other = defaults.BACKBONE if suited == tiny else tiny

    def takes_keys(name: str) -> bool:
        return set(keys) <= set(BACKBONES.get(backbone_plugin_name(name)).settings.model_fields)

    return other if not takes_keys(suited) and takes_keys(other) else suited


def validate_backbone(table: Mapping[str, Any]) -> BackboneSettings:
    plugin = BACKBONES.get(backbone_plugin_name(str(table["name"])))
    return validate_table(plugin.settings, "backbone", table)


def validate_input(section: str, table: Mapping[str, Any]) -> InputSettings:
    """Check the core's keys, then the rest against the plugins that the SPECs name."""
    settings = validate_table(InputSettings, section, table)
    specs = [parse_spec(text) for text in settings.spec]
    models = [DATASETS.get(spec.plugin).settings for spec in specs]
    known = [*InputSettings.model_fields, *(key for model in models for key in model.model_fields)]
    _refuse_unknown(section, table, known)
    for model in models:
        plugin_settings(model, settings, section)
    return settings


def plugin_settings(model: type[S], settings: InputSettings, section: str = "data") -> S:
    """The keys of an input that belong to one dataset plugin."""
    extra = settings.model_extra or {}
    return validate_table(model, section, {k: extra[k] for k in model.model_fields if k in extra})


def validate_table(model: type[S], section: str, table: Mapping[str, Any]) -> S:
    if model is not InputSettings:
        _refuse_unknown(section, table, model.model_fields)
    try:
        return model.model_validate(dict(table))
    except ValidationError as error:
        raise InputError(" ".join(_explain(section, fault) for fault in error.errors())) from error


def _refuse_unknown(section: str, table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            others = (
                set() if section in ("data", "labels") else {*CORE_SECTIONS, "backbone"} - {section}
            )
            elsewhere = _home_of(key, others)
            hint = elsewhere or suggestion(key, known)
            raise InputError(f"There is no setting '{section}.{key}'. {hint}")


def _home_of(key: str, sections: Collection[str]) -> str | None:
    """Point to the section where a misplaced key belongs."""
    for section, model in (CORE_SECTIONS | {"backbone": BackboneSettings}).items():
        if key in model.model_fields and key != "name" and section in sections:
            return f"Did you mean '{section}.{key}'?"
    return None


def _explain(section: str, fault: Any) -> str:
    message = fault["msg"].removeprefix("Value error, ")
    if not fault["loc"]:
        return f"In the {section} settings, {message}."
    name = f"{section}.{fault['loc'][0]}"
    if fault["type"] == "missing":
        return f"{name} must be set."
    if fault["type"] == "literal_error":
        options = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{name} cannot be {fault['input']!r}. {suggestion(str(fault['input']), options)}"
    return f"{name} cannot be {fault['input']!r}: {message.replace('Input', 'it', 1)}."
