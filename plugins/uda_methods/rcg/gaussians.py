"""Posteriors, their merging by grade, and the priors that they are held to."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import full_precision

_LOG_VARIANCE_LIMIT = 8


class Gaussian(NamedTuple):
    mean: Tensor
    variance: Tensor

    @classmethod
    def from_outputs(cls, mean: Tensor, log_variance: Tensor) -> Self:
        """The variance is bounded softly, so that no one image can take over its group."""
        bounded = _LOG_VARIANCE_LIMIT * (log_variance.float() / _LOG_VARIANCE_LIMIT).tanh()
        return cls(mean.float(), bounded.exp())

    def sample(self) -> Tensor:
        return self.mean + self.variance.sqrt() * torch.randn_like(self.mean)

    def standard_kl(self) -> Tensor:
        """KL to N(0, I) for each row, averaged over the dimensions."""
        return (self.mean.square() + self.variance - self.variance.log() - 1).mean(1) / 2


@full_precision
def merge_groups(members: Tensor, images: Gaussian, *, product: bool) -> Gaussian:
    """One posterior for each grade; `members` is images x grades. An empty grade gets N(0, 1)."""
    empty = (members.sum(0) == 0).float()[:, None]
    if product:
        precision = members.T @ images.variance.reciprocal() + empty
        return Gaussian(members.T @ (images.mean / images.variance) / precision, 1 / precision)
    count = members.sum(0)[:, None] + empty
    return Gaussian(members.T @ images.mean / count, (members.T @ images.variance + empty) / count)


class RecursivePrior(nn.Module):
    """Per dimension, c_1 ~ N(mu_1, 1) and c_k ~ N(c_(k-1) + Delta_k, sigma_k^2)."""

    def __init__(self, grades: int, size: int, sigmas: float) -> None:
        super().__init__()
        self.sigmas = sigmas
        # Flat, so that weight decay passes them by. The chain starts centred, with wide sigmas.
        self.first = nn.Parameter(torch.full((size,), (1 - grades) / 2))
        self.log_gaps = nn.Parameter(torch.zeros((grades - 1) * size))
        self.spreads = nn.Parameter(torch.full(((grades - 1) * size,), 2.0))

    def gaps_and_sigmas(self) -> tuple[Tensor, Tensor]:
        """Delta and sigma for grades 2..K. Whatever is learned, Delta >= `sigmas` x sigma."""
        gaps = self.log_gaps.exp().view(-1, len(self.first))
        return gaps, gaps / self.sigmas * self.spreads.sigmoid().view_as(gaps)

    def kl(self, groups: Gaussian, present: Tensor) -> Tensor:
        return chain_kl(self.first, *self.gaps_and_sigmas(), groups, present)


@full_precision
def chain_kl(
    first: Tensor, gaps: Tensor, sigmas: Tensor, groups: Gaussian, present: Tensor
) -> Tensor:
    """KL from the present grades' posteriors to the prior, averaged over the dimensions.

    The prior is a Markov chain, so the KL is a sum of one term for each present grade, given the
    present grade before it. That needs no matrix inverse, and marginalises absent grades out.
    """
    errors = groups.mean - torch.cat([first[None], gaps]).cumsum(0)
    index = torch.arange(len(present), device=present.device)
    earlier = (index < index[:, None]) & (present > 0)
    previous = torch.where(earlier, index, -1).amax(1, keepdim=True)
    before = (index == previous).float()
    # Summing the links between the two, rather than subtracting totals, keeps small sigmas exact.
    links = ((index > previous) & (index <= index[:, None])).float()
    variance = links @ F.pad(sigmas.square(), (0, 0, 1, 0), value=1)
    spread = (errors - before @ errors).square() + groups.variance + before @ groups.variance
    terms = spread / variance + variance.log() - groups.variance.log() - 1
    return (terms.mean(1) * present).sum() / 2
