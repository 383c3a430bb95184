"""From records to the uint8 arrays that a model sees. Training and prediction share this."""

import hashlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from PIL import Image

from uda_cli import console
from uda_cli.data import fundus
from uda_cli.data.decode import Content, Unreadable, decode, read
from uda_cli.data.ink import light_on_dark
from uda_cli.data.pool import Item
from uda_cli.errors import InputError
from uda_cli.settings import ImageSettings

T = TypeVar("T")

VERSION = 1
"""Part of every cache key. Raise it when the same file and settings give other pixels."""

HASH_BYTES = 16
_MOST_LISTED = 200
_BRIEF_SECONDS, _SLOW_STREAK = 0.0005, 8


@dataclass(frozen=True, slots=True)
class Problem:
    """The images of one item that cannot be used, each with its reason."""

    faults: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Prepared:
    identity: bytes
    pixels: np.ndarray
    """Height x width x channels, with the views' channels side by side."""


Identified = list[tuple[bytes, str | None]]
"""Pairs of an image's hash and its subject."""


def with_subjects(items: Sequence[Item], indices: Iterable[int], images: list[bytes]) -> Identified:
    """`images` has the hashes of the items at `indices`."""
    return list(zip(images, (items[index].subject_key for index in indices), strict=True))


def identify(item: Item) -> bytes | Problem:
    """The hash of an item's content, whatever its name or place."""
    digests = each_image(item, digest)
    return digests if isinstance(digests, Problem) else combine(digests)


def prepare(item: Item, settings: ImageSettings) -> Prepared | Problem:
    views = each_image(item, lambda content: (digest(content), preprocess(content, settings)))
    if isinstance(views, Problem):
        return views
    digests, pixels = zip(*views, strict=True)
    return Prepared(combine(digests), np.concatenate(pixels, axis=2))


def preprocess(content: Content, settings: ImageSettings) -> np.ndarray:
    side = settings.stored_size
    if settings.field_of_view:
        image = decode(content, at_least=side * 5 // 4, background=settings.background)
        image = fundus.crop_field_of_view(image)
    else:
        image = decode(content, at_least=side)
    image = image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3)
    pixels = np.atleast_3d(np.asarray(image.convert("L" if settings.grey else "RGB")))
    if settings.ink:
        pixels = light_on_dark(pixels[None].astype(np.float32))[0].astype(np.uint8)
    return fundus.graham_normalise(pixels) if settings.graham else pixels


def digest(content: Content) -> bytes:
    if isinstance(content, np.ndarray):
        content = repr(content.shape).encode() + content.tobytes()
    return hashlib.sha256(content).digest()[:HASH_BYTES]


def combine(digests: Sequence[bytes]) -> bytes:
    return digests[0] if len(digests) == 1 else digest(b"".join(digests))


def each_image(item: Item, work: Callable[[Content], T]) -> list[T] | Problem:
    results, faults = [], []
    for source in item.images:
        try:
            results.append(work(read(source)))
        except Unreadable as error:
            faults.append((str(source), str(error)))
    return Problem(tuple(faults)) if faults else results


def in_parallel(work: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
    """Map over items in order: on all cores, from the point where they prove slow enough.

    For tiny images, threads would only fight over the interpreter.
    """
    slow = 0
    for done, item in enumerate(items, 1):
        started = time.perf_counter()
        result = work(item)
        slow = slow + 1 if time.perf_counter() - started > _BRIEF_SECONDS else max(0, slow - 1)
        yield result
        if slow == _SLOW_STREAK:
            yield from _on_threads(work, items[done:])
            return


def _on_threads(work: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
    """Only a few results are kept ahead of the reader."""
    workers, chunk = min(32, os.cpu_count() or 1), 16
    ahead: deque[Future[list[T]]] = deque()
    with ThreadPoolExecutor(workers) as threads:
        for start in range(0, len(items), chunk):
            ahead.append(threads.submit(list, map(work, items[start : start + chunk])))
            if len(ahead) > 2 * workers:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()


def describe_problems(problems: Iterable[Problem]) -> str:
    lines = sorted({f"  {name}: {why}" for problem in problems for name, why in problem.faults})
    rest = [f"  and {len(lines) - _MOST_LISTED:,} more, which `uda inspect --json` lists"]
    shown = lines[:_MOST_LISTED] + (rest if len(lines) > _MOST_LISTED else [])
    return "\n".join([f"{len(lines):,} of its images cannot be read:", *shown])


def complaint(name: str, section: str, problems: Sequence[Problem], total: int, skip: bool) -> str:
    """Why an input must be refused for its unreadable images, or nothing if it need not be."""
    if not problems:
        return ""
    listing = f"{name}: {describe_problems(problems)}"
    if len(problems) == total:
        return f"{listing}\nThat is all of them. Check the paths and the files."
    if skip:
        console.warn(f"{listing}\nThey are left out.")
        return ""
    return f"{listing}\nMend them, or leave them out with --set {section}.skip_unreadable=true."


def refuse(*complaints: str) -> None:
    if any(complaints):
        raise InputError("\n".join(filter(None, complaints)))
