"""Fits a rule to the target: unaided, to its mix of classes, or to a few labelled images of it."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import Tensor

from uda_cli.calibration.cuts import quantile_cuts, stretched_cuts
from uda_cli.model.knowledge import bias_for_mix
from uda_cli.model.rule import Rule
from uda_cli.settings import TaskSettings

# Standard deviations of the priors that keep a few labels from moving the model far.
_LOG_SCALE_SPREAD, _SLOPE_SPREAD, _BIAS_SPREAD = 0.7, 1.5, 0.7
_FOLDS = 10


def fit_unaided(on_source: Tensor, on_target: Tensor, task: TaskSettings) -> Rule:
    """From the raw logits of some images of each site, and no knowledge of the target."""
    rule = _softened(task)
    if task.favour == "qwk":
        chances = (rule.probabilities(rows).double().numpy() for rows in (on_source, on_target))
        rule.cuts = torch.tensor(stretched_cuts(*chances)).float()
    return rule


def fit_to_mix(on_target: Tensor, mix: Tensor, task: TaskSettings) -> Rule:
    """`on_target` holds the raw logits of the site's images."""
    rule = _softened(task)
    rule.logit_bias = bias_for_mix(rule.logit_scale * on_target, mix)
    return _with_cuts(rule, on_target, mix)


def fit_to_labels(logits: Tensor, labels: Tensor, on_target: Tensor, task: TaskSettings) -> Rule:
    """A temperature, a slope across the grades, and each class's bias, all shrunk towards none.

    The shrinking is also what keeps a class that the labels lack from being ruled out.
    """
    rule, count = _softened(task), len(task.classes)
    rows, answers = (rule.logit_scale * logits).double().numpy(), np.eye(count)[labels.numpy()]
    grades = (np.arange(count) - (count - 1) / 2) * task.ordinal
    spreads = np.array([_LOG_SCALE_SPREAD, _SLOPE_SPREAD, *[_BIAS_SPREAD] * count])

    def cost_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = rows * np.exp(values[0])
        log_chances = log_softmax(scaled + values[1] * grades + values[2:], 1)
        errors = np.exp(log_chances) - answers
        gradient = np.r_[(errors * scaled).sum(), errors.sum(0) @ grades, errors.sum(0)]
        cost = np.square(values / spreads).sum() / 2 - (log_chances * answers).sum()
        return cost, gradient + values / spreads**2

    values = minimize(cost_and_gradient, np.zeros(count + 2), jac=True, method="L-BFGS-B").x
    rule.logit_scale *= float(np.exp(values[0]))
    rule.logit_bias = torch.tensor(values[1] * grades + values[2:]).float()
    return _with_cuts(rule, on_target, rule.probabilities(on_target).mean(0))


def cross_validated(
    logits: Tensor, subjects: np.ndarray, fit: Callable[[Tensor], Rule]
) -> tuple[Tensor, Tensor]:
    """Each image's class and probabilities, under a rule fitted without its subject.

    `fit` takes a mask of the images that it may use.
    """
    folds = torch.from_numpy(np.random.default_rng(0).permutation(subjects.max() + 1)[subjects])
    folds %= _FOLDS
    decisions, chances = torch.zeros_like(folds), torch.zeros_like(logits)
    for fold in folds.unique():
        rule = fit(folds != fold)
        chances[folds == fold] = rule.probabilities(logits[folds == fold])
        decisions[folds == fold] = rule.decide(logits[folds == fold])
    return decisions, chances


def _softened(task: TaskSettings) -> Rule:
    """A grader is overconfident at another site, and its expected grade then ranks in steps."""
    rule = Rule(task)
    rule.logit_scale.fill_(0.5 if task.ordinal else 1)
    return rule


def _with_cuts(rule: Rule, on_target: Tensor, mix: Tensor) -> Rule:
    if rule.task.ordinal:
        severities = rule.severity(on_target).double().numpy()
        rule.cuts = torch.tensor(quantile_cuts(severities, mix.numpy())).float()
    return rule
