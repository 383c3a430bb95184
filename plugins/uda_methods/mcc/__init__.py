from pydantic import Field

from uda_cli.api import MethodPlugin
from uda_methods.settings import AdaptationSettings


class MCCSettings(AdaptationSettings):
    weight: float = Field(1, ge=0, description="Of the class confusion")
    temperature: float = Field(2.5, gt=0, description="Softens the target's predictions")


PLUGIN = MethodPlugin(
    summary="MCC: penalises each pair of classes that the target's predictions confuse",
    citation="Jin et al., Minimum Class Confusion for Versatile Domain Adaptation, ECCV 2020",
    build="uda_methods.mcc.method:MCC",
    settings=MCCSettings,
)
