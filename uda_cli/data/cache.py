"""Arrays kept in the user's cache folder, under a hash of all that went into them."""

import hashlib
import math
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock, Timeout

from uda_cli.errors import InputError
from uda_cli.files import PARTIAL, replacing

OWNER_ONLY = 0o600
_MEND = "Free space with `uda cache --clear`, or name another folder in UDA_CACHE_DIR."


def folder() -> Path:
    """Created readable by its owner alone, since it holds patients' images."""
    path = Path(os.environ.get("UDA_CACHE_DIR") or platformdirs.user_cache_dir("uda")) / "arrays"
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.chmod(0o700)
    except OSError as error:
        raise InputError(
            f"Cannot use the cache folder {path}: {error.strerror}. Name another in UDA_CACHE_DIR."
        ) from error
    return path


def entry(kind: str, ingredients: Iterable[bytes]) -> Path:
    key = hashlib.sha256()
    for ingredient in ingredients:
        key.update(len(ingredient).to_bytes(8) + ingredient)
    return folder() / f"{key.hexdigest()[:32]}.{kind}"


def array(
    path: Path, shape: tuple[int, ...], dtype: type, rows: Callable[[], Iterable[np.ndarray]]
) -> np.ndarray:
    """Map an entry into memory, first writing it from `rows` if no run has finished doing so."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    with _lock(path):
        if not path.exists() or path.stat().st_size != size:
            for abandoned in path.parent.glob(f".{path.name}.*{PARTIAL}"):
                abandoned.unlink()
            check_room(size)
            with replacing(path, OWNER_ONLY) as file:
                for row in rows():
                    file.write(row.astype(dtype, copy=False).tobytes())
        return np.memmap(path, dtype, "r", shape=shape)


def check_room(size: int) -> None:
    if size > (free := shutil.disk_usage(folder()).free):
        raise InputError(
            f"The cache needs {size / 1e9:.1f} GB in {folder()}, which has "
            f"{free / 1e9:.1f} GB free. {_MEND}"
        )


def files() -> list[Path]:
    return [path for path in folder().iterdir() if path.suffix != ".lock"]


def clear() -> int:
    """Delete what no run is writing at this moment, and return the bytes freed."""
    freed = 0
    for path in files():
        with suppress(Timeout, FileNotFoundError, PermissionError), _lock(path).acquire(timeout=0):
            size = path.stat().st_size
            path.unlink()
            freed += size
    return freed


def _lock(path: Path) -> FileLock:
    key = path.name.lstrip(".").partition(".")[0]
    return FileLock(path.with_name(f"{key}.lock"), mode=OWNER_ONLY)
