from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uda_cli.nn import Batch, Losses, Setup, Stage, Update, full_precision
from uda_methods.classifier import Classifier
from uda_methods.mcd import MCDSettings


class MCD(Classifier[MCDSettings]):
    """The two classifiers are `head` plus and minus `offset`, so `head` alone gives their mean."""

    def __init__(self, setup: Setup[MCDSettings]) -> None:
        super().__init__(setup)
        self.offset = nn.Linear(self.encoder.width, len(self.classes))

    def stages(self) -> Sequence[Stage]:
        updates = [
            Update(self.on_source),
            Update(self.oppose, [self.head, self.offset]),
            Update(self.reconcile, [self.encoder], self.settings.repeat),
        ]
        return [Stage("Training", updates)]

    def on_source(self, batch: Batch) -> Losses:
        return self._classify(self.encoder(batch.source.inputs), batch)

    def oppose(self, batch: Batch) -> Losses:
        with torch.no_grad():
            source, target = self.features(batch).chunk(2)
        return self._classify(source, batch) | {"opposition": -self._disagreement(target)}

    def reconcile(self, batch: Batch) -> Losses:
        apart = self.per_domain_norm
        target = self.encoder(batch.target.inputs) if apart else self.features(batch).chunk(2)[1]
        return {"disagreement": self._disagreement(target)}

    def _both(self, features: Tensor) -> tuple[Tensor, Tensor]:
        mean, offset = self.head(features), self.offset(features)
        return mean + offset, mean - offset

    def _classify(self, features: Tensor, batch: Batch) -> Losses:
        first, second = (self.classification(logits, batch) for logits in self._both(features))
        return {name: first[name] + second[name] for name in first}

    def _disagreement(self, features: Tensor) -> Tensor:
        return self.settings.weight * disagreement(*self._both(features))


@full_precision
def disagreement(first: Tensor, second: Tensor) -> Tensor:
    """The mean, over images and classes, of the gap between two sets of probabilities."""
    return (first.softmax(1) - second.softmax(1)).abs().mean()
