"""Rows of captioned images as one picture, at a size that a person can read."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_TILE_SIDES = (112, 256)
_GAP = 4
_CAPTION_LENGTH = 40


def draw_sheet(rows: Mapping[str, Sequence[np.ndarray]], channels: int) -> bytes:
    """A PNG. Images are uint8, height x width x (views x `channels`). Each view gets a row."""
    lines = {}
    for caption, images in rows.items():
        views = images[0].shape[2] // channels
        for view in range(views):
            label = caption[:_CAPTION_LENGTH] + (f", view {view + 1}" if views > 1 else "")
            lines[caption, view] = label, [np.split(image, views, 2)[view] for image in images]

    font = ImageFont.load_default(16)
    side = int(np.clip(max(len(tiles[0]) for _, tiles in lines.values()), *_TILE_SIDES))
    left = round(max(font.getlength(label) for label, _ in lines.values())) + 4 * _GAP
    columns, pitch = max(len(tiles) for _, tiles in lines.values()), side + _GAP
    sheet = Image.new("RGB", (left + columns * pitch, _GAP + len(lines) * pitch), "white")
    for row, (label, tiles) in enumerate(lines.values()):
        top = _GAP + row * pitch
        ImageDraw.Draw(sheet).text((2 * _GAP, top + side // 2 - 8), label, "black", font)
        for column, tile in enumerate(tiles):
            picture = Image.fromarray(tile[..., 0] if channels == 1 else tile)
            sheet.paste(
                picture.resize((side, side), Image.Resampling.BICUBIC), (left + column * pitch, top)
            )
    content = io.BytesIO()
    sheet.save(content, "PNG")
    return content.getvalue()
