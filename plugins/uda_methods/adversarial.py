"""Telling the domains apart, and learning features that prevent it (Ganin et al., 2016)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import Batch, full_precision
from uda_methods.layers import scale_gradient
from uda_methods.settings import AdversarialSettings


def discriminator(width: int, hidden: int) -> nn.Module:
    """From features to the logit of "source". It has no batch norm, so rows never interact."""
    return nn.Sequential(
        nn.Linear(width, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, hidden),
        nn.ReLU(inplace=True),
        nn.Linear(hidden, 1),
        nn.Flatten(0),
    )


def reverse_gradient(values: Tensor, batch: Batch, strength: float) -> Tensor:
    """The reversal rises as 2 / (1 + exp(-10 progress)) - 1, so the adversary learns first."""
    return scale_gradient(values, -strength * (5 * batch.progress).tanh())


@full_precision
def domain_errors(logits: Tensor) -> Tensor:
    """Each row's cross-entropy, where the first half is the source's."""
    source, target = logits.chunk(2)
    return F.softplus(torch.cat([-source, target]))


class Adversary(nn.Module):
    """A discriminator behind a gradient reversal."""

    def __init__(self, width: int, settings: AdversarialSettings) -> None:
        super().__init__()
        self.network, self.strength = discriminator(width, settings.hidden), settings.reversal

    def forward(self, features: Tensor, batch: Batch) -> Tensor:
        """Each row's error. `features` has the source's rows and then the target's."""
        return domain_errors(self.network(reverse_gradient(features, batch, self.strength)))
