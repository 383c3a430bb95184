"""Settings that several methods share. Like the descriptions, this needs no torch."""

from typing import Annotated, Literal

from pydantic import Field

from uda_cli.api import MethodSettings

BatchNorm = Annotated[
    Literal["joint", "per-domain"],
    Field(description="Normalise the domains as one batch, or each by its own statistics"),
]


class ClassifierSettings(MethodSettings):
    loss: Literal["cross-entropy", "wasserstein"] = Field(
        "cross-entropy", description="The classification loss; wasserstein needs ordered classes"
    )

    def needs_order(self) -> str | None:
        return "method.loss=wasserstein" if self.loss == "wasserstein" else None


class SelfTrainingSettings(ClassifierSettings):
    source_share: float = Field(
        0.4, gt=0, lt=1, description="Share of the steps before the first pseudo-labels"
    )
    rounds: int = Field(4, ge=1, le=1000, description="Times that the target is labelled anew")
    first_portion: float = Field(
        0.2, gt=0, le=1, description="Share of each predicted class kept in the first round"
    )
    last_portion: float = Field(0.5, gt=0, le=1, description="The same in the last round")
    smoothing: float = Field(
        0.1, ge=0, description="Weight of CRST's regulariser on pseudo-labelled images"
    )
