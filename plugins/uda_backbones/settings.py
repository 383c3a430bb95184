"""Settings that several backbones share."""

from typing import Self

from pydantic import model_validator

from uda_cli.api import BackboneSettings


class FromScratchSettings(BackboneSettings):
    @model_validator(mode="after")
    def _not_frozen(self) -> Self:
        if self.has_frozen_part:
            raise ValueError(
                f"{self.name} starts from random weights, so there is nothing to freeze. "
                "Train all of it, or choose a pretrained --backbone"
            )
        return self
