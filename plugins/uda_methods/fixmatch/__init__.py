from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdaptationSettings


class FixMatchSettings(AdaptationSettings):
    weight: float = Field(1, ge=0, description="Of the loss on pseudo-labels")
    threshold: float = Field(0.9, ge=0, le=1, description="Least confidence of a pseudo-label")
    cutout: float = Field(0.3, ge=0, le=1, description="Side of the hidden square, as a share")


PLUGIN = MethodPlugin(
    summary="FixMatch: sure predictions on plain images teach their distorted copies",
    citation="Sohn et al., FixMatch, NeurIPS 2020",
    build="uda_methods.fixmatch.method:FixMatch",
    settings=FixMatchSettings,
    needs=Needs(augmented_views=True),
    uses_knowledge=True,
)
