"""From the bytes of an image file to an upright, 8-bit picture."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.PngImagePlugin import PngInfo

from uda_cli.data.records import ImageSource, Packed
from uda_cli.errors import brief

MAX_PIXELS = 200_000_000
MAX_FILE_BYTES = 2**30

# Pillow's own limit only warns at first; ours refuses, from the header alone.
Image.MAX_IMAGE_PIXELS = None
# Naming the formats keeps Pillow from handing a disguised EPS file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF")
_PHOTOMETRIC = 262
_MARK = b"tEXtuda\0packed"


class Unreadable(Exception):
    """An image that cannot be used; the message says why."""


Content = bytes | np.ndarray
"""A file's bytes, or a packed image's pixels."""


def read(source: ImageSource) -> Content:
    if isinstance(source, Packed):
        return source.pixels
    try:
        if source.stat().st_size > MAX_FILE_BYTES:
            raise Unreadable(f"larger than the limit of {MAX_FILE_BYTES >> 20:,} MiB")
        content = source.read_bytes()
        return np.asarray(decode(content, at_least=1)) if _MARK in content[:64] else content
    except FileNotFoundError:
        raise Unreadable("missing") from None
    except (OSError, ValueError) as error:
        raise Unreadable(getattr(error, "strerror", None) or str(error)) from error


def unpack(image: Packed, file: Path) -> None:
    """Write a PNG that `read` takes for the packed image itself, so that it keeps its identity."""
    mark = PngInfo()
    mark.add(_MARK[:4], _MARK[4:])
    Image.fromarray(image.pixels).save(file, compress_level=1, pnginfo=mark)


def dimensions(content: Content) -> tuple[int, int]:
    """Width and height as stored, from the header where there is one."""
    with _as_unreadable():
        return _open(content).size


def decode(content: Content, *, at_least: int, background: str = "white") -> Image.Image:
    """A grey or RGB picture. A JPEG is decoded at the smallest scale with sides of `at_least`."""
    with _as_unreadable():
        image = _open(content)
        if isinstance(content, np.ndarray):
            return image
        image.draft(None, (at_least, at_least))
        return upright(image, background)


def upright(image: Image.Image, background: str) -> Image.Image:
    """Turned as its metadata says, and as 8-bit grey or RGB. The image given is left alone."""
    deep_colour = image.mode == "RGB" and "RGB;16" in str(getattr(image, "tile", ""))
    # Pillow inverts a TIFF whose zero is white only up to 8 bits.
    negative = image.format == "TIFF" and image.getexif().get(_PHOTOMETRIC) == 0
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        grey = _deep_to_uint8(np.asarray(image))
        return Image.fromarray(255 - grey if negative else grey)
    if deep_colour:  # Pillow has kept the high byte of each value.
        return Image.fromarray(_deep_to_uint8(np.asarray(image) * np.uint16(257)))
    if image.has_transparency_data:
        canvas = Image.new("RGBA", image.size, background)
        image = Image.alpha_composite(canvas, image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def check_pixel_count(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Unreadable(f"{width} x {height} is past the limit of {MAX_PIXELS:,} pixels")


def to_uint8(values: np.ndarray, black: float, white: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - black) * (255 / ((white - black) or 1))
    return np.nan_to_num(scaled).clip(0, 255).round().astype(np.uint8)


def _open(content: Content) -> Image.Image:
    if isinstance(content, np.ndarray):
        return Image.fromarray(content)
    if content[128:132] == b"DICM":
        from uda_cli.data.dicom import decode_dicom

        return Image.fromarray(decode_dicom(content))
    image = Image.open(io.BytesIO(content), formats=_FORMATS)
    check_pixel_count(*image.size)
    return image


def _deep_to_uint8(values: np.ndarray) -> np.ndarray:
    finite = values[np.isfinite(values)]
    low, high = float(finite.min()), float(finite.max())
    if low < 0 or high > 65535:
        return to_uint8(values, low, high)
    if values.dtype.kind == "f":
        return to_uint8(values, 0, max(high, 1))
    # Sensors of 10 to 14 bits use only the bottom of the range, and would come out nearly black.
    # A few brighter pixels are a burnt-in marker.
    dim = finite[finite < 2**14]
    return to_uint8(
        values, 0, float(dim.max()) if dim.size > 0.99 * finite.size and dim.any() else 65535
    )


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except UnidentifiedImageError:
        raise Unreadable("not an image in a known format") from None
    except Exception as error:  # Decoders raise many kinds of error on damaged files.
        raise Unreadable(brief(error) or type(error).__name__) from error
