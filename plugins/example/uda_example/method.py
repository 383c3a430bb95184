from torch.nn import functional as F

from uda_cli.nn import Batch, Losses, Method
from uda_example import EntropySettings


class Entropy(Method[EntropySettings]):
    def losses(self, batch: Batch) -> Losses:
        source, target = self(batch.inputs).chunk(2)
        entropy = -(target.softmax(1) * target.log_softmax(1)).sum(1).mean()
        return {
            "classification": F.cross_entropy(source, batch.labels),
            "entropy": self.settings.weight * batch.progress * entropy,
        }
