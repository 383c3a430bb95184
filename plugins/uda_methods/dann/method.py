from uda_cli.nn import Batch, Losses, Setup
from uda_methods.adversarial import Adversary
from uda_methods.classifier import Classifier
from uda_methods.settings import AdversarialSettings


class DANN(Classifier[AdversarialSettings]):
    def __init__(self, setup: Setup[AdversarialSettings]) -> None:
        super().__init__(setup)
        self.adversary = Adversary(self.encoder.width, self.settings)

    def losses(self, batch: Batch) -> Losses:
        features = self.features(batch)
        domain = self.adversary(features, batch).mean()
        return self.classification(self.head(features), batch) | {"domain": domain}
