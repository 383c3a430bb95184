"""Rounds of class-balanced pseudo-labels, after CBST and CRST (Zou et al., 2018 and 2019)."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import Batch, Knowledge, Losses, Round, Setup, Stage, Update, full_precision
from uda_methods.classification import classification_loss, one_hot, weighted_mean
from uda_methods.classifier import Classifier
from uda_methods.settings import SelfTrainingSettings

S = TypeVar("S", bound=SelfTrainingSettings)


class PseudoLabels(nn.Module):
    """A label for every target image, and a weight of 1 for those that are trusted."""

    labels: Tensor
    weights: Tensor

    def __init__(self, knowledge: Knowledge, settings: SelfTrainingSettings) -> None:
        super().__init__()
        self.knowledge, self.settings = knowledge, settings
        self.register_buffer("labels", torch.zeros_like(knowledge.labels))
        self.register_buffer("weights", torch.zeros(len(knowledge.labels)))

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self.knowledge.pin(rows, self.labels[rows], self.weights[rows])

    def refresh(self, logits: Tensor, now: Round) -> None:
        first, last = self.settings.first_portion, self.settings.last_portion
        portion = first + (last - first) * now.index / max(1, now.count - 1)
        logits = self.knowledge.matched(logits)
        self.labels.copy_(logits.argmax(1))
        self.weights.copy_(most_confident(logits, portion))


class SelfTraining(Classifier[S]):
    """Minimises `losses` on the source alone, and then on both domains, round by round."""

    def __init__(self, setup: Setup[S]) -> None:
        super().__init__(setup)
        self.pseudo = PseudoLabels(setup.knowledge, setup.settings)

    def losses(self, batch: Batch, with_target: bool = True) -> Losses:
        raise NotImplementedError

    def stages(self) -> Sequence[Stage]:
        share, rounds = self.settings.source_share, self.settings.rounds
        return [
            Stage("Warm-up", [Update(partial(self.losses, with_target=False))], share),
            Stage("Self-training", [Update(self.losses)], 1 - share, None, rounds, self.relabel),
        ]

    def relabel(self, now: Round) -> None:
        self.pseudo.refresh(now.over_target(self), now)

    def labelled(self, batch: Batch, with_target: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Features, labels and weights: the source's, then perhaps the target's."""
        labels, weights = batch.labels, torch.ones_like(batch.labels, dtype=torch.float)
        if not with_target:
            return self.encoder(batch.source.inputs), labels, weights
        guessed, trust = self.pseudo(batch.target.index)
        return self.features(batch), torch.cat([labels, guessed]), torch.cat([weights, trust])

    def classify(self, logits: Tensor, labels: Tensor, weights: Tensor, count: int) -> Tensor:
        """The mean loss, with CRST's regulariser on the rows after the source's `count`."""
        penalty = F.pad(self.settings.smoothing * confidence_penalty(logits[count:]), (count, 0))
        return weighted_mean(classification_loss(logits, labels, self.settings) + penalty, weights)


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
