from pydantic import Field

from uda_cli.api import MethodPlugin
from uda_methods.settings import AdaptationSettings


class CORALSettings(AdaptationSettings):
    weight: float = Field(5, ge=0, description="Of the distance between the covariances")
    ramp: float = Field(0.3, ge=0, le=1, description="Share of the run over which that rises")


PLUGIN = MethodPlugin(
    summary="Deep CORAL: matches the covariances of the two domains' logits",
    citation="Sun and Saenko, Deep CORAL: Correlation Alignment for Deep Domain Adaptation, 2016",
    build="uda_methods.coral.method:CORAL",
    settings=CORALSettings,
)
