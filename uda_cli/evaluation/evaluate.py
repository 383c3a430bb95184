"""Scores a run on labelled images, and says how those images relate to its training."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from uda_cli.data.classes import labelled_items
from uda_cli.data.pool import list_pool
from uda_cli.data.prepare import Identified
from uda_cli.errors import InputError, listed
from uda_cli.evaluation.answers import answers, subject_numbers
from uda_cli.evaluation.assessment import Graded, assess, difference
from uda_cli.evaluation.metrics import score
from uda_cli.runs.opened import OpenedRun
from uda_cli.runs.seen import Seen, subject_hash
from uda_cli.settings import Favour, InputSettings


def evaluate(
    run: OpenedRun,
    data: InputSettings,
    drop_labels: Sequence[str] = (),
    against: OpenedRun | None = None,
) -> dict[str, Any]:
    predictor = run.predictor
    task = predictor.task.dropping(drop_labels)
    if against:
        _check_comparable(run, against)
    pool = list_pool(data, labelled=True, views=task.views)
    items, labels = labelled_items(pool, task)
    if not items:
        raise InputError(
            f"{pool.name} has no labels to score against. Name labelled images with --data, "
            "or use `uda predict`."
        )
    every = answers(predictor, items, data)
    used = run.seen.was_told(every.identified(items))
    if against:
        used |= against.seen.was_told(every.identified(items))
    if used.all():
        raise InputError(
            f"Every image of {pool.name} was used as a target label, or shows the same subject as "
            "one, so a score on them would be too high. Name other labelled images with --data."
        )
    found = every.only(~used)
    rule = predictor.rule_on_cpu()
    chances = rule.probabilities(found.logits)
    subjects = subject_numbers(scored := found.identified(items))
    true = np.array(labels)[found.indices]
    graded = Graded(true, rule.decide(found.logits).numpy(), chances.double().numpy(), subjects)
    rules: list[Favour] = ["accuracy", "mae"] if task.ordinal else []
    rules += ["qwk"] if len(rule.cuts) else []
    scores = assess(graded, task) | {
        "favour": task.favour,
        "when_favoured": {
            name: score(true, rule.decide(found.logits, name).numpy(), task)[name] for name in rules
        },
        "told": [asdict(each) for each in predictor.told],
        "left_out": len(pool.items) - len(true),
        "overlap": _overlap(run.seen, scored) | {"used_as_labels": int(used.sum())},
    }
    if against:
        theirs, other = answers(against.predictor, items, data), against.predictor.rule_on_cpu()
        logits = theirs.only(np.isin(theirs.indices, found.indices)).logits
        decisions = other.decide(logits).numpy()
        scores["against"] = {
            "run": against.folder.path.resolve().name,
            "favour": other.task.favour,
            "told": [asdict(each) for each in against.predictor.told],
            "overlap": _overlap(against.seen, scored),
            "difference": difference(graded, decisions, task),
        }
    return scores


def _check_comparable(run: OpenedRun, other: OpenedRun) -> None:
    ours, theirs = run.predictor.task, other.predictor.task
    for what in ("classes", "views"):
        if getattr(ours, what) != getattr(theirs, what):
            raise InputError(
                f"{run.folder.path} has the {what} [{listed(getattr(ours, what))}], and "
                f"{other.folder.path} has [{listed(getattr(theirs, what))}]. "
                "Compare runs that were trained for the same task."
            )


def _overlap(seen: Seen, found: Identified) -> dict[str, int]:
    trained = np.array([image in seen.labelled_images for image, _ in found])
    known = np.array(
        [key is not None and subject_hash(key) in seen.labelled_subjects for _, key in found]
    )
    return {
        "trained_on": int(trained.sum()),
        "same_subject": int((known & ~trained).sum()),
        "adapted_on": sum(image in seen.adapted_images for image, _ in found),
    }
