"""Images that a Python caller hands over one by one, with no dataset around them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from uda_cli.data.decode import upright
from uda_cli.data.pool import Item
from uda_cli.data.records import ImageSource, Packed
from uda_cli.errors import InputError, listed
from uda_cli.settings import ImageSettings


def loose_items(images: Iterable[Any], views: Sequence[str], settings: ImageSettings) -> list[Item]:
    if _is_one(images):
        raise InputError("predict takes a list of images. Put a single one in brackets.")
    items = []
    for number, given in enumerate(images):
        own = given if isinstance(given, list | tuple) else [given]
        if len(own) != (len(views) or 1) or not all(map(_is_one, own)):
            wanted = f"one for each of the views {listed(views)}" if views else "one"
            raise InputError(f"Item {number} should be paths or Pillow images: {wanted}.")
        items.append(
            Item(tuple(_source(each, number, settings.background) for each in own), None, None, "")
        )
    return items


def _is_one(given: object) -> bool:
    return isinstance(given, str | os.PathLike | Image.Image)


def _source(image: Any, number: int, background: str) -> ImageSource:
    if not isinstance(image, Image.Image):
        return Path(image)
    return Packed(f"image {number}", np.asarray(upright(image, background)))
