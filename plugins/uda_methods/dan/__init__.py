from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdaptationSettings


class DANSettings(AdaptationSettings):
    weight: float = Field(1, ge=0, description="Of the MMD, whose five kernels are summed")


PLUGIN = MethodPlugin(
    summary="DAN: draws the domains' features together by their maximum mean discrepancy",
    citation="Long et al., Learning Transferable Features with Deep Adaptation Networks, ICML 2015",
    build="uda_methods.dan.method:DAN",
    settings=DANSettings,
    needs=Needs(trainable_features=True),
)
