from uda_backbones.settings import FromScratchSettings
from uda_cli.api import BackbonePlugin

PLUGIN = BackbonePlugin(
    summary="LeNet with dropout and no batch norm, as most papers on digits use it",
    citation="LeCun et al., Gradient-Based Learning Applied to Document Recognition, 1998",
    build="uda_backbones.lenet.network:LeNet",
    settings=FromScratchSettings,
    defaults=lambda facts: {"images.size": 28, "train.batch_size": 128, "train.steps": 2500},
)
