import torch
from scipy.special import betaincinv
from torch import Tensor

from uda_cli.nn import Batch, Losses, Setup
from uda_methods.adversarial import Adversary
from uda_methods.classification import classification_loss
from uda_methods.classifier import Classifier
from uda_methods.dmrl import DMRLSettings

_QUANTILES = 1024


class DMRL(Classifier[DMRLSettings]):
    shares: Tensor

    def __init__(self, setup: Setup[DMRLSettings]) -> None:
        super().__init__(setup)
        alpha, levels = self.settings.alpha, (torch.arange(_QUANTILES).numpy() + 0.5) / _QUANTILES
        self.adversary = Adversary(self.encoder.width, self.settings)
        # Not every device can draw from a Beta distribution, but each can pick a quantile.
        self.register_buffer("shares", torch.tensor(betaincinv(alpha, alpha, levels)).float())

    def losses(self, batch: Batch) -> Losses:
        settings, labels = self.settings, batch.labels
        share = self.shares[torch.randint(_QUANTILES, (1,), device=labels.device)]

        def mixed(rows: Tensor) -> Tensor:
            """Each row with the one before it. A batch is in random order already."""
            return rows.roll(1, 0).lerp(rows, share)

        features = self.features(batch)
        blends = self.encode(mixed(batch.source.pixels), mixed(batch.target.pixels))
        logits, (source, target) = self.head(features), self.head(blends).float().chunk(2)
        own, other = (classification_loss(source, y, settings) for y in (labels, labels.roll(1)))
        expected = mixed(logits.chunk(2)[1].detach().float().softmax(1))
        return self.classification(logits, batch) | {
            "domain": self.adversary(features, batch).mean(),
            "source_mixup": settings.weight * other.lerp(own, share).mean(),
            "target_mixup": settings.weight * (target.softmax(1) - expected).abs().mean(),
            "domain_mixup": settings.weight * self.adversary(blends, batch).mean(),
        }
