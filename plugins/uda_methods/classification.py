"""Classification losses, one value for each image."""

import torch
from torch import Tensor
from torch.nn import functional as F

from uda_cli.nn import full_precision, gather
from uda_methods.settings import ClassifierSettings


@full_precision
def classification_loss(logits: Tensor, labels: Tensor, settings: ClassifierSettings) -> Tensor:
    count = logits.shape[1]
    if settings.loss == "wasserstein":
        return wasserstein(logits.softmax(1), unimodal_targets(labels, count))
    if settings.loss == "squared-emd":  # Hou et al., 2016.
        return (logits.softmax(1) - one_hot(labels, count)).cumsum(1).square().sum(1)
    goals = falling_off(labels, count) if settings.loss == "soft-labels" else labels
    return F.cross_entropy(logits, goals, reduction="none")


def wasserstein(probabilities: Tensor, targets: Tensor) -> Tensor:
    """The least cost of moving one distribution onto the other, at one unit a grade."""
    return (probabilities - targets).cumsum(1).abs().sum(1)


def unimodal_targets(labels: Tensor, count: int) -> Tensor:
    """Labels smoothed for confusion with neighbours, and for outliers (Liu et al., 2019)."""
    return 0.8 * one_hot(labels, count) + 0.15 * falling_off(labels, count) + 0.05 / count


def falling_off(labels: Tensor, count: int) -> Tensor:
    """Each grade further from the label is e times less likely (Diaz and Marathe, 2019)."""
    return (-(torch.arange(count, device=labels.device) - labels[:, None]).abs().float()).softmax(1)


@full_precision
def entropy(logits: Tensor) -> Tensor:
    return -(logits.softmax(1) * logits.log_softmax(1)).sum(1)


def certainty(logits: Tensor) -> Tensor:
    """A weight between 1, for a blind guess, and 2. It passes no gradient."""
    return 1 + (-entropy(logits.detach())).exp()


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Over the whole batch, with weights of 0 or 1. It is 0, not NaN, when nothing has weight."""
    return gather(values.float() * weights).sum() / gather(weights).sum().clamp(min=1)


def one_hot(labels: Tensor, count: int) -> Tensor:
    """As floats, and without the check of the labels' range that reads them back to the host."""
    return (labels[:, None] == torch.arange(count, device=labels.device)).float()
