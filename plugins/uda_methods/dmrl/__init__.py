from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdversarialSettings


class DMRLSettings(AdversarialSettings):
    alpha: float = Field(
        0.2, gt=0, description="Images are mixed by a draw from Beta(alpha, alpha)"
    )
    weight: float = Field(1, ge=0, description="Of each of the three mixup terms")


PLUGIN = MethodPlugin(
    summary="DMRL: DANN with mixup, for the classes and for the domains",
    citation="Wu et al., Dual Mixup Regularized Learning for Adversarial Domain Adaptation, "
    "ECCV 2020",
    build="uda_methods.dmrl.method:DMRL",
    settings=DMRLSettings,
    needs=Needs(augmented_views=True),
)
