from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from uda_cli.nn import Batch, Losses, Round, Setup, Stage, Update, full_precision, gather
from uda_methods.classification import entropy, one_hot
from uda_methods.classifier import Classifier
from uda_methods.self_training import confidence_penalty
from uda_methods.shot import SHOTSettings


class SHOT(Classifier[SHOTSettings]):
    per_domain_norm = True
    labels: Tensor

    def __init__(self, setup: Setup[SHOTSettings]) -> None:
        super().__init__(setup)
        self.knowledge = setup.knowledge
        self.register_buffer("labels", torch.zeros_like(setup.knowledge.labels))

    def stages(self) -> Sequence[Stage]:
        share, adapt = self.settings.source_share, Update(self.losses, [self.encoder])
        return [
            Stage("Source model", [Update(self.on_source)], share),
            Stage("Adaptation", [adapt], 1 - share, None, self.settings.rounds, self._relabel),
        ]

    def on_source(self, batch: Batch) -> Losses:
        """With labels smoothed by a tenth."""
        logits = self(batch.source.inputs)
        smoothing = 0.1 * confidence_penalty(logits).mean()
        return {k: 0.9 * v + smoothing for k, v in self.classification(logits, batch).items()}

    def losses(self, batch: Batch) -> Losses:
        logits, rows = self(batch.target.inputs).float(), batch.target.index
        weights = torch.full_like(logits[:, 0], self.settings.weight)
        labels, weights = self.knowledge.pin(rows, self.labels[rows], weights)
        return {
            "entropy": entropy(logits).mean(),
            "diversity": sameness(logits, self.knowledge.mix),
            "pseudo_labels": (weights * F.cross_entropy(logits, labels, reduction="none")).mean(),
        }

    def _relabel(self, now: Round) -> None:
        features = now.over_target(self.encoder)
        chances = self.knowledge.matched(self.head(features)).softmax(1)
        self.labels.copy_(nearest_centroids(features, chances))


@full_precision
def sameness(logits: Tensor, mix: Tensor | None) -> Tensor:
    """The negative entropy of the mean prediction or, if the mix is known, its KL to that."""
    mean = gather(logits).softmax(1).mean(0)
    return (mean * ((mean + 1e-6) / (1 if mix is None else mix + 1e-6)).log()).sum()


def nearest_centroids(features: Tensor, chances: Tensor) -> Tensor:
    """Two rounds of k-means by cosine, among the classes that are predicted at all."""
    points, classes = F.normalize(F.pad(features, (0, 1), value=1)), chances.shape[1]
    labels = chances.argmax(1)
    for _ in range(2):
        absent = one_hot(labels, classes).sum(0) == 0
        similarity = points @ F.normalize(chances.T @ points).T
        labels = similarity.masked_fill(absent, -2).argmax(1)
        chances = one_hot(labels, classes)
    return labels
