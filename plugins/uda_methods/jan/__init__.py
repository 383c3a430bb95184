from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdaptationSettings


class JANSettings(AdaptationSettings):
    weight: float = Field(1, ge=0, description="Of the joint MMD, whose five kernels are summed")


PLUGIN = MethodPlugin(
    summary="JAN: matches the joint distribution of features and predictions",
    citation="Long et al., Deep Transfer Learning with Joint Adaptation Networks, ICML 2017",
    build="uda_methods.jan.method:JAN",
    settings=JANSettings,
    needs=Needs(trainable_features=True),
)
