from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdaptationSettings, BatchNorm


class MCDSettings(AdaptationSettings):
    weight: float = Field(1, ge=0, description="Of the disagreement; by default half the classes")
    repeat: int = Field(4, ge=1, le=100, description="Steps of the encoder on each batch")
    batch_norm: BatchNorm = "per-domain"


PLUGIN = MethodPlugin(
    summary="MCD: moves target features to where two opposed classifiers agree",
    citation="Saito et al., Maximum Classifier Discrepancy for Unsupervised Domain Adaptation, "
    "CVPR 2018",
    build="uda_methods.mcd.method:MCD",
    settings=MCDSettings,
    needs=Needs(trainable_features=True),
    # The disagreement is a mean over the classes, so it shrinks as they grow in number.
    defaults=lambda facts: {"method.weight": facts.classes / 2},
)
