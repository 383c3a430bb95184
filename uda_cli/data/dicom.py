"""A DICOM image as a viewer shows it: rescaled, windowed, and white where it is dense."""

import io

import numpy as np

from uda_cli.data.decode import Unreadable, check_pixel_count, to_uint8


def decode_dicom(content: bytes) -> np.ndarray:
    try:
        import pydicom
        from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut
    except ImportError:
        raise Unreadable(
            'DICOM needs an extra: run pip install ".[dicom]" in uda\'s folder'
        ) from None

    file = pydicom.dcmread(io.BytesIO(content))
    if "Rows" not in file:
        raise Unreadable("a DICOM file without an image")
    if (frames := int(file.get("NumberOfFrames") or 1)) > 1:
        raise Unreadable(f"a DICOM file of {frames} frames; export the one to classify")
    check_pixel_count(file.Columns, file.Rows)
    values = file.pixel_array
    if file.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(values, file)[..., :3]
        return to_uint8(colours, 0, 255 if colours.max() <= 255 else 65535)
    if values.ndim == 3:
        return to_uint8(values, 0, 2**file.BitsStored - 1)

    values = apply_modality_lut(values, file)
    if file.get("WindowWidth") and file.get("WindowCenter") is not None:
        centre, width = (float(np.ravel(v)[0]) for v in (file.WindowCenter, file.WindowWidth))
        # The standard's linear window (PS3.3 C.11.2.1.2).
        black, white = centre - width / 2, centre + width / 2 - 1
    elif values.dtype == np.uint8 and "VOILUTSequence" not in file:
        black, white = 0, 2**file.BitsStored - 1
    else:
        values = apply_voi_lut(values, file)
        black, white = float(values.min()), float(values.max())
    grey = to_uint8(values, black, white)
    return 255 - grey if file.PhotometricInterpretation == "MONOCHROME1" else grey
