"""Files as they really come give the pixels of a clean one."""

import io
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage

from uda_cli.data import decode
from uda_cli.data.decode import Unreadable
from uda_cli.data.prepare import preprocess
from uda_cli.settings import ImageSettings

GREY = np.arange(256, dtype=np.uint8).reshape(16, 16)
CLEAN = Image.fromarray(GREY)


def encoded(image, kind="PNG", **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def seen(content, size=16, **settings):
    return preprocess(content, ImageSettings(size=size, **settings)).astype(int)


def dicom(values, photometric="MONOCHROME2", **tags):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SOPClassUID = SecondaryCaptureImageStorage
    file.set_pixel_data(values, photometric, 8 * values.itemsize)
    file.update(tags)
    content = io.BytesIO()
    file.save_as(content, enforce_file_format=True)
    return content.getvalue()


def turned(kind):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise.
    return encoded(CLEAN.transpose(Image.Transpose.ROTATE_90), kind, exif=exif, quality=100)


WIDE = GREY.astype(np.uint16)
FORMS = {
    "grey": encoded(CLEAN),
    "rgb": encoded(CLEAN.convert("RGB")),
    "palette": encoded(CLEAN.convert("P")),
    "rgba": encoded(CLEAN.convert("RGBA")),
    "grey with alpha": encoded(CLEAN.convert("LA")),
    "cmyk jpeg": encoded(CLEAN.convert("RGB").convert("CMYK"), "JPEG", quality=100),
    "cmyk tiff": encoded(CLEAN.convert("RGB").convert("CMYK"), "TIFF"),
    "bmp": encoded(CLEAN, "BMP"),
    "turned jpeg": turned("JPEG"),
    "turned png": turned("PNG"),
    "16-bit png": encoded(Image.fromarray(WIDE * 257)),
    "16-bit tiff": encoded(Image.fromarray(WIDE * 257), "TIFF"),
    "big-endian tiff": encoded(Image.fromarray((WIDE * 257).astype(">u2")), "TIFF"),
    "12 bits in 16": encoded(Image.fromarray(WIDE * 16)),
    "float tiff": encoded(Image.fromarray(GREY.astype(np.float32) / 255), "TIFF"),
    "8-bit dicom": dicom(GREY),
    "16-bit dicom": dicom(WIDE * 9 + 100),
    "colour dicom": dicom(np.dstack([GREY] * 3), "RGB"),
    "monochrome1": dicom(255 - GREY, "MONOCHROME1"),
    "rescaled and windowed": dicom(
        WIDE + 500,
        RescaleSlope=2,
        RescaleIntercept=-1000,
        WindowCenter=[256, 9],
        WindowWidth=[512, 9],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_pixels(form):
    assert np.abs(seen(FORMS[form]) - GREY[..., None]).max() <= 2


def test_a_dicom_window_clips():
    pixels = seen(dicom(WIDE, WindowCenter=128, WindowWidth=64))[..., 0]
    assert (pixels[GREY <= 96] == 0).all() and (pixels[GREY >= 159] == 255).all()


def test_a_dim_16_bit_image_keeps_its_brightness():
    assert seen(encoded(Image.fromarray(WIDE // 2 * 257))).max() == 127


def test_what_lies_under_transparency_is_not_seen():
    hidden = CLEAN.convert("RGBA")
    hidden.putalpha(0)
    assert (seen(encoded(hidden)) == 255).all()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not an image"),
        (encoded(Image.effect_noise((64, 64), 50), "JPEG")[:900], "truncated"),
        (dicom(np.stack([GREY, GREY])), "2 frames"),
    ],
    ids=["empty", "postscript", "truncated", "video"],
)
def test_an_unusable_file_says_why(content, reason):
    with pytest.raises(Unreadable, match=reason):
        seen(content)


@pytest.mark.parametrize("form", ["grey", "8-bit dicom"])
def test_too_many_pixels_are_refused(monkeypatch, form):
    monkeypatch.setattr(decode, "MAX_PIXELS", 255)
    with pytest.raises(Unreadable, match="past the limit"):
        seen(FORMS[form])


def test_dicom_without_its_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(Unreadable, match=r"\[dicom\]"):
        seen(FORMS["8-bit dicom"])


def photograph(size, box, background=0):
    image = Image.new("RGB", size, (background,) * 3)
    ImageDraw.Draw(image).ellipse(box, (200, 100, 60))
    return image


@pytest.mark.parametrize(
    ("size", "box", "background"),
    [
        ((900, 600), (150, 0, 750, 600), 0),
        ((900, 600), (300, 50, 800, 550), 25),
        ((300, 300), (0, 0, 300, 300), 0),
    ],
)
def test_the_disc_fills_the_square_however_it_was_framed(size, box, background):
    image = photograph(size, box, background)
    ImageDraw.Draw(image).text((0, 0), "id", "white")
    lit = seen(encoded(image, "JPEG"), 64, field_of_view=True)[..., 0] > 110
    assert lit.mean() == pytest.approx(np.pi / 4, abs=0.04)


def test_a_halo_beside_the_disc_is_cropped_off():
    image = photograph((900, 600), (150, 0, 750, 600))
    image.paste((20, 12, 8), (750, 150, 860, 450))
    lit = seen(encoded(image), 64, field_of_view=True)[..., 0] > 110
    assert lit.mean() == pytest.approx(np.pi / 4, abs=0.04)


def test_a_clipped_disc_stays_round():
    lit = (
        seen(encoded(photograph((900, 480), (150, -60, 750, 540))), 100, field_of_view=True)[..., 0]
        > 110
    )
    assert lit[50].sum() >= 98 and lit[:, 50].sum() == pytest.approx(80, abs=2)


def test_a_black_frame_survives_the_crop():
    assert not seen(encoded(Image.new("RGB", (90, 60))), field_of_view=True).any()


def test_graham_removes_the_colour_cast_and_keeps_a_lesion():
    results = []
    for cast in ((200, 100, 60), (120, 140, 150)):
        pixels = np.full((120, 120, 3), cast, np.uint8)
        pixels[60, 60] -= 20
        results.append(seen(encoded(Image.fromarray(pixels)), 120, graham=True))
    assert np.array_equal(*results)
    assert (results[0][30, 60] == 128).all() and (results[0][60, 60] < 60).all()


def test_a_bright_marker_does_not_darken_a_12_bit_image():
    marked = WIDE * 16
    marked[0, 0] = 65535
    assert np.abs(seen(encoded(Image.fromarray(marked)))[1:] - GREY[1:, :, None]).max() <= 2


def test_a_16_bit_tiff_whose_zero_is_white_is_not_a_negative():
    content = encoded(Image.fromarray((255 - WIDE) * 257), "TIFF")
    tag = struct.pack("<HHI", 262, 3, 1)
    assert content.count(tag + b"\1") == 1
    assert np.array_equal(seen(content.replace(tag + b"\1", tag + b"\0"))[..., 0], GREY)


@pytest.mark.parametrize(("factor", "tolerance"), [(257, 0), (16, 16)])
def test_16_bit_colour_keeps_its_brightness(factor, tolerance):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + row.repeat(3).astype(">u2").tobytes() for row in WIDE * factor)
    header = b"IHDR" + struct.pack(">IIBBBBB", 16, 16, 16, 2, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"])
    )
    assert np.abs(seen(png) - GREY[..., None]).max() <= tolerance


@pytest.mark.parametrize("digit", "0148")
@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (90, 160), (200, 120)])
@pytest.mark.parametrize("grain", [0, 4])
def test_a_digit_becomes_light_on_dark_whatever_its_colours(digit, ink, paper, grain):
    strokes = Image.new("L", (28, 28))
    font = ImageFont.load_default(30)
    ImageDraw.Draw(strokes).text((14, 14), digit, 255, font, "mm", stroke_width=1)
    share = np.asarray(strokes) / 255
    noise = np.random.default_rng(0).normal(0, grain, share.shape)
    written = (paper + (ink - paper) * share + noise).clip(0, 255).astype(np.uint8)
    found = preprocess(written, ImageSettings(size=28, grey=True, ink=True))[..., 0]
    assert np.abs(found / 255 - share).mean() < 0.12
