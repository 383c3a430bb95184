from pydantic import Field

from uda_backbones.settings import FromScratchSettings
from uda_cli.api import BackbonePlugin, Defaults, Facts


class DigitNetSettings(FromScratchSettings):
    width: int = Field(32, ge=4, le=512, description="Channels of the first stage; each doubles it")
    standardise: bool = Field(False, description="Give each image a mean of 0 and a spread of 1")


def _defaults(facts: Facts) -> Defaults:
    plain = {"images.size": min(64, max(28, facts.image_side)), "train.batch_size": 64}
    if facts.preset != "digits":
        return plain | {"train.steps": 1500, "train.lr": 2e-3}
    # Half the width does as well on digits, and leaves time for more steps.
    return plain | {
        "images.size": 28,
        "backbone.width": 16,
        "backbone.standardise": True,  # A digit's brightness never tells its class.
        "train.steps": 2500,
        "train.lr": 0.01,
        "train.weight_decay": 0.1,
    }


PLUGIN = BackbonePlugin(
    summary="A small convolutional network for tiny images, trained from scratch",
    build="uda_backbones.digit_net.network:DigitNet",
    settings=DigitNetSettings,
    defaults=_defaults,
)
