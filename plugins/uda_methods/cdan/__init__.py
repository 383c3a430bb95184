from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdversarialSettings


class CDANSettings(AdversarialSettings):
    entropy: bool = Field(True, description="CDAN+E: sure images count for more")


PLUGIN = MethodPlugin(
    summary="CDAN: DANN whose adversary also sees the predicted class",
    citation="Long et al., Conditional Adversarial Domain Adaptation, NeurIPS 2018",
    build="uda_methods.cdan.method:CDAN",
    settings=CDANSettings,
    needs=Needs(trainable_features=True),
)
