from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from uda_cli.api import CommaSeparated, Defaults, Facts, MethodPlugin, Needs
from uda_methods.settings import BatchNorm, ClassifierSettings


class DLaReCSettings(ClassifierSettings):
    discrepancy: Literal["coral", "mmd", "none"] = Field(
        "mmd", description="The distance between the domains"
    )
    discrepancy_weight: float = Field(1, ge=0, description="The paper's lambda")
    layers: Annotated[list[Literal["features", "logits"]], CommaSeparated] = Field(
        ["features", "logits"],
        min_length=1,
        description="Where it is measured: features, logits or both",
    )
    ramp: float = Field(0.3, ge=0, le=1, description="Share of the run over which lambda rises")
    batch_norm: BatchNorm = "joint"
    reconstruction: Literal["pixels", "stem", "none"] = Field(
        "pixels", description="What the decoder rebuilds"
    )
    ladder: bool = Field(True, description="Shortcuts from each encoder stage to the decoder")
    perceptual_weight: float = Field(0.1, ge=0, description="The paper's gamma")
    dropout: float = Field(0, ge=0, lt=1, description="After the decoder's first two stages")


def _defaults(facts: Facts) -> Defaults:
    """As in the paper, a pretrained network rebuilds its stem's output and not the pixels."""
    if facts.backbone.starts_trained or facts.backbone.has_frozen_part:
        return {"method.reconstruction": "stem", "method.dropout": 0.1}
    return {}


PLUGIN = MethodPlugin(
    summary="DLaReC: aligns the domains while a ladder decoder reconstructs the target",
    citation="Deng et al., Deep Ladder Reconstruction-Classification Network for Unsupervised "
    "Domain Adaptation, 2021",
    build="uda_methods.dlarec.method:DLaReC",
    settings=DLaReCSettings,
    needs=Needs(stage_outputs=True),
    defaults=_defaults,
    recipes=Path(__file__).with_name("recipes"),
    reconstructs=lambda settings: settings.reconstruction != "none",
)
