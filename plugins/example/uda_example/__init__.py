"""The descriptions that the entry points name. They must not import torch."""

from pydantic import Field

from uda_cli.api import BackbonePlugin, DatasetPlugin, MethodPlugin, MethodSettings


class EntropySettings(MethodSettings):
    weight: float = Field(0.1, ge=0, description="Of the target's entropy, at the end of the run")


METHOD = MethodPlugin(
    summary="Makes the model surer of its answers on the target",
    citation="Grandvalet and Bengio, Semi-supervised Learning by Entropy Minimization, 2004",
    build="uda_example.method:Entropy",
    settings=EntropySettings,
)

BACKBONE = BackbonePlugin(
    summary="Three convolutions and a mean",
    build="uda_example.backbone:PlainNet",
    defaults=lambda facts: {"images.size": 32},
)

DATASET = DatasetPlugin(
    summary="One folder of files named CLASS_anything.png",
    build="uda_example.dataset:read",
)
