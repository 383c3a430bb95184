"""95 % intervals, from resampling subjects: one person's images are not independent evidence."""

from collections.abc import Mapping

import numpy as np
from scipy.special import betaincinv, ndtr, stdtrit

from uda_cli.evaluation.metrics import Measure

Interval = tuple[float, float]

_RESAMPLES = 2000
_WEIGHTS_AT_ONCE = 2_000_000
FEWEST_SUBJECTS = 5


def bootstrap(measures: Mapping[str, Measure], subjects: np.ndarray) -> dict[str, Interval | None]:
    """`subjects` numbers each image's subject from 0. With too few, there is no interval."""
    count = int(subjects.max()) + 1
    if count < FEWEST_SUBJECTS:
        return dict.fromkeys(measures)
    random, at_once = np.random.default_rng(0), max(1, _WEIGHTS_AT_ONCE // len(subjects))
    values: dict[str, list[np.ndarray]] = {name: [] for name in measures}
    for start in range(0, _RESAMPLES, at_once):
        drawn = random.integers(count, size=(min(at_once, _RESAMPLES - start), count))
        weights = np.stack([np.bincount(row, minlength=count) for row in drawn])[:, subjects]
        weights = weights.astype(float)
        for name, measure in measures.items():
            values[name].append(measure(weights))
    # Plain percentiles are too narrow for a small sample (Hesterberg, 2015).
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    return {name: _between(np.concatenate(drawn), tail) for name, drawn in values.items()}


def widened(interval: Interval | None, hits: float, trials: float) -> Interval | None:
    """At least the exact binomial interval. Resampling 20 hits of 20 would claim certainty."""
    if interval is None:
        return None
    low = betaincinv(hits, trials - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1.0
    return min(interval[0], float(low)), max(interval[1], float(high))


def _between(values: np.ndarray, tail: float) -> Interval | None:
    defined = values[~np.isnan(values)]
    if not defined.size:
        return None
    low, high = np.quantile(defined, [tail, 1 - tail]).tolist()
    return low, high
