"""Holds out a few source subjects, to score the model on images that it has not seen."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

MOST_HELD_OUT = 1000


def held_out(
    rows: np.ndarray, subjects: Sequence[str | None], labels: np.ndarray, share: float
) -> np.ndarray:
    """A mask over items, with at most `share` of each class.

    A subject's images, and copies of one image (equal `rows`), stay on one side. The draw ignores
    the run's seed, so that runs on the same source are scored on the same images.
    """
    groups = _linked_groups(rows, subjects)
    room = np.floor(np.bincount(labels) * min(share, MOST_HELD_OUT / len(rows)))
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    mask = np.zeros(len(rows), bool)
    for group in np.random.default_rng(0).permutation(len(members)):
        if not room.any():
            break
        counts = np.bincount(labels[members[group]], minlength=len(room))
        if (counts <= room).all():
            room -= counts
            mask[members[group]] = True
    return mask


def _linked_groups(rows: np.ndarray, subjects: Sequence[str | None]) -> np.ndarray:
    first_row: dict[str, int] = {}
    linked = [
        row if subject is None else first_row.setdefault(subject, row)
        for row, subject in zip(rows.tolist(), subjects, strict=True)
    ]
    size = rows.max() + 1
    graph = coo_array((np.ones(len(rows)), (rows, linked)), shape=(size, size))
    groups: np.ndarray = connected_components(graph, directed=False)[1][rows]
    return groups
