"""Where to cut an ordinal model's expected grade."""

import numpy as np


def stretched_cuts(on_source: np.ndarray, on_target: np.ndarray) -> np.ndarray:
    """Without knowledge: round the expected grade, once it is stretched about the target's mean.

    An unsure model's expected grades huddle in the middle, and QWK rewards predictions that spread
    as the true grades do. So they are stretched to the spread that the probabilities imply. Both
    domains measure it, since a target of nearly one grade would alone ask for a wild stretch.
    """
    grades = np.arange(on_source.shape[1])
    domains = (on_source, on_target)
    mix = np.mean([rows.mean(0) for rows in domains], 0)
    implied = mix @ (grades - mix @ grades) ** 2
    achieved = np.mean([np.mean((rows @ grades - mix @ grades) ** 2) for rows in domains])
    centre = np.mean(on_target @ grades)
    shrinkage = np.sqrt(achieved / implied) if implied else 1.0
    return centre + (grades[1:] - 0.5 - centre) * shrinkage


def quantile_cuts(expected: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """Given the site's mix: each grade takes its share of the ranking.

    A grade with no share at either end of the scale is put out of every image's reach.
    """
    below, above = mix.cumsum()[:-1], mix[::-1].cumsum()[-2::-1]
    cuts = np.quantile(expected, below / (below + above))
    return np.select([below == 0, above == 0], [-1, len(mix)], cuts)
