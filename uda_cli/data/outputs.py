"""What a frozen network made of each image, cached under the image's hash.

Any set of images reuses what was computed for any other. A shard is one file: its images'
hashes, then their outputs.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from uda_cli import launch
from uda_cli.data import cache
from uda_cli.data.prepare import HASH_BYTES, digest

_SMALLEST_SHARD, _MOST_SHARDS = 512, 64


class Outputs:
    """Indexed by an array of rows, like the array that it stands for."""

    def __init__(self, rows: list[np.ndarray]) -> None:
        self._rows = rows

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return np.stack([self._rows[row] for row in rows.tolist()])


class OutputCache:
    def __init__(self, network: Iterable[bytes], shape: tuple[int, ...]) -> None:
        self._path, self._shape = cache.entry("features", network), shape
        self._row_bytes = HASH_BYTES + 2 * math.prod(shape)
        self._known: dict[bytes, tuple[Path, int]] = {}
        for path in cache.folder().glob(f"{self._path.stem}-*{self._path.suffix}"):
            with suppress(FileNotFoundError):  # Cleared meanwhile.
                self._list(path)

    def __contains__(self, identity: bytes) -> bool:
        return identity in self._known

    def add(
        self, identities: Sequence[bytes], compute: Callable[[range], Iterable[np.ndarray]]
    ) -> None:
        """Store a shard at a time, so that an interrupted run keeps most of its work."""

        def content(hashes: bytes, places: range) -> Iterator[np.ndarray]:
            yield np.frombuffer(hashes, np.uint8)
            for outputs in compute(places):
                yield np.ascontiguousarray(outputs, np.float16).view(np.uint8)

        cache.check_room(len(identities) * self._row_bytes)
        size = max(_SMALLEST_SHARD, math.ceil(len(identities) / _MOST_SHARDS))
        starts = range(0, len(identities), size)
        # A machine's processes share its cache, so each begins at a different shard.
        for start in np.roll(starts, -launch.local_rank()).tolist():
            places = range(start, min(start + size, len(identities)))
            hashes = b"".join(identities[start : start + size])
            path, shape = self._shard(hashes), (len(places) * self._row_bytes,)
            cache.array(path, shape, np.uint8, partial(content, hashes, places))
            self._list(path)

    def outputs(self, identities: Sequence[bytes]) -> Outputs:
        """An image that was never added, being unreadable, gets zeros."""
        blank = np.zeros(self._shape, np.float16)
        places = [self._known.get(identity) for identity in identities]
        # Each map holds a file open, so only the shards that are wanted get one.
        shards = {path: self._map(path) for path in {place[0] for place in places if place}}
        return Outputs([shards[place[0]][place[1]] if place else blank for place in places])

    def _shard(self, hashes: bytes) -> Path:
        return self._path.with_stem(f"{self._path.stem}-{digest(hashes).hex()}")

    def _list(self, path: Path) -> None:
        """A shard that was cut short no longer matches its name, and is passed over."""
        with path.open("rb") as file:
            hashes = file.read(path.stat().st_size // self._row_bytes * HASH_BYTES)
        if path == self._shard(hashes):
            for row, start in enumerate(range(0, len(hashes), HASH_BYTES)):
                self._known[hashes[start : start + HASH_BYTES]] = path, row

    def _map(self, path: Path) -> np.ndarray:
        count = path.stat().st_size // self._row_bytes
        return np.asarray(
            np.memmap(path, np.float16, "r", count * HASH_BYTES, (count, *self._shape))
        )
