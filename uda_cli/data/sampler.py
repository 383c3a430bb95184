"""Which images make up a batch. Samplers keep no state: the generator passed in decides all."""

import numpy as np


def sample_uniformly(random: np.random.Generator, count: int, size: int) -> np.ndarray:
    """Draw without repeats, or with as few as a small set allows."""
    return np.resize(random.choice(count, min(count, size), replace=False), size)


class ClassSampler:
    """Gives each class its share of every batch, not merely its share on average.

    Shares follow `count ** (1 - balance)`. With any balance, and a batch of at least twice the
    number of classes, every class is in every batch.
    """

    def __init__(self, labels: np.ndarray, size: int, balance: float) -> None:
        self.size = size
        counts = np.unique(labels, return_counts=True)[1]
        self.members = np.split(np.argsort(labels, kind="stable"), counts.cumsum()[:-1])
        weights = counts ** (1.0 - balance)
        places = size * weights / weights.sum()
        if balance > 0 and size >= 2 * len(counts):
            spare = np.maximum(places - 1, 0)  # What each class has beyond its one sure place.
            places = 1 + spare * (size - len(counts)) / spare.sum()
        self.edges = places.cumsum()[:-1]

    def __call__(self, random: np.random.Generator) -> np.ndarray:
        classes = np.searchsorted(self.edges, np.arange(self.size) + random.random(), side="right")
        drawn = [
            self.members[index][sample_uniformly(random, len(self.members[index]), count)]
            for index, count in zip(*np.unique(classes, return_counts=True), strict=True)
        ]
        return random.permutation(np.concatenate(drawn))
