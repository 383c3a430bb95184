"""Distances between the source's and the target's features, each over the whole batch."""

import torch
from torch import Tensor

from uda_cli.nn import full_precision, gather

_BANDWIDTHS = (1 / 8, 1 / 4, 1 / 2, 1, 2)
KERNELS = len(_BANDWIDTHS)


@full_precision
def coral(source: Tensor, target: Tensor) -> Tensor:
    """The squared distance between the covariances, over 4 d^2 (Sun and Saenko, 2016)."""
    return (_covariance(gather(source)) - _covariance(gather(target))).square().mean() / 4


@full_precision
def mmd(source: Tensor, target: Tensor) -> Tensor:
    """Unbiased squared MMD, under the mean of five Gaussian kernels (after Long et al., 2015).

    The bandwidths are multiples of the batch's mean squared distance.
    """
    source, target = gather(source), gather(target)
    return _unbiased(_kernel(torch.cat([source, target])), len(source))


@full_precision
def joint_mmd(features: Tensor, logits: Tensor) -> Tensor:
    """`mmd` with its kernel times one on the probabilities (Long et al., 2017).

    Each argument has the source's rows, then the target's.
    """
    features, logits = (torch.cat([*map(gather, rows.chunk(2))]) for rows in (features, logits))
    on_classes = (-_squared_distances(logits.softmax(1)) / (2 * 0.92**2)).exp()
    return _unbiased(_kernel(features) * on_classes, len(features) // 2)


def _kernel(rows: Tensor) -> Tensor:
    squared = _squared_distances(rows)
    scaled = squared / squared.detach().mean().clamp(min=1e-12)
    return torch.stack([(-scaled / (2 * width)).exp() for width in _BANDWIDTHS]).mean(0)


def _squared_distances(rows: Tensor) -> Tensor:
    rows = rows - rows.mean(0)  # Centring keeps the next lines from cancelling large numbers.
    lengths = rows.square().sum(1)
    return (lengths[:, None] + lengths - 2 * rows @ rows.T).clamp(min=0)


def _unbiased(kernel: Tensor, count: int) -> Tensor:
    within = _off_diagonal_mean(kernel[:count, :count]) + _off_diagonal_mean(kernel[count:, count:])
    return within - 2 * kernel[:count, count:].mean()


def _covariance(rows: Tensor) -> Tensor:
    centred = rows - rows.mean(0)
    return centred.T @ centred / (len(rows) - 1)


def _off_diagonal_mean(square: Tensor) -> Tensor:
    return (square.sum() - square.diagonal().sum()) / (len(square) * (len(square) - 1))
