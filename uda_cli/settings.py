"""The core's settings: one class per table of the settings file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from uda_cli.mix import Mix
from uda_cli.section import Names, Section, Text

Preset = Literal["none", "digits", "photographs", "fundus", "faces"]
Favour = Literal["accuracy", "qwk", "mae"]


class InputSettings(Section):
    """Where images come from. Any other key belongs to the dataset plugin that reads them."""

    model_config = ConfigDict(extra="allow")

    spec: Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = Field(
        [], description="One or more SPECs, pooled"
    )
    skip_unreadable: bool = Field(False, description="Leave out missing and unreadable images")


class DroppedLabels(Section):
    """The part of the task that scoring may add to."""

    drop_labels: Names = Field([], description="Labels whose images are left out")


class TaskSettings(DroppedLabels):
    classes: Names = Field([], description="Class names in order; by default the source's labels")
    ordinal: bool = Field(False, description="The classes are ordered grades")
    favour: Favour = Field(
        "accuracy", description="What the decision rule serves; qwk by default for ordered classes"
    )
    views: Names = Field([], description="The views of a multi-view subject, in order")

    @property
    def view_count(self) -> int:
        return len(self.views) or 1

    def dropping(self, labels: Sequence[str]) -> Self:
        return self.model_copy(update={"drop_labels": [*self.drop_labels, *labels]})


class ImageSettings(Section):
    """Preprocessing, which travels with the model."""

    preset: Preset = Field("none", description="Defaults for this table and for augment")
    size: int = Field(224, ge=8, le=2048, description="Side of the network's square input")
    margin: float = Field(0, ge=0, le=1, description="Share added to that side, then cropped off")
    grey: bool = Field(False, description="One channel instead of three")
    field_of_view: bool = Field(False, description="Crop to a fundus photograph's disc")
    graham: bool = Field(False, description="Subtract the local mean colour (Graham, 2015)")
    ink: bool = Field(False, description="Turn a written character into light strokes on dark")

    @property
    def stored_size(self) -> int:
        return self.size + 2 * round(self.size * self.margin / 2)

    @property
    def centre(self) -> slice:
        """The rows, or columns, of a stored image that lie inside the margin."""
        edge = (self.stored_size - self.size) // 2
        return slice(edge, edge + self.size)

    @property
    def background(self) -> str:
        """What shows through a transparent image."""
        return "black" if self.field_of_view else "white"

    @property
    def channels(self) -> int:
        return 1 if self.grey else 3

    @property
    def before_export(self) -> Self:
        """What an exported model leaves to its caller: all but `ink`, unless `graham` follows."""
        return self.model_copy(update={"ink": self.ink and self.graham})


class AugmentSettings(Section):
    """Each value is the largest change; each image draws its own."""

    flip: bool = Field(False, description="Mirror half of the images")
    rotate: float = Field(0, ge=0, le=180, description="Degrees either way")
    zoom: float = Field(0, ge=0, le=1, description="Scale by up to 1 + this, in or out")
    stretch: float = Field(0, ge=0, le=1, description="Change of aspect ratio")
    shear: float = Field(0, ge=0, le=1, description="Slant")
    shift: float = Field(0, ge=0, le=0.5, description="Share of the side, beyond the margin")
    warp: float = Field(0, ge=0, le=0.5, description="Smooth local bending, as a share of the side")
    border: Literal["zeros", "border", "reflection"] = Field(
        "border", description="What fills the space that a move uncovers"
    )
    brightness: float = Field(0, ge=0, le=1, description="Gain of all channels")
    contrast: float = Field(0, ge=0, le=1, description="Gain about the image's mean")
    saturation: float = Field(0, ge=0, le=1, description="Gain about each pixel's grey")
    tint: float = Field(0, ge=0, le=1, description="Gain of each channel on its own")
    blur: float = Field(0, ge=0, le=1, description="Blend towards a blurred or sharpened copy")
    invert: float = Field(0, ge=0, le=1, description="Share of the images turned to negatives")


class TrainSettings(Section):
    steps: int = Field(1000, ge=1, description="Batches to train on")
    batch_size: int = Field(
        32, ge=2, le=65536, description="Images of each domain in a batch, over all processes"
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Decides every random draw")
    device: str = Field("auto", description="auto, cpu, mps, cuda or cuda:N")
    precision: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        "auto", description="auto is bfloat16 where the hardware has it; float16 scales the loss"
    )
    fast: bool = Field(
        False, description="On CUDA, turn on the next three where they pay, and float16 if need be"
    )
    preload: bool = Field(False, description="Keep the images on the device, or read them ahead")
    graphs: bool = Field(False, description="Replay each step as one CUDA graph; implies preload")
    compile: bool = Field(False, description="Compile the encoder, which takes about a minute")
    optimiser: Literal["adamw", "sgd"] = Field("adamw", description="sgd has momentum 0.9")
    lr: float = Field(1e-3, gt=0, description="Learning rate of new layers")
    backbone_lr_scale: float = Field(1, gt=0, description="The backbone's rate over lr")
    weight_decay: float = Field(0.01, ge=0, description="On weights, not biases or norms")
    schedule: Literal["cosine", "constant", "inverse", "step"] = Field(
        "cosine", description="inverse is (1 + 0.0003 step)^-0.75; step is a tenth at each third"
    )
    warmup: float = Field(0.03, ge=0, le=1, description="Share of the steps over which lr rises")
    average: float = Field(
        0.1, ge=0, le=1, description="Horizon of the weight average, as a share of the steps"
    )
    balance: float = Field(
        0, ge=0, le=1, description="0 samples source classes as they come, 1 all equally often"
    )
    holdout: float = Field(0.05, ge=0, le=0.5, description="Share of the source kept for scoring")
    target_mix: Mix = Field([], description="The target's count or share of each class, if known")
    checkpoint_seconds: float = Field(120, ge=0, description="Time between checkpoints")

    @property
    def preloads(self) -> bool:
        return self.preload or self.graphs

    @model_validator(mode="after")
    def _known_device(self) -> Self:
        kind, colon, index = self.device.partition(":")
        if self.device not in ("auto", "cpu", "mps", "cuda") and not (
            kind == "cuda" and colon and index.isdecimal()
        ):
            raise ValueError(f"the device '{self.device}' is not auto, cpu, mps, cuda or cuda:N")
        return self


class ReportSettings(Section):
    figures: bool = Field(True, description="Draw the report's charts, which takes a few seconds")
    images: bool = Field(False, description="Show reconstructions, which are patients' images")
    tensorboard: bool = Field(False, description="Also log the losses under RUN/tensorboard")


class BackboneSettings(Section):
    """What every backbone has. A plugin subclasses this to add its own."""

    training_only: ClassVar[tuple[str, ...]] = ("frozen", "tune_blocks", "neck", "checkpointing")
    """The settings that cannot change what a frozen block computes."""

    name: Text = Field(description="A backbone plugin, or any timm model")
    frozen: bool = Field(False, description="Train none of the backbone; cache its output")
    tune_blocks: int = Field(0, ge=0, description="Freeze and cache all but this many last blocks")
    neck: int = Field(0, ge=0, le=16384, description="Width of a new layer on top; 0 for none")
    checkpointing: bool = Field(False, description="Save memory by computing each block twice")

    @property
    def starts_trained(self) -> bool:
        """Whether training begins from weights that were learned elsewhere."""
        return False

    @property
    def has_frozen_part(self) -> bool:
        return self.frozen or self.tune_blocks > 0

    @property
    def wholly_frozen(self) -> bool:
        return self.frozen and not self.tune_blocks


class MethodSettings(Section):
    """What every method has. A plugin subclasses this to add its own."""

    name: Text = Field(description="A method plugin")

    def needs_order(self) -> str | None:
        """The chosen setting, if any, that makes sense only for ordered classes."""
        return None


INPUTS = ("source", "target", "target_labels")
"""The sections that name images."""


@dataclass(frozen=True)
class Settings:
    source: InputSettings
    target: InputSettings
    target_labels: InputSettings
    task: TaskSettings
    images: ImageSettings
    augment: AugmentSettings
    backbone: BackboneSettings
    method: MethodSettings
    train: TrainSettings
    report: ReportSettings

    def tables(self) -> dict[str, dict[str, Any]]:
        """The settings as TOML holds them."""
        return {name: table.model_dump(exclude_none=True) for name, table in vars(self).items()}
