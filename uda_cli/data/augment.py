"""Augmentation of whole batches on the training device, with fixed shapes and no host reads."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from uda_cli.precision import full_precision
from uda_cli.settings import AugmentSettings, ImageSettings

_WARP_KNOTS = 5
_MOVES = ("flip", "rotate", "zoom", "stretch", "shear", "shift", "warp")


def centre(stored: Tensor, settings: ImageSettings) -> Tensor:
    """Stored uint8 images, channels last, as the unaugmented network input: floats in [0, 1]."""
    return stored[:, settings.centre, settings.centre].permute(0, 3, 1, 2).float().div_(255)


@dataclass(frozen=True)
class Augmenter:
    settings: AugmentSettings
    images: ImageSettings

    def __call__(self, stored: Tensor) -> Tensor:
        """Like `centre`, with a random change to each image and to each view of a subject."""
        side = self.images.stored_size
        views = stored.permute(0, 3, 1, 2).reshape(-1, self.images.channels, side, side)
        pixels = _recolour(
            _move(views.float().div_(255), self.settings, self.images.size), self.settings
        )
        pixels = pixels.reshape(len(stored), -1, *pixels.shape[2:])
        return pixels.contiguous(memory_format=torch.channels_last)


def _draw(pixels: Tensor, limit: float, *shape: int) -> Tensor:
    """A value in [-limit, limit] for each image."""
    return torch.empty(len(pixels), *shape, device=pixels.device).uniform_(-limit, limit)


@full_precision
def _move(pixels: Tensor, settings: AugmentSettings, size: int) -> Tensor:
    """Flip, rotate, zoom, stretch, shear, shift, warp and crop, in one resampling."""
    crop = size / pixels.shape[-1]
    if crop == 1 and not any(getattr(settings, name) for name in _MOVES):
        return pixels
    angle = _draw(pixels, math.radians(settings.rotate))
    zoom = crop * _draw(pixels, math.log1p(settings.zoom)).exp()
    stretch = _draw(pixels, math.log1p(settings.stretch) / 2).exp()
    shear = _draw(pixels, settings.shear)
    shift = _draw(pixels, 1 - crop + 2 * settings.shift, 2, 1, 1)
    width, height = zoom * stretch, zoom / stretch
    if settings.flip:
        width = width.copysign(_draw(pixels, 1))
    cos, sin = angle.cos(), angle.sin()
    across = torch.stack([cos, sin], 1) * width[:, None]
    down = torch.stack([shear * cos - sin, shear * sin + cos], 1) * height[:, None]
    # An affine grid is the sum of one row and one column.
    steps = torch.linspace(1 / size - 1, 1 - 1 / size, size, device=pixels.device)
    grid = across[..., None, None] * steps + (down[..., None, None] * steps[:, None] + shift)
    if settings.warp:
        knots = _draw(pixels, 2 * settings.warp, 2, _WARP_KNOTS, _WARP_KNOTS)
        grid = grid + F.interpolate(knots, size, mode="bilinear", align_corners=True)
    padding = settings.border
    if padding == "border":  # The same by clamping, since some versions of MPS lack that mode.
        last = 1 - 1 / pixels.shape[-1]
        grid, padding = grid.clamp_(-last, last), "zeros"
    return F.grid_sample(
        pixels, grid.permute(0, 2, 3, 1), padding_mode=padding, align_corners=False
    )


@full_precision
def _recolour(pixels: Tensor, settings: AugmentSettings) -> Tensor:
    def gain(limit: float, channels: int = 1) -> Tensor:
        return 1 + _draw(pixels, limit, channels, 1, 1)

    coloured = pixels.shape[1] == 3
    if settings.blur:
        padded = F.pad(pixels, (1, 1, 1, 1), mode="replicate")
        rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
        blurred = (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
        pixels = blurred.lerp(pixels, gain(settings.blur))
    if settings.saturation and coloured:
        pixels = pixels.mean(1, keepdim=True).lerp(pixels, gain(settings.saturation))
    if settings.contrast:
        pixels = pixels.mean((1, 2, 3), keepdim=True).lerp(pixels, gain(settings.contrast))
    if settings.brightness or settings.tint:
        pixels = pixels * (gain(settings.brightness) * (gain(settings.tint, 3) if coloured else 1))
    pixels = pixels.clamp(0, 1)
    if settings.invert:
        inverted = _draw(pixels, 1, 1, 1, 1).abs() < settings.invert
        pixels = torch.where(inverted, 1 - pixels, pixels)
    return pixels
