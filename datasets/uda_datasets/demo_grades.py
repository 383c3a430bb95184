"""Discs whose grade is how many spots they have, photographed by two made-up cameras."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from uda_cli.api import Listing, Packed, Query, Record, Section

_SIDE = 40
_GRADE_SHARES = (0.35, 0.25, 0.2, 0.12, 0.08)
_SPOTS_PER_GRADE = 3
_Y, _X = np.meshgrid(*2 * [np.linspace(-1, 1, _SIDE)], indexing="ij")


@dataclass(frozen=True)
class _Camera:
    colour: tuple[float, float, float]
    vignette: float
    spot_depth: float
    spot_radius: float
    noise: float


_SHARP = _Camera((0.85, 0.45, 0.2), vignette=0.15, spot_depth=0.7, spot_radius=0.055, noise=0.01)
_HAZY = _Camera((0.65, 0.5, 0.4), vignette=0.45, spot_depth=0.45, spot_radius=0.07, noise=0.025)


def read(query: Query[Section]) -> Listing:
    return Listing(
        {
            "source": _photographs("source", _SHARP, subjects=500, seed=0),
            "target": _photographs("target", _HAZY, subjects=400, seed=1),
            "test": _photographs("test", _HAZY, subjects=200, seed=2),
        }
    )


def _photographs(part: str, camera: _Camera, subjects: int, seed: int) -> Iterator[Record]:
    random = np.random.default_rng(seed)
    for subject, grade in enumerate(random.choice(5, subjects, p=_GRADE_SHARES)):
        for eye in ("left", "right"):
            spots = max(0, _SPOTS_PER_GRADE * grade + int(random.integers(-1, 2)))
            image = Packed(f"{part}-{subject:03}-{eye}", _disc(random, camera, spots))
            yield Record((image,), str(grade), f"{part}-{subject}")


def _disc(random: np.random.Generator, camera: _Camera, spots: int) -> np.ndarray:
    radius = np.hypot(_X, _Y)
    light = random.uniform(0.8, 1.1) * (1 - camera.vignette * radius**2)
    for place in 0.8 * np.sqrt(random.random(spots)) * np.exp(2j * np.pi * random.random(spots)):
        distance = np.hypot(_X - place.real, _Y - place.imag)
        light = light * (
            1 - camera.spot_depth * np.exp(-((distance / camera.spot_radius) ** 2) / 2)
        )
    pixels = light[..., None] * camera.colour + random.normal(0, camera.noise, (_SIDE, _SIDE, 3))
    image: np.ndarray = (255 * (pixels * (radius < 1)[..., None]).clip(0, 1)).astype(np.uint8)
    return image
