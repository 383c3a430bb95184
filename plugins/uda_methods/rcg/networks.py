"""The networks that each domain has to itself. None has batch norm, so rows never interact."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise

import torch
from torch import Tensor, nn

from uda_cli.nn import Encoder, Images, MapShape
from uda_methods.layers import ToPixels, resized
from uda_methods.rcg import RCGSettings
from uda_methods.rcg.gaussians import Gaussian

_SEED = MapShape(channels=96, side=4)


class DomainNetworks(nn.Module):
    """A style encoder, a decoder and a discriminator."""

    def __init__(self, encoder: Encoder, settings: RCGSettings) -> None:
        super().__init__()
        self.mirror = settings.networks == "mirror"
        side = encoder.image.side if self.mirror else min(encoder.image.side, settings.light_size)
        self.image = MapShape(encoder.image.channels, side)
        body, width = (deepcopy(encoder), encoder.width) if self.mirror else _reader(self.image)
        self.style_encoder = nn.Sequential(body, nn.Linear(width, 2 * settings.style_size))
        code = settings.content_size + settings.style_size
        self.decoder = _decoder(code, encoder.stages[::-1] if self.mirror else [], self.image)
        self.discriminator = nn.Sequential()
        if settings.adversarial:
            body, width = _reader(self.image)
            self.discriminator.extend([body, nn.Linear(width, 1), nn.Flatten(0)])

    def real(self, images: Images) -> Tensor:
        """The images at the decoder's size, in [-1, 1]."""
        return 2 * resized(images.pixels, self.image.side) - 1

    def style(self, images: Images, real: Tensor) -> Gaussian:
        inputs = images.inputs if self.mirror else real
        mean, log_variance = self.style_encoder(inputs).chunk(2, 1)
        # Style starts nearly noiseless: a decoder that meets noise first learns to ignore it.
        return Gaussian.from_outputs(mean, log_variance - 4)

    def decode(self, content: Tensor, style: Tensor) -> Tensor:
        return self.decoder(torch.cat([content, style], 1))


def _reader(image: MapShape) -> tuple[nn.Module, int]:
    """Strided convolutions down to 4 x 4 at most, flattened; and the width of the result."""
    layers, channels, side = nn.Sequential(), image.channels, image.side
    while side > _SEED.side:
        wider = min(64, 16 * 2 ** (len(layers) // 2))
        layers.extend([nn.Conv2d(channels, wider, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)])
        channels, side = wider, side // 2
    return layers.append(nn.Flatten()), channels * side**2


def _decoder(code: int, mirrored: Sequence[MapShape], image: MapShape) -> nn.Module:
    """Through the mirrored shapes, if any, and then by doubling up to half the image's side."""
    shapes = [MapShape(mirrored[0].channels, _SEED.side) if mirrored else _SEED, *mirrored]
    while 2 * shapes[-1].side < image.side:
        channels, side = shapes[-1]
        shapes.append(MapShape(max(16, channels // 2), min(2 * side, -(-image.side // 2))))
    layers = nn.Sequential(
        nn.Linear(code, shapes[0].channels * _SEED.side**2),
        nn.Unflatten(1, (shapes[0].channels, _SEED.side, _SEED.side)),
        nn.LeakyReLU(0.2),
    )
    for coarse, fine in pairwise(shapes):
        convolution = nn.Conv2d(coarse.channels, fine.channels, 3, padding=1)
        nn.init.kaiming_normal_(convolution.weight, 0.2)
        layers.extend([nn.Upsample(fine.side), convolution, nn.LeakyReLU(0.2, inplace=True)])
    return layers.append(ToPixels(shapes[-1], image))
