"""Layers and gradient tools that several methods share."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from uda_cli.nn import Batch, MapShape


class ToPixels(nn.Module):
    """From a feature map to a larger image, convolving at the cheaper, lower resolution."""

    def __init__(self, features: MapShape, image: MapShape) -> None:
        super().__init__()
        self.side, self.factor = image.side, max(1, round(image.side / features.side))
        self.convolution = nn.Conv2d(features.channels, image.channels * self.factor**2, 3, 1, 1)
        # Starting from flat grey, the pixels of a patch learn together and leave no grid pattern.
        nn.init.zeros_(self.convolution.weight)
        nn.init.zeros_(self.convolution.bias)  # type: ignore[arg-type]

    def forward(self, features: Tensor) -> Tensor:
        return resized(F.pixel_shuffle(self.convolution(features), self.factor), self.side)


def resized(images: Tensor, side: int) -> Tensor:
    if images.shape[-1] == side:
        return images
    if images.shape[-1] % side == 0:
        return F.avg_pool2d(images, images.shape[-1] // side)
    return F.interpolate(images, side, mode="bilinear", antialias=images.shape[-1] > 1.5 * side)


def scale_gradient(values: Tensor, factor: float | Tensor) -> Tensor:
    """The same values, whose gradient is multiplied by `factor` on its way back."""
    return values.detach() + factor * (values - values.detach())


def call_frozen(module: nn.Module, inputs: Tensor) -> Tensor:
    """Gradients pass through the module to its inputs, and leave its weights alone."""
    weights = {name: weight.detach() for name, weight in module.named_parameters()}
    return functional_call(module, weights, inputs)


def ramp(batch: Batch, share: float) -> Tensor | float:
    """Rises from 0 to 1 over the first `share` of the run."""
    return (batch.progress / share).clamp(max=1) if share else 1.0


@contextmanager
def undisturbed(module: nn.Module) -> Iterator[None]:
    """No dropout and no dropped patches. Batch norm goes on using the batch's own statistics."""
    noisy = [m for m in module.modules() if m.training and not hasattr(m, "running_mean")]
    for each in noisy:
        each.training = False
    try:
        yield
    finally:
        for each in noisy:
            each.training = True
