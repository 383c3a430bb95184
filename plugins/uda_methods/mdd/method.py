from torch import Tensor, nn

from uda_cli.nn import Batch, Losses, Setup, full_precision
from uda_methods.adversarial import reverse_gradient
from uda_methods.classifier import Classifier
from uda_methods.mdd import MDDSettings


class MDD(Classifier[MDDSettings]):
    def __init__(self, setup: Setup[MDDSettings]) -> None:
        super().__init__(setup)
        width, hidden = self.encoder.width, self.settings.hidden
        self.adversary = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(), nn.Linear(hidden, len(self.classes))
        )

    def losses(self, batch: Batch) -> Losses:
        features = self.features(batch)
        logits = self.head(features)
        rival = self.adversary(reverse_gradient(features, batch, self.settings.reversal))
        disparity = margin_disparity(rival, logits.argmax(1), self.settings.margin)
        return self.classification(logits, batch) | {"disparity": disparity}


@full_precision
def margin_disparity(rival: Tensor, predicted: Tensor, margin: float) -> Tensor:
    source, target = rival.log_softmax(1).gather(1, predicted[:, None]).chunk(2)
    return -margin * source.mean() - (1e-6 - target.expm1()).log().mean()
