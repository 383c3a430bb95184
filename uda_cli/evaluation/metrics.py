"""Scores over all of a model's classes, whether or not the data has each of them.

A measure maps weights (resamples x images) to one value for each resample, NaN if it is undefined.
Weights of 1 give the score itself, and a bootstrap's counts give its spread.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from uda_cli.settings import TaskSettings

Measure = Callable[[np.ndarray], np.ndarray]


def score(true: np.ndarray, predicted: np.ndarray, task: TaskSettings) -> dict[str, Any]:
    """A value that is undefined is None, and `undefined` says why."""
    count = len(task.classes)
    confusion = np.bincount(true * count + predicted, minlength=count**2).reshape(count, count)
    support = confusion.sum(1)
    recall = {
        name: float(confusion[index, index] / support[index]) if support[index] else None
        for index, name in enumerate(task.classes)
    }
    values = {
        name: value_of(measure, len(true))
        for name, measure in main_measures(true, predicted, task).items()
    }
    undefined = {
        f"recall.{name}": "no image has this class" for name in recall if recall[name] is None
    }
    if not task.ordinal:
        undefined |= dict.fromkeys(("qwk", "mae"), "the classes are not ordered")
    elif values["qwk"] is None:
        undefined["qwk"] = "every label and every prediction is the same class"
    return {
        "n": len(true),
        **{name: values.get(name) for name in ("accuracy", "balanced_accuracy", "qwk", "mae")},
        "classes": task.classes,
        "counts": support.tolist(),
        "recall": recall,
        "confusion": confusion.tolist(),
        "undefined": undefined,
    }


def main_measures(
    true: np.ndarray, predicted: np.ndarray, task: TaskSettings
) -> dict[str, Measure]:
    measures = {
        "accuracy": mean_of(true == predicted),
        "balanced_accuracy": balanced_accuracy(true, predicted),
    }
    if task.ordinal:
        measures |= {"qwk": quadratic_kappa(true, predicted), "mae": mean_of(abs(true - predicted))}
    return measures


def value_of(measure: Measure, images: int) -> float | None:
    value = float(measure(np.ones((1, images)))[0])
    return None if np.isnan(value) else value


def mean_of(values: np.ndarray, among: np.ndarray | None = None) -> Measure:
    counted = np.ones(len(values)) if among is None else among.astype(float)
    return lambda weights: _ratio(weights @ (values * counted), weights @ counted)


def balanced_accuracy(true: np.ndarray, predicted: np.ndarray) -> Measure:
    """The mean recall of the classes that are present."""
    members = _indicator(true)

    def measure(weights: np.ndarray) -> np.ndarray:
        return np.nanmean(_ratio((weights * (true == predicted)) @ members, weights @ members), 1)

    return measure


def quadratic_kappa(true: np.ndarray, predicted: np.ndarray) -> Measure:
    """One minus the mean squared error, over what it would be if the two were unrelated."""
    terms = np.stack(
        [np.ones_like(true), true, predicted, true * predicted, true**2 + predicted**2]
    )

    def measure(weights: np.ndarray) -> np.ndarray:
        count, first, second, products, squares = terms @ weights.T
        return 1 - _ratio(count * (squares - 2 * products), count * squares - 2 * first * second)

    return measure


def area_under_curve(positive: np.ndarray, scores: np.ndarray) -> Measure:
    """The chance that a positive image scores above a negative one. A tie counts half."""
    levels = _indicator(scores)

    def measure(weights: np.ndarray) -> np.ndarray:
        positives, negatives = (weights * positive) @ levels, (weights * ~positive) @ levels
        wins = (positives * (negatives.cumsum(1) - negatives / 2)).sum(1)
        return _ratio(wins, positives.sum(1) * negatives.sum(1))

    return measure


def _indicator(values: np.ndarray) -> csr_array:
    """Images x distinct values, the values in rising order."""
    columns = np.unique(values, return_inverse=True)[1]
    return csr_array((np.ones(len(values)), (np.arange(len(values)), columns)))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(above.shape, np.nan), where=below != 0)
