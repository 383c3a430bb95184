from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import ClassifierSettings, LightSize


class DRCNSettings(ClassifierSettings):
    noise: float = Field(0.5, ge=0, lt=1, description="Share of the target's pixels set to zero")
    weight: float = Field(1, ge=0, description="Of the reconstruction's squared error")
    light_size: LightSize = 64


PLUGIN = MethodPlugin(
    summary="DRCN: one encoder classifies the source and denoises the target",
    citation="Ghifary et al., Deep Reconstruction-Classification Networks for Unsupervised Domain "
    "Adaptation, ECCV 2016",
    build="uda_methods.drcn.method:DRCN",
    settings=DRCNSettings,
    needs=Needs(augmented_views=True),
    reconstructs=lambda settings: True,
)
