"""Sets that pack their images into arrays: MNIST, USPS, SVHN and MedMNIST."""

import bz2
import gzip
import io
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from uda_cli.api import InputError, Listing, Packed, Query, Record, Section, listed
from uda_datasets.catalogue import FUNDUS, DownloadSettings
from uda_datasets.download import download
from uda_datasets.files import absent, search
from uda_datasets.messages import reading, setting

MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
USPS_URL = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/"
SVHN_URL = "http://ufldl.stanford.edu/housenumbers/"

Arrays = tuple[np.ndarray, np.ndarray]
"""Images and their labels."""


def mnist(query: Query[DownloadSettings]) -> Listing:
    def load(part: str) -> Arrays:
        prefix = "t10k" if part == "test" else part
        images, labels = (
            _file(
                query,
                rf"{prefix}-{kind}[-.]idx{rank}-ubyte(\.gz)?",
                f"{MNIST_URL}{prefix}-{kind}-idx{rank}-ubyte.gz",
            )
            for kind, rank in (("images", 3), ("labels", 1))
        )
        return _idx(images, 3), _idx(labels, 1)

    return _listing(query.path, "mnist", ("train", "test"), load)


def usps(query: Query[DownloadSettings]) -> Listing:
    def load(part: str) -> Arrays:
        name = "usps.t" if part == "test" else "usps"
        pattern = rf"{re.escape(name)}(\.bz2)?|zip\.{part}(\.gz)?"
        path = _file(query, pattern, f"{USPS_URL}{name}.bz2")
        with reading(path, "USPS digits"):
            text = _unpacked(path)
            if b":" in text:  # LIBSVM numbers its columns, and its digits from 1.
                table = _numbers(text.replace(b":", b" "), 513)
                values, labels = table[:, 2::2], table[:, 0] - 1
            else:
                table = _numbers(text, 257)
                values, labels = table[:, 1:], table[:, 0]
        pixels = np.rint((values.clip(-1, 1) + 1) * 127.5).astype(np.uint8)
        return pixels.reshape(-1, 16, 16), labels

    return _listing(query.path, "usps", ("train", "test"), load)


def svhn(query: Query[DownloadSettings]) -> Listing:
    def load(part: str) -> Arrays:
        from scipy.io import loadmat

        path = _file(query, rf"{part}_32x32\.mat", f"{SVHN_URL}{part}_32x32.mat")
        with reading(path, "SVHN's cropped digits, with the arrays X and y"):
            arrays = loadmat(path, variable_names=("X", "y"))
            return np.ascontiguousarray(arrays["X"].transpose(3, 0, 1, 2)), arrays["y"] % 10

    # Each part is a download of its own, and `extra`, at 1.3 GB, is never fetched.
    present = [p for p in ("train", "test", "extra") if search(query.path, rf"{p}_32x32\.mat")]
    wanted = ("train", "test") if query.settings.download or not present else ()
    return _listing(query.path, "svhn", (*wanted, *present), load)


def medmnist(query: Query[Section]) -> Listing:
    files = search(query.path, r".*\.npz")
    if not files:
        raise absent(query.path, "a .npz file")
    if len(files) > 1:
        raise InputError(f"Give the path of one of these files: {listed(files)}.")
    path = files[0]

    def load(part: str) -> Arrays:
        with reading(path, "a MedMNIST archive"), np.load(path, allow_pickle=False) as arrays:
            images, labels = arrays[f"{part}_images"], arrays[f"{part}_labels"]
        if images.ndim > 3 and images.shape[3] > 3:
            raise InputError(f"{path} holds 3D volumes. Choose one of MedMNIST's 2D sets.")
        if labels.size > len(images) and labels.shape[:1] == images.shape[:1]:
            raise InputError(f"{path} gives each image several labels. Choose a set with one.")
        return images, labels

    name = path.stem.lower()
    parts = _listing(path, name, ("train", "val", "test"), load).parts
    defaults = FUNDUS if name.startswith("retinamnist") else {}
    return Listing(parts, aliases={"validation": "val"}, defaults=defaults)


def _listing(
    path: Path, name: str, parts: tuple[str, ...], load: Callable[[str], Arrays]
) -> Listing:
    def records(part: str) -> Iterator[Record]:
        images, labels = load(part)
        pictures = images.dtype == np.uint8 and images.ndim > 2 and images.shape[3:] in ((), (3,))
        if not pictures or labels.dtype.kind not in "iuf" or labels.size != len(images):
            raise InputError(
                f"The {part} part of {path} should have 8-bit images and a number for each, not "
                f"{images.dtype} images of shape {images.shape} and {labels.size:,} labels. "
                "Download it again."
            )
        for index, label in enumerate(labels.ravel().astype(int).tolist()):
            yield Record((Packed(f"{name}-{part}-{index:05}", images[index]),), str(label))

    return Listing({part: records(part) for part in parts})


def _file(query: Query[DownloadSettings], pattern: str, url: str) -> Path:
    if found := search(query.path, pattern):
        return found[0]
    if query.settings.download:
        return download(url, query.path)
    raise InputError(
        f"Could not find {url.rpartition('/')[2]} in {query.path}. Give the folder that holds it, "
        f"or fetch it with {setting('download', 'true')}."
    )


def _unpacked(path: Path) -> bytes:
    """A file's contents. Browsers unpack archives without renaming them, so names are no guide."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    return bz2.decompress(data) if data.startswith(b"BZh") else data


def _idx(path: Path, rank: int) -> np.ndarray:
    with reading(path, "an MNIST file"):
        data = _unpacked(path)
        magic, *shape = struct.unpack_from(f">{rank + 1}I", data)
        if magic != 0x800 + rank:
            raise ValueError("its header is wrong")
        return np.frombuffer(data, np.uint8, offset=4 * (rank + 1)).reshape(shape)


def _numbers(text: bytes, per_line: int) -> np.ndarray:
    if len(text.partition(b"\n")[0].split()) != per_line:
        raise ValueError("a line should hold a label and 256 pixels")
    return np.loadtxt(io.BytesIO(text), ndmin=2)
