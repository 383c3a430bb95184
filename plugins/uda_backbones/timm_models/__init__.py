import os
import re
from pathlib import Path

from pydantic import Field, field_validator

from uda_cli.api import BackbonePlugin, BackboneSettings, Defaults, Facts, Text

# Networks with batch norm tolerate a learning rate that would wreck the others.
_BATCH_NORM_FAMILIES = re.compile(r"resne[xs]?t|regnet|efficientnet|mobilenet|densenet|_bn")


class TimmSettings(BackboneSettings):
    training_only = (*BackboneSettings.training_only, "patch_drop")

    pretrained: bool = Field(True, description="Start from the model's published weights")
    weights: Text = Field("", description="A local file to start from instead; needs no internet")
    patch_drop: float = Field(
        0, ge=0, lt=1, description="Share of a ViT's patches hidden from the blocks that train"
    )

    @field_validator("weights")
    @classmethod
    def _absolute(cls, weights: str) -> str:
        expanded = os.path.expanduser(weights)  # noqa: PTH111 (Path's raises on an unknown user)
        return str(Path(expanded).absolute()) if weights else ""

    @property
    def starts_trained(self) -> bool:
        return self.pretrained or bool(self.weights)


def _defaults(facts: Facts) -> Defaults:
    backbone = facts.backbone
    if not backbone.starts_trained:
        scale = 1.0
    elif _BATCH_NORM_FAMILIES.search(backbone.name):
        # ImageNet's features serve photographs as they are, and other images only after change.
        scale = {"photographs": 0.07, "none": 0.2}.get(facts.preset, 1.0)
    else:
        scale = 0.1 if backbone.tune_blocks else 0.02
    on_cpu = facts.device == "cpu"
    return {
        "images.size": min(224, max(64, -(-facts.image_side // 32) * 32)),
        "train.lr": 1.5e-3,
        "train.backbone_lr_scale": scale,
        "train.batch_size": 16 if on_cpu and not backbone.wholly_frozen else 32,
        "train.steps": 600 if on_cpu else 2000,
    }


PLUGIN = BackbonePlugin(
    summary="Any timm model by its own name, such as resnet50, vgg16 or vit_small_patch14_dinov2",
    citation="Wightman, PyTorch Image Models, 2019",
    build="uda_backbones.timm_models.network:TimmBackbone",
    settings=TimmSettings,
    defaults=_defaults,
)
