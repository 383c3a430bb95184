from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdversarialSettings, LightSize, SelfTrainingSettings


class DGNetSettings(SelfTrainingSettings, AdversarialSettings):
    structure_size: int = Field(32, ge=1, le=4096, description="Dimensions of the structure code")
    generation: float = Field(
        0.1, ge=0, description="Scales all the terms on generated images, whose ratios are fixed"
    )
    light_size: LightSize = 64


PLUGIN = MethodPlugin(
    summary="DG-Net++: self-training, while class and structure codes are swapped across domains",
    citation="Zou et al., Joint Disentangling and Adaptation for Cross-Domain Person "
    "Re-Identification, ECCV 2020",
    build="uda_methods.dgnet.method:DGNet",
    settings=DGNetSettings,
    needs=Needs(augmented_views=True),
    reconstructs=lambda settings: True,
    uses_knowledge=True,
)
