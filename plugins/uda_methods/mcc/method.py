from torch import Tensor

from uda_cli.nn import Batch, Losses, full_precision, gather
from uda_methods.classification import certainty
from uda_methods.classifier import Classifier
from uda_methods.mcc import MCCSettings


class MCC(Classifier[MCCSettings]):
    def losses(self, batch: Batch) -> Losses:
        logits = self.head(self.features(batch))
        confusion = class_confusion(logits.chunk(2)[1] / self.settings.temperature)
        return self.classification(logits, batch) | {"confusion": self.settings.weight * confusion}


@full_precision
def class_confusion(logits: Tensor) -> Tensor:
    logits = gather(logits)
    chances, weights = logits.softmax(1), certainty(logits)
    together = chances.T @ (chances * (weights / weights.mean())[:, None])
    shares = together / (together.sum(1, keepdim=True) + 1e-8)
    return (shares.sum() - shares.diagonal().sum()) / len(shares)
