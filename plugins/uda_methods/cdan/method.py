import torch
from torch import Tensor

from uda_cli.nn import Batch, Losses, Setup, gather
from uda_methods.adversarial import Adversary
from uda_methods.cdan import CDANSettings
from uda_methods.classification import certainty
from uda_methods.classifier import Classifier

_WIDEST_PRODUCT, _SKETCH = 4096, 1024


class CDAN(Classifier[CDANSettings]):
    of_features: Tensor
    of_classes: Tensor

    def __init__(self, setup: Setup[CDANSettings]) -> None:
        super().__init__(setup)
        width, classes = self.encoder.width, len(self.classes)
        self.sketched = width * classes > _WIDEST_PRODUCT
        if self.sketched:
            self.register_buffer("of_features", torch.randn(width, _SKETCH))
            self.register_buffer("of_classes", torch.randn(classes, _SKETCH))
        self.adversary = Adversary(_SKETCH if self.sketched else width * classes, self.settings)

    def losses(self, batch: Batch) -> Losses:
        features = self.features(batch)
        logits = self.head(features)
        errors = self.adversary(self.joined(features, logits.detach().softmax(1)), batch)
        if self.settings.entropy:
            weights = certainty(logits)
            errors = errors * weights / gather(weights).mean()
        return self.classification(logits, batch) | {"domain": errors.mean()}

    def joined(self, features: Tensor, probabilities: Tensor) -> Tensor:
        """Their outer product, or a random sketch that keeps its inner products."""
        if self.sketched:
            return (features @ self.of_features) * (probabilities @ self.of_classes) / _SKETCH**0.5
        return (probabilities[:, :, None] * features[:, None]).flatten(1)
