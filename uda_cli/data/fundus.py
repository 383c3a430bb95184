"""Preprocessing for photographs of the retina."""

import numpy as np
from PIL import Image, ImageFilter

_PREVIEW_SIDE = 256
_ABOVE_BACKGROUND = 10
_HALO = 0.15  # Of the disc's brightness.


def crop_field_of_view(image: Image.Image) -> Image.Image:
    """Crop to the lit disc, padded with black to a square so that a clipped disc stays round."""
    shorter = min(image.size)
    left, top, right, bottom = _lit_box(image) or (0, 0, 0, 0)
    if min(right - left, bottom - top) < shorter / 2:  # No disc was found: take the centre.
        left, top = (image.width - shorter) // 2, (image.height - shorter) // 2
        right, bottom = left + shorter, top + shorter
    side = max(right - left, bottom - top)
    square = Image.new(image.mode, (side, side))
    corner = ((side - (right - left)) // 2, (side - (bottom - top)) // 2)
    square.paste(image.crop((left, top, right, bottom)), corner)
    return square


def graham_normalise(pixels: np.ndarray) -> np.ndarray:
    """Subtract the local mean colour and grey out the rim, as in Graham's 2015 Kaggle entry."""
    from scipy.ndimage import gaussian_filter

    side = len(pixels)
    values = pixels.astype(np.float32)
    detail = 4 * (values - gaussian_filter(values, side / 60, axes=(0, 1))) + 128
    offsets = np.arange(side) - (side - 1) / 2
    detail[np.hypot(offsets[:, None], offsets) > 0.9 * side / 2] = 128
    return detail.clip(0, 255).round().astype(np.uint8)


def _lit_box(image: Image.Image) -> tuple[int, int, int, int] | None:
    factor = max(1, min(image.size) // _PREVIEW_SIDE)
    preview = np.atleast_3d(np.asarray(image.reduce(factor).filter(ImageFilter.BoxBlur(1))))
    # The corners lie outside the disc however the frame was cut; the median ignores a label in one.
    corners = preview[[0, 0, -1, -1], [0, -1, 0, -1]]
    light = (preview - np.median(corners, axis=0)).max(axis=2)
    lit = light > _ABOVE_BACKGROUND
    if lit.any() and image.width > 1.2 * image.height:  # A wide frame has room for a halo.
        lit &= light > _HALO * np.median(light[lit])
    # Burnt-in text lights a few pixels of a row or column; the disc lights many.
    rows, columns = (np.flatnonzero(lit.mean(axis=axis) > 0.05) for axis in (1, 0))
    if not (rows.size and columns.size):
        return None
    left, top = int(columns[0]) * factor, int(rows[0]) * factor
    return left, top, int(columns[-1] + 1) * factor, int(rows[-1] + 1) * factor
