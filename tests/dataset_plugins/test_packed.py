import bz2
import gzip
import io
import struct
from http.client import IncompleteRead
from urllib.error import URLError

import numpy as np
import pytest
from scipy.io import savemat

from dataset_plugins.layouts import listing, parts, write
from uda_cli.api import InputError
from uda_datasets import download

GREY = np.random.default_rng(0).integers(0, 256, (3, 16, 16), dtype=np.uint8)
COLOUR = np.random.default_rng(1).integers(0, 256, (3, 32, 32, 3), dtype=np.uint8)
DIGITS = np.array([0, 9, 4], np.uint8)


def idx(array):
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def usps_text(libsvm):
    lines = []
    for digit, image in zip(DIGITS, GREY.reshape(3, -1) / 127.5 - 1, strict=True):
        cells = [f"{i}:{v:.6f}" if libsvm else f"{v:.4f}" for i, v in enumerate(image, 1)]
        lines.append(" ".join([str(digit + 1) if libsvm else f"{digit}.0000", *cells, "\n"]))
    return "".join(lines).encode()


def mat(**arrays):
    savemat(saved := io.BytesIO(), arrays)
    return saved.getvalue()


SVHN = mat(X=COLOUR.transpose(1, 2, 3, 0), y=[[10], [9], [4]])
PUBLISHED = {
    "mnist": {
        f"{part}-{kind}-ubyte.gz": gzip.compress(idx(array))
        for part in ("train", "t10k")
        for kind, array in (("images-idx3", GREY), ("labels-idx1", DIGITS))
    },
    "usps": dict.fromkeys(["usps.bz2", "usps.t.bz2"], bz2.compress(usps_text(libsvm=True))),
    "svhn": dict.fromkeys(["train_32x32.mat", "test_32x32.mat"], SVHN),
}


def check(records, pixels):
    assert [record.label for record in records] == ["0", "9", "4"]
    np.testing.assert_array_equal([record.images[0].pixels for record in records], pixels)


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_files(tmp_path, name):
    for file, content in PUBLISHED[name].items():
        write(tmp_path / "wrapper/raw" / file, content)
    found = parts(name, tmp_path)
    assert list(found) == ["train", "test"]
    for records in found.values():
        check(records, COLOUR if name == "svhn" else GREY)
    assert len({str(record.images[0]) for records in found.values() for record in records}) == 6


def test_other_packagings(tmp_path):
    write(tmp_path / "t10k-images.idx3-ubyte", idx(GREY))
    write(tmp_path / "t10k-labels-idx1-ubyte.gz", idx(DIGITS))
    write(tmp_path / "zip.test.gz", gzip.compress(usps_text(libsvm=False)))
    for name in ("mnist", "usps"):
        check(list(listing(name, tmp_path).parts["test"]), GREY)


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("mnist", "train-images-idx3-ubyte.gz", gzip.compress(idx(GREY))[:-20]),
        ("mnist", "train-images-idx3-ubyte.gz", idx(GREY)[:-1]),
        ("mnist", "train-labels-idx1-ubyte.gz", idx(GREY)),
        ("mnist", "train-labels-idx1-ubyte.gz", idx(DIGITS[:2])),
        ("usps", "usps.bz2", b"<html>Not found</html>"),
        ("usps", "usps.bz2", usps_text(libsvm=True)[:-100]),
        ("svhn", "train_32x32.mat", SVHN[:300]),
        ("svhn", "train_32x32.mat", mat(digitStruct=[1])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files(tmp_path, name, file, content):
    for each, data in (PUBLISHED[name] | {file: content}).items():
        write(tmp_path / each, data)
    with pytest.raises(InputError, match=r"Download .*again"):
        parts(name, tmp_path)


@pytest.mark.parametrize("name", PUBLISHED)
def test_files_are_downloaded_once_and_only_on_request(tmp_path, monkeypatch, name):
    remote = dict(PUBLISHED[name])
    monkeypatch.setattr(
        download, "urlopen", lambda url, timeout: io.BytesIO(remote.pop(url.rpartition("/")[2]))
    )
    with pytest.raises(InputError, match="download=true"):
        parts(name, tmp_path)
    for _ in range(2):
        assert len(parts(name, tmp_path / "new", download=True)["test"]) == 3
    assert {path.name for path in (tmp_path / "new").iterdir()} == set(PUBLISHED[name])


@pytest.mark.parametrize("error", [URLError("offline"), IncompleteRead(b"half")])
def test_a_failed_download_leaves_nothing(tmp_path, monkeypatch, error):
    class Broken(io.BytesIO):
        def read(self):
            raise error

    monkeypatch.setattr(download, "urlopen", lambda url, timeout: Broken())
    with pytest.raises(InputError, match=r"Could not download .*usps\.bz2"):
        parts("usps", tmp_path, download=True)
    assert not list(tmp_path.iterdir())


def medmnist(path, images, labels):
    arrays = {"images": images, "labels": labels}
    np.savez(path, **{f"{p}_{k}": v for p in ("train", "val", "test") for k, v in arrays.items()})
    return path


def test_medmnist(tmp_path):
    medmnist(tmp_path / "retinamnist_64.npz", COLOUR, DIGITS[:, None])
    check(parts("medmnist", tmp_path)["val"], COLOUR)
    assert listing("medmnist", tmp_path).defaults["task.ordinal"]
    other = medmnist(tmp_path / "octmnist.npz", GREY, DIGITS[:, None])
    assert not listing("medmnist", other).defaults
    with pytest.raises(InputError, match="one of these files"):
        parts("medmnist", tmp_path)


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (GREY, np.zeros((3, 14), np.uint8), "several labels"),
        (np.zeros((3, 28, 28, 28), np.uint8), DIGITS, "3D volumes"),
        (GREY, np.array([{}, {}, {}]), "cannot be read"),
    ],
)
def test_medmnist_refusals(tmp_path, images, labels, message):
    with pytest.raises(InputError, match=message):
        parts("medmnist", medmnist(tmp_path / "set.npz", images, labels))
