"""Scores over all of a model's classes, whether or not the data has each of them."""

from typing import Any

import numpy as np

from uda_cli.settings import TaskSettings

NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "qwk": "QWK",
    "mae": "MAE",
}


def score(true: np.ndarray, predicted: np.ndarray, task: TaskSettings) -> dict[str, Any]:
    """A value that is undefined is None, and `undefined` says why."""
    count = len(task.classes)
    confusion = np.bincount(true * count + predicted, minlength=count**2).reshape(count, count)
    support = confusion.sum(1)
    recall = {
        name: float(confusion[index, index] / support[index]) if support[index] else None
        for index, name in enumerate(task.classes)
    }
    qwk = quadratic_kappa(confusion) if task.ordinal else None
    undefined = {
        f"recall.{name}": "no image has this class" for name in recall if recall[name] is None
    }
    if not task.ordinal:
        undefined |= dict.fromkeys(("qwk", "mae"), "the classes are not ordered")
    elif qwk is None:
        undefined["qwk"] = "every label and every prediction is the same class"
    return {
        "n": len(true),
        "accuracy": float(np.mean(true == predicted)),
        "balanced_accuracy": float(np.mean([r for r in recall.values() if r is not None])),
        "qwk": qwk,
        "mae": float(np.abs(true - predicted).mean()) if task.ordinal else None,
        "classes": task.classes,
        "counts": support.tolist(),
        "recall": recall,
        "confusion": confusion.tolist(),
        "undefined": undefined,
    }


def quadratic_kappa(confusion: np.ndarray) -> float | None:
    grades = np.arange(len(confusion))
    cost = (grades[:, None] - grades) ** 2
    by_chance = (cost * np.outer(confusion.sum(1), confusion.sum(0) / confusion.sum())).sum()
    return float(1 - (cost * confusion).sum() / by_chance) if by_chance else None


def formatted(name: str, value: float) -> str:
    return f"{value:.3f}" if name in ("qwk", "mae") else f"{value:.1%}"


def headline(scores: dict[str, Any]) -> str:
    defined = [name for name in ("accuracy", "qwk", "mae") if scores[name] is not None]
    return ", ".join(f"{NAMES[name]} {formatted(name, scores[name])}" for name in defined)
