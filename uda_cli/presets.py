"""Preprocessing and augmentation for each kind of image. Every method shares them."""

from uda_cli.plugins import Defaults
from uda_cli.settings import Preset


def _augment(**values: float | str) -> Defaults:
    return {f"augment.{key}": value for key, value in values.items()}


PRESETS: dict[Preset, Defaults] = {
    # Unknown images may have a handedness, or their evidence at the edge.
    "none": _augment(rotate=5, zoom=0.05, shift=0.03, brightness=0.1, contrast=0.1),
    "digits": {
        "images.grey": True,
        "images.ink": True,
        "train.balance": 1.0,  # House numbers favour 1 and 2, which alignment would pass on.
        **_augment(rotate=10, zoom=0.5, stretch=0.25, shear=0.2, shift=0.07, warp=0.04),
        **_augment(border="zeros", brightness=0.2, contrast=0.3, blur=0.8),
    },
    "photographs": {
        "images.margin": 1 / 7,  # 224 of 256
        **_augment(flip=True, zoom=0.2, stretch=0.1, border="reflection"),
        **_augment(brightness=0.2, contrast=0.2, saturation=0.2),
    },
    "fundus": {
        "images.field_of_view": True,
        **_augment(flip=True, rotate=180, zoom=0.1, shift=0.03, border="zeros"),
        **_augment(brightness=0.3, contrast=0.3, saturation=0.3, tint=0.1),
    },
    "faces": {
        **_augment(flip=True, rotate=12, zoom=0.15, shift=0.06),
        **_augment(brightness=0.3, contrast=0.3, saturation=0.9, tint=0.05, blur=0.8),
    },
}
