"""What nearly every method starts from."""

from typing import TypeVar

from torch import Tensor

from uda_cli.nn import Batch, Losses, Method, Setup
from uda_methods.classification import classification_loss
from uda_methods.settings import AdaptationSettings, ClassifierSettings

C = TypeVar("C", bound=ClassifierSettings)


class Classifier(Method[C]):
    """Learns the source's labels by the loss that its settings choose."""

    def __init__(self, setup: Setup[C]) -> None:
        super().__init__(setup)
        if isinstance(self.settings, AdaptationSettings):
            self.per_domain_norm = self.settings.batch_norm == "per-domain"

    def classification(self, logits: Tensor, batch: Batch) -> Losses:
        """The source's rows come first in `logits`; any others are passed over."""
        errors = classification_loss(logits[: len(batch.source)], batch.labels, self.settings)
        return {"classification": errors.mean()}

    def on_source(self, batch: Batch) -> Losses:
        return self.classification(self(batch.source.inputs), batch)
