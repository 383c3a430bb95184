"""What an entry point names: a description that can be read without importing torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uda_cli.section import Section
from uda_cli.settings import BackboneSettings, MethodSettings, Preset

Defaults = Mapping[str, Any]
"""Values for settings that the user left unset, by dotted name: `{"train.lr": 1e-3}`."""


@dataclass(frozen=True)
class Because:
    """A value among `Defaults`, with the reason that the run will print and save."""

    value: Any
    reason: str


def without_reasons(defaults: Defaults) -> dict[str, Any]:
    return {k: v.value if isinstance(v, Because) else v for k, v in defaults.items()}


@dataclass(frozen=True)
class Facts:
    """What is known about a job before its images are decoded."""

    source_count: int
    target_count: int
    classes: int
    image_side: int
    """The median shorter side of the source's images, in pixels."""
    ordinal: bool
    preset: Preset
    device: str
    """`cpu`, `cuda` or `mps`."""
    backbone: BackboneSettings
    told_mix: bool = False
    """Whether the user gave the target's mix of classes, or labels that imply it."""


@dataclass(frozen=True)
class Needs:
    """What a method cannot do without. The core refuses a run that lacks any of it."""

    target: bool = True
    """Target images. Without this need, training never sees one."""
    ordered_classes: bool = False
    trainable_features: bool = False
    """Something to train below the head: part of the backbone, or a neck."""
    stage_outputs: bool = False
    """Feature maps from trainable blocks of the backbone."""
    augmented_views: bool = False
    """Its own pixels through the whole encoder, which rules out a cached, frozen part."""
    batch_norm: bool = False
    target_labels: bool = False
    """Labelled target images. It is then given no others."""


def _no_defaults(facts: Facts) -> Defaults:
    return {}


@dataclass(frozen=True, kw_only=True)
class Plugin:
    summary: str
    build: str
    """`module:name` of what does the work, imported only when it is used."""
    settings: type[Section] = Section
    citation: str = ""


@dataclass(frozen=True, kw_only=True)
class MethodPlugin(Plugin):
    """`build` names a subclass of `uda_cli.nn.Method`."""

    settings: type[MethodSettings] = MethodSettings
    needs: Needs = Needs()
    defaults: Callable[[Facts], Defaults] = _no_defaults
    uses_knowledge: bool = False
    """Whether it learns from `Setup.knowledge`: `--target-mix` and `--target-labels`."""
    reconstructs: Callable[[Any], bool] = lambda settings: False
    """Whether a run with these settings has a decoder, for `export-recon`."""
    recipes: Path | None = None
    """A folder of settings files, which `--config` then takes by name."""

    def recipe_files(self) -> dict[str, Path]:
        files = sorted(self.recipes.glob("*.toml")) if self.recipes else []
        return {file.stem: file for file in files}


@dataclass(frozen=True, kw_only=True)
class BackbonePlugin(Plugin):
    """`build` names a function from a `uda_cli.nn.BackboneRequest` to a `uda_cli.nn.Backbone`."""

    settings: type[BackboneSettings] = BackboneSettings
    defaults: Callable[[Facts], Defaults] = _no_defaults


@dataclass(frozen=True, kw_only=True)
class DatasetPlugin(Plugin):
    """`build` names a function from a `Query` to a `Listing`."""

    defaults: Defaults = field(default_factory=dict)
    """Usually `images.preset`, `task.ordinal` and `task.classes`."""
    may_be_ordinal: bool = False
    """Whether `task.ordinal` depends on the files, and so comes with the listing's defaults."""
    obtain: str = ""
    """A sentence on where to get the data, shown when the path is missing."""
    needs_path: bool = True
    creates_path: Callable[[Any], bool] = lambda settings: False
    """Whether, with these settings, the plugin fills a missing path itself by downloading."""
