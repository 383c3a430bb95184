from uda_cli.nn import Batch, Losses
from uda_methods.classifier import Classifier
from uda_methods.coral import CORALSettings
from uda_methods.discrepancy import coral
from uda_methods.layers import ramp


class CORAL(Classifier[CORALSettings]):
    def losses(self, batch: Batch) -> Losses:
        logits = self.head(self.features(batch))
        weight = self.settings.weight * ramp(batch, self.settings.ramp)
        return self.classification(logits, batch) | {"coral": weight * coral(*logits.chunk(2))}
