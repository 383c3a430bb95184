"""Settings that several methods share. Like the descriptions, this needs no torch."""

from typing import Annotated, Literal

from pydantic import Field

from uda_cli.api import MethodSettings

BatchNorm = Annotated[
    Literal["joint", "per-domain"],
    Field(description="Normalise the domains as one batch, or each by its own statistics"),
]


SourceShare = Annotated[
    float, Field(gt=0, lt=1, description="Share of the steps that train on the source alone")
]
Smoothing = Annotated[
    float, Field(ge=0, description="Weight of CRST's regulariser on pseudo-labelled images")
]
Rounds = Annotated[int, Field(ge=1, le=1000, description="Times that the target is labelled anew")]
Hidden = Annotated[int, Field(ge=1, le=16384, description="Width of the adversary's layers")]
Reversal = Annotated[float, Field(ge=0, description="Final strength of the reversed gradient")]
LightSize = Annotated[int, Field(ge=8, description="The side at which light networks work")]


class ClassifierSettings(MethodSettings):
    loss: Literal["cross-entropy", "wasserstein", "squared-emd", "soft-labels"] = Field(
        "cross-entropy", description="The classification loss; the others need ordered classes"
    )

    def needs_order(self) -> str | None:
        return None if self.loss == "cross-entropy" else f"method.loss={self.loss}"


class AdaptationSettings(ClassifierSettings):
    batch_norm: BatchNorm = "joint"


class AdversarialSettings(AdaptationSettings):
    reversal: Reversal = 1
    hidden: Hidden = 256


class TwoStageSettings(ClassifierSettings):
    source_share: SourceShare = 0.4


class SelfTrainingSettings(TwoStageSettings, AdaptationSettings):
    batch_norm: BatchNorm = "per-domain"
    rounds: Rounds = 4
    first_portion: float = Field(
        0.2, gt=0, le=1, description="Share of each predicted class kept in the first round"
    )
    last_portion: float = Field(0.5, gt=0, le=1, description="The same in the last round")
    smoothing: Smoothing = 0.1
