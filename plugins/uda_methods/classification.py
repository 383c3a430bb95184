"""Classification losses, one value for each image."""

import torch
from torch import Tensor
from torch.nn import functional as F

from uda_cli.nn import full_precision
from uda_methods.settings import ClassifierSettings


@full_precision
def classification_loss(logits: Tensor, labels: Tensor, settings: ClassifierSettings) -> Tensor:
    if settings.loss == "wasserstein":
        return wasserstein(logits.softmax(1), unimodal_targets(labels, logits.shape[1]))
    return F.cross_entropy(logits, labels, reduction="none")


def wasserstein(probabilities: Tensor, targets: Tensor) -> Tensor:
    """The least cost of moving one distribution onto the other, at one unit a grade."""
    return (probabilities - targets).cumsum(1).abs().sum(1)


def unimodal_targets(labels: Tensor, count: int) -> Tensor:
    """Labels smoothed for confusion with neighbours, and for outliers (Liu et al., 2019)."""
    distance = (torch.arange(count, device=labels.device) - labels[:, None]).abs().float()
    return 0.8 * (distance == 0) + 0.15 * (-distance).softmax(1) + 0.05 / count


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """With weights of 0 or 1. It is 0, not NaN, when nothing has weight."""
    return (values.float() * weights).sum() / weights.sum().clamp(min=1)


def one_hot(labels: Tensor, count: int) -> Tensor:
    """As floats, and without the check of the labels' range that reads them back to the host."""
    return (labels[:, None] == torch.arange(count, device=labels.device)).float()
