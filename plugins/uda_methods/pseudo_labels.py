"""Class-balanced pseudo-labels, after CBST and CRST (Zou et al., 2018 and 2019)."""

import torch
from torch import Tensor, nn

from uda_cli.nn import Round, full_precision
from uda_methods.classification import one_hot
from uda_methods.settings import SelfTrainingSettings


class PseudoLabels(nn.Module):
    """A label for every target image, and a weight of 1 for those that are trusted."""

    labels: Tensor
    weights: Tensor

    def __init__(self, count: int, settings: SelfTrainingSettings) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("labels", torch.zeros(count, dtype=torch.long))
        self.register_buffer("weights", torch.zeros(count))

    def refresh(self, logits: Tensor, now: Round) -> None:
        first, last = self.settings.first_portion, self.settings.last_portion
        portion = first + (last - first) * now.index / max(1, now.count - 1)
        self.labels.copy_(logits.argmax(1))
        self.weights.copy_(most_confident(logits, portion))


def most_confident(logits: Tensor, portion: float) -> Tensor:
    """A mask of the surest `portion` of each predicted class, and of at least one image of it."""
    predicted = one_hot(logits.argmax(1), logits.shape[1])
    # The log-odds rank images as their confidence does, but do not tie once it rounds to 1.
    odds = logits.amax(1) - logits.masked_fill(predicted > 0, -torch.inf).logsumexp(1)
    order = odds.argsort(descending=True, stable=True)
    ranked = predicted[order]
    quota = (portion * ranked.sum(0) + 1e-3).floor().clamp(min=1)
    kept = (ranked * (ranked.cumsum(0) <= quota)).sum(1)
    return torch.empty_like(kept).scatter_(0, order, kept)


@full_precision
def confidence_penalty(logits: Tensor) -> Tensor:
    """CRST's MRKLD regulariser for each image: cross-entropy against the uniform distribution."""
    return -logits.log_softmax(1).mean(1)
