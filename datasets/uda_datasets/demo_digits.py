"""From print to handwriting."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uda_cli.api import Listing, Packed, Query, Record, Section

_SIDE = 28
_PRINTED = 2000
_ADAPTED_ON = 1200  # Of the 1,797 handwritten digits; the rest are the test.


def read(query: Query[Section]) -> Listing:
    return Listing(
        {
            "source": _printed(),
            "target": _handwritten(slice(_ADAPTED_ON)),
            "test": _handwritten(slice(_ADAPTED_ON, None)),
        }
    )


def _printed() -> Iterator[Record]:
    """Pillow's own font at random weights and tilts, fitted to the frame like the real digits."""
    random, font = np.random.default_rng(0), ImageFont.load_default(48)
    for index in range(_PRINTED):
        digit, page = str(index % 10), Image.new("L", (72, 72))
        stroke = int(random.integers(4))
        ImageDraw.Draw(page).text((36, 36), digit, 255, font, "mm", stroke_width=stroke)
        page = page.rotate(random.uniform(-12, 12), Image.Resampling.BILINEAR)
        left, top, right, bottom = page.getbbox() or (0, 0, *page.size)
        middle, half = (left + right) / 2, (bottom - top) / 2
        box = (middle - half, top, middle + half, bottom)
        pixels = np.asarray(page.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, box))
        yield Record((Packed(f"printed-{index:04}", pixels),), digit)


def _handwritten(rows: slice) -> Iterator[Record]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = (digits.images * 255 / 16).round().astype(np.uint8)
    for index in range(len(images))[rows]:
        yield Record((Packed(f"handwritten-{index:04}", images[index]),), str(digits.target[index]))
