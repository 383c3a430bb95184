from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdaptationSettings


class AFNSettings(AdaptationSettings):
    weight: float = Field(0.005, ge=0, description="Of the pull towards longer feature vectors")
    entropy: float = Field(0.1, ge=0, description="Weight of the target's entropy")


PLUGIN = MethodPlugin(
    summary="Stepwise AFN: lengthens the feature vectors of both domains",
    citation="Xu et al., Larger Norm More Transferable, ICCV 2019",
    build="uda_methods.afn.method:AFN",
    settings=AFNSettings,
    needs=Needs(trainable_features=True),
)
