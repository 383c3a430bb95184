from uda_cli.nn import Batch, Losses
from uda_methods.classifier import Classifier
from uda_methods.dan import DANSettings
from uda_methods.discrepancy import KERNELS, mmd


class DAN(Classifier[DANSettings]):
    def losses(self, batch: Batch) -> Losses:
        features = self.features(batch)
        distance = self.settings.weight * KERNELS * mmd(*features.chunk(2))
        return self.classification(self.head(features), batch) | {"mmd": distance}
