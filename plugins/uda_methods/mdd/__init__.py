from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdversarialSettings, Reversal


class MDDSettings(AdversarialSettings):
    margin: float = Field(4, gt=0, description="The paper's gamma: the source's weight")
    reversal: Reversal = 0.1


PLUGIN = MethodPlugin(
    summary="MDD: an adversary agrees with the classifier on the source, and not on the target",
    citation="Zhang et al., Bridging Theory and Algorithm for Domain Adaptation, ICML 2019",
    build="uda_methods.mdd.method:MDD",
    settings=MDDSettings,
    needs=Needs(trainable_features=True),
)
