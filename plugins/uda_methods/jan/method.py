from uda_cli.nn import Batch, Losses
from uda_methods.classifier import Classifier
from uda_methods.discrepancy import KERNELS, joint_mmd
from uda_methods.jan import JANSettings


class JAN(Classifier[JANSettings]):
    def losses(self, batch: Batch) -> Losses:
        features = self.features(batch)
        logits = self.head(features)
        distance = self.settings.weight * KERNELS * joint_mmd(features, logits)
        return self.classification(logits, batch) | {"joint_mmd": distance}
