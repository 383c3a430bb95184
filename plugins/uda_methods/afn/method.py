from torch import Tensor

from uda_cli.nn import Batch, Losses, full_precision
from uda_methods.afn import AFNSettings
from uda_methods.classification import entropy
from uda_methods.classifier import Classifier


class AFN(Classifier[AFNSettings]):
    def losses(self, batch: Batch) -> Losses:
        features = self.features(batch)
        logits = self.head(features)
        return self.classification(logits, batch) | {
            "norm": self.settings.weight * 2 * longer(features),  # One mean for each domain.
            "entropy": self.settings.entropy * entropy(logits.chunk(2)[1]).mean(),
        }


@full_precision
def longer(features: Tensor) -> Tensor:
    """Asks each vector to grow by 1. Its value is always 1; only its gradient matters."""
    lengths = features.norm(dim=1)
    return (lengths - lengths.detach() - 1).square().mean()
