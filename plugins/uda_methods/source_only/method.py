from uda_cli.nn import Batch, Losses
from uda_methods.classifier import Classifier
from uda_methods.settings import ClassifierSettings


class SourceOnly(Classifier[ClassifierSettings]):
    def losses(self, batch: Batch) -> Losses:
        return self.on_source(batch)
