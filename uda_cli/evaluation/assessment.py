"""All that labelled images can say of a model's answers, each figure with its uncertainty."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uda_cli.evaluation.intervals import Interval, bootstrap, widened
from uda_cli.evaluation.metrics import (
    Measure,
    area_under_curve,
    main_measures,
    mean_of,
    score,
    value_of,
)
from uda_cli.settings import TaskSettings

_CONFIDENCE_BINS = 10
_SHARES_SET_ASIDE = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
_MOST_CUTS = 20


@dataclass(frozen=True)
class Graded:
    """Row for row: the labels, a model's answers, and the subjects, numbered from 0."""

    true: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    subjects: np.ndarray


def assess(graded: Graded, task: TaskSettings) -> dict[str, Any]:
    true, predicted = graded.true, graded.predicted
    right = true == predicted
    confidence = graded.probabilities[np.arange(len(true)), predicted]
    intervals = bootstrap(main_measures(true, predicted, task), graded.subjects)
    intervals["accuracy"] = _of_share(intervals["accuracy"], right, graded.subjects)
    if right.all() and intervals["accuracy"]:
        intervals |= _without_errors(graded, intervals["accuracy"][0], task)
    bins = _reliability(confidence, right)
    # On a long scale, such as age in years, evenly spaced cuts stand for the rest.
    cuts = range(1, len(task.classes), -(-(len(task.classes) - 1) // _MOST_CUTS))
    return score(true, predicted, task) | {
        "subjects": int(graded.subjects.max()) + 1,
        "intervals": intervals,
        "cuts": [_at_cut(graded, cut, task.classes[cut]) for cut in cuts] if task.ordinal else [],
        "calibration_error": sum(b["n"] * abs(b["confidence"] - b["accuracy"]) for b in bins)
        / len(true),
        "reliability": bins,
        "set_aside": [_setting_aside(share, confidence, right) for share in _SHARES_SET_ASIDE],
    }


def difference(graded: Graded, others: np.ndarray, task: TaskSettings) -> dict[str, Any]:
    """These answers' scores minus those of `others`, on the same resamples."""
    ours, theirs = (main_measures(graded.true, p, task) for p in (graded.predicted, others))

    def gap(name: str) -> Measure:
        return lambda weights: ours[name](weights) - theirs[name](weights)

    gaps = {name: gap(name) for name in ours}
    values = {name: value_of(measure, len(others)) for name, measure in gaps.items()}
    return {"qwk": None, "mae": None} | values | {"intervals": bootstrap(gaps, graded.subjects)}


def _without_errors(graded: Graded, least_accuracy: float, task: TaskSettings) -> dict[str, Any]:
    """Resampling cannot show errors that the sample lacks. As many as could have been missed are
    assumed, each of one grade."""
    missed, spread = 1 - least_accuracy, graded.true.var()
    intervals: dict[str, Any] = {"balanced_accuracy": (least_accuracy, 1.0)}
    if task.ordinal:
        qwk = (1 - missed / (2 * spread + missed), 1.0) if spread else None
        intervals |= {"mae": (0.0, missed), "qwk": qwk}
    return intervals


def _at_cut(graded: Graded, cut: int, name: str) -> dict[str, Any]:
    """The model as a test for this grade or worse."""
    sick, flagged = graded.true >= cut, graded.predicted >= cut
    among = {"sensitivity": sick, "specificity": ~sick}
    measures = {key: mean_of(sick == flagged, group) for key, group in among.items()}
    measures["auc"] = area_under_curve(sick, graded.probabilities[:, cut:].sum(1))
    intervals = bootstrap(measures, graded.subjects)
    for key, group in among.items():
        intervals[key] = _of_share(intervals[key], (sick == flagged)[group], graded.subjects[group])
    if (area := value_of(measures["auc"], len(sick))) is not None:
        intervals["auc"] = _of_area(intervals["auc"], area, sick, graded.subjects)
    values = {key: value_of(measure, len(sick)) for key, measure in measures.items()}
    return {"from": name, "positives": int(sick.sum()), **values, "intervals": intervals}


def _of_share(interval: Interval | None, hits: np.ndarray, subjects: np.ndarray) -> Interval | None:
    """Where all or nearly all images agree, nothing shows that a subject's are independent."""
    if not len(hits):
        return None
    few = min(hits.sum(), (~hits).sum()) < 5
    trials = len(np.unique(subjects)) if few else len(hits)
    return widened(interval, hits.mean() * trials, trials)


def _of_area(
    interval: Interval | None, area: float, sick: np.ndarray, subjects: np.ndarray
) -> Interval | None:
    """With a handful of subjects on one side of a cut, resampling shows too little of them.

    The area then varies at most as a share of that many would (Birnbaum and Klose, 1957).
    """
    fewer = min(len(np.unique(subjects[side])) for side in (sick, ~sick))
    return widened(interval, area * fewer, fewer) if fewer < 20 or area == 1 else interval


def _reliability(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    bins = np.minimum((confidence * _CONFIDENCE_BINS).astype(int), _CONFIDENCE_BINS - 1)
    return [
        {
            "n": int(inside.sum()),
            "confidence": float(confidence[inside].mean()),
            "accuracy": float(right[inside].mean()),
        }
        for inside in (bins == number for number in np.unique(bins))
    ]


def _setting_aside(share: float, confidence: np.ndarray, right: np.ndarray) -> dict[str, float]:
    """Images of equal confidence stay together, so that the order of the rows cannot matter."""
    least = np.sort(confidence)[int(share * len(right))]
    kept = confidence >= least
    return {
        "share": float(1 - kept.mean()),
        "least_confidence": float(least),
        "accuracy": float(right[kept].mean()),
    }
