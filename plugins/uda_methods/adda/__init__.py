from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import Hidden, SourceShare, TwoStageSettings


class ADDASettings(TwoStageSettings):
    source_share: SourceShare = 0.3
    weight: float = Field(0.1, ge=0, description="Of the target encoder's loss")
    rate: float = Field(0.2, gt=0, description="The second stage's learning rate over the first's")
    hidden: Hidden = 256


PLUGIN = MethodPlugin(
    summary="ADDA: trains a source model, then a target encoder to imitate its features",
    citation="Tzeng et al., Adversarial Discriminative Domain Adaptation, CVPR 2017",
    build="uda_methods.adda.method:ADDA",
    settings=ADDASettings,
    needs=Needs(trainable_features=True),
)
