"""Chooses the images whose labels will teach the most about a site."""

import numpy as np
import torch

from uda_cli import console
from uda_cli.data.pool import Item, list_pool
from uda_cli.errors import InputError
from uda_cli.evaluation.answers import answers, subject_numbers
from uda_cli.model.rule import Rule
from uda_cli.runs.opened import OpenedRun
from uda_cli.settings import InputSettings


def suggest(run: OpenedRun, data: InputSettings, count: int, seed: int) -> list[Item]:
    predictor = run.predictor
    pool = list_pool(data, labelled=False, views=predictor.task.views, for_training=True)
    found = answers(predictor, pool.items, data)
    found = found.only(~run.seen.was_told(found.identified(pool.items)))
    if not len(found.indices):
        raise InputError(
            f"The run has had labels for every subject of {pool.name}. Name others with --data."
        )
    subjects = subject_numbers(found.identified(pool.items))
    order = ranking(predictor.rule_on_cpu(), found.logits)
    chosen = order[evenly(subjects[order], count, np.random.default_rng(seed))]
    if len(chosen) < count:
        console.say(f"{pool.name} has only {len(chosen):,} subjects to choose from.")
    return [pool.items[index] for index in found.indices[chosen]]


def ranking(rule: Rule, logits: torch.Tensor) -> np.ndarray:
    """By expected grade, or else by class and then by confidence."""
    if rule.task.ordinal:
        return rule.severity(logits).argsort(stable=True).numpy()
    confidence, classes = rule.probabilities(logits).max(1)
    return np.lexsort((confidence.numpy(), classes.numpy()))


def evenly(subjects: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Places at equal intervals along a ranking, each moved to the nearest subject not yet taken.

    They come shuffled, since their order would tell the grader what the model thinks.
    """
    count = min(count, len(np.unique(subjects)))
    free, chosen = np.arange(len(subjects)), []
    for goal in random.permutation((np.arange(count) + random.random()) / count):
        chosen.append(place := free[abs(free + 0.5 - goal * len(subjects)).argmin()])
        free = free[subjects[free] != subjects[place]]
    return np.array(chosen)
