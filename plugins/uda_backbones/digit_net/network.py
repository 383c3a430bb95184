from torch import Tensor, nn
from torch.nn import functional as F

from uda_backbones.digit_net import DigitNetSettings
from uda_cli.nn import Backbone, BackboneRequest, full_precision

_FEATURES = 256


class DigitNet(Backbone):
    """Three stages that each halve the resolution, then one hidden layer."""

    def __init__(self, request: BackboneRequest[DigitNetSettings]) -> None:
        super().__init__()
        self.standardise = request.settings.standardise
        width, side = request.settings.width, -(-request.size // 8)
        shrink = -(-side // 4)  # At most 4 x 4 cells reach the hidden layer.
        pool = nn.Sequential(
            nn.AvgPool2d(shrink, ceil_mode=True) if shrink > 1 else nn.Identity(),
            nn.Flatten(),
            nn.Linear(4 * width * (-(-side // shrink)) ** 2, _FEATURES, bias=False),
            nn.BatchNorm1d(_FEATURES),
            nn.ReLU(),
        )
        self.layers = nn.Sequential(
            _convolution(request.channels, width, kernel=5, stride=2),
            nn.Sequential(
                _convolution(width, 2 * width, stride=2), _convolution(2 * width, 2 * width)
            ),
            nn.Sequential(
                _convolution(2 * width, 4 * width, stride=2), _convolution(4 * width, 4 * width)
            ),
            pool,
        )
        self.blocks = tuple(self.layers)

    @full_precision
    def normalise(self, pixels: Tensor) -> Tensor:
        if not self.standardise:
            return pixels
        # The floor on the variance keeps a nearly blank image from becoming pure noise.
        return F.group_norm(pixels, 1, eps=1e-3)


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
