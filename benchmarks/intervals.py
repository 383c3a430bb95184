"""How often eval's 95 % intervals hold the truth, on simulated sites whose truth is known.

Usage: python benchmarks/intervals.py

A subject has two images, which share a grade and most of the model's error.
"""

from collections import defaultdict

import numpy as np
import runner
from scipy.special import softmax

from uda_cli.evaluation.assessment import Graded, assess, difference
from uda_cli.evaluation.metrics import area_under_curve, main_measures, mean_of, value_of
from uda_cli.settings import TaskSettings

TASK = TaskSettings(classes=list("012"), ordinal=True)
MIX = [0.55, 0.25, 0.2]
SUBJECTS, SITES = (25, 200), 500


def site(subjects: int, random: np.random.Generator) -> tuple[Graded, np.ndarray]:
    """One model's answers, and a second, somewhat worse model's."""
    true = random.choice(3, subjects, p=MIX).repeat(2)
    seen = true + random.normal(0, 0.6, subjects).repeat(2) + random.normal(0, 0.3, len(true))
    chances = softmax(-((seen[:, None] - np.arange(3)) ** 2), 1)
    other = (seen + random.normal(0, 0.5, len(true))).round().clip(0, 2).astype(int)
    return Graded(true, chances.argmax(1), chances, np.arange(subjects).repeat(2)), other


def truths() -> dict[str, float]:
    graded, other = site(500_000, np.random.default_rng(0))
    sick, flagged = graded.true >= 2, graded.predicted >= 2
    measures = main_measures(graded.true, graded.predicted, TASK) | {
        "sensitivity": mean_of(flagged, sick),
        "specificity": mean_of(~flagged, ~sick),
        "auc": area_under_curve(sick, graded.probabilities[:, 2:].sum(1)),
        "other": main_measures(graded.true, other, TASK)["qwk"],
    }
    values = {name: value_of(measure, len(other)) or 0 for name, measure in measures.items()}
    return values | {"qwk_difference": values["qwk"] - values.pop("other")}


def coverage(subjects: int, truth: dict[str, float]) -> dict[str, float]:
    held, random = defaultdict(list), np.random.default_rng(subjects)
    for _ in range(SITES):
        graded, other = site(subjects, random)
        scores = assess(graded, TASK)
        intervals = scores["intervals"] | scores["cuts"][1]["intervals"]
        intervals["qwk_difference"] = difference(graded, other, TASK)["intervals"]["qwk"]
        for name, interval in intervals.items():
            if interval:
                held[name].append(interval[0] <= truth[name] <= interval[1])
    return {name: float(np.mean(hits)) for name, hits in held.items()}


if __name__ == "__main__":
    truth = truths()
    for subjects in SUBJECTS:
        if all(row["subjects"] != subjects for row in runner.recorded("coverage")):
            runner.append("coverage", {"subjects": subjects} | coverage(subjects, truth))
    rows = runner.recorded("coverage")
    names = [name for name in rows[0] if name in truth]
    lines = ([name, *(f"{row[name]:.1%}" for row in rows)] for name in names)
    print(runner.markdown(["Subjects", *(str(row["subjects"]) for row in rows)], lines))
