from uda_cli.nn import Batch, Losses, Method
from uda_methods.classification import classification_loss
from uda_methods.settings import ClassifierSettings


class SourceOnly(Method[ClassifierSettings]):
    def losses(self, batch: Batch) -> Losses:
        logits = self(batch.source.inputs)
        return {"classification": classification_loss(logits, batch.labels, self.settings).mean()}
