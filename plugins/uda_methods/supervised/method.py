from uda_cli.nn import Batch, Losses, Setup
from uda_methods.classification import classification_loss
from uda_methods.classifier import Classifier
from uda_methods.settings import ClassifierSettings


class Supervised(Classifier[ClassifierSettings]):
    def __init__(self, setup: Setup[ClassifierSettings]) -> None:
        super().__init__(setup)
        self.knowledge = setup.knowledge

    def losses(self, batch: Batch) -> Losses:
        logits, given = self(batch.inputs), self.knowledge.labels[batch.target.index]
        errors = classification_loss(logits.chunk(2)[1], given, self.settings)
        return self.classification(logits, batch) | {"target_labels": errors.mean()}
