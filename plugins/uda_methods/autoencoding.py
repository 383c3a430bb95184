"""Light networks that read and draw small images in [-1, 1]. None has batch norm."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from torch import Tensor, nn

from uda_cli.nn import Encoder, Grid, Images, MapShape
from uda_methods.layers import ToPixels, resized

_SEED = MapShape(channels=96, side=4)


def light_shape(encoder: Encoder, side: int) -> MapShape:
    return MapShape(encoder.image.channels, min(encoder.image.side, side))


def at_size(images: Images, shape: MapShape) -> Tensor:
    return 2 * resized(images.pixels, shape.side) - 1


def side_by_side(
    domains: Mapping[str, Images], rebuild: Callable[[str, Images], Tensor]
) -> dict[str, Grid]:
    """One picture, with each domain's images above what `rebuild` draws for them."""
    grid: Grid = {}
    for name, images in domains.items():
        grid |= {name: images.pixels, f"{name}, reconstructed": (rebuild(name, images) + 1) / 2}
    return {"reconstructions": grid}


def reader(image: MapShape, outputs: int) -> nn.Sequential:
    body, width = convolutions(image)
    return nn.Sequential(body, nn.Linear(width, outputs))


def convolutions(image: MapShape) -> tuple[nn.Module, int]:
    """Strided convolutions down to 4 x 4 at most, flattened; and the width of the result."""
    layers, channels, side = nn.Sequential(), image.channels, image.side
    while side > _SEED.side:
        wider = min(64, 16 * 2 ** (len(layers) // 2))
        layers.extend([nn.Conv2d(channels, wider, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)])
        channels, side = wider, side // 2
    return layers.append(nn.Flatten()), channels * side**2


def decoder(code: int, image: MapShape, mirrored: Sequence[MapShape] = ()) -> nn.Module:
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
