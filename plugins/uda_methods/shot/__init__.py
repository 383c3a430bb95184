from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import Rounds, TwoStageSettings


class SHOTSettings(TwoStageSettings):
    rounds: Rounds = 4
    weight: float = Field(0.3, ge=0, description="Of the loss on pseudo-labels")


PLUGIN = MethodPlugin(
    summary="SHOT: fixes a source model's head, and fits its encoder to the target alone",
    citation="Liang et al., Do We Really Need to Access the Source Data?, ICML 2020",
    build="uda_methods.shot.method:SHOT",
    settings=SHOTSettings,
    needs=Needs(trainable_features=True),
    uses_knowledge=True,
)
