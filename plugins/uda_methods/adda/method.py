from collections.abc import Sequence

import torch
from torch.nn import functional as F

from uda_cli.nn import Batch, Losses, Setup, Stage, Update
from uda_methods.adda import ADDASettings
from uda_methods.adversarial import discriminator, domain_errors
from uda_methods.classifier import Classifier
from uda_methods.layers import call_frozen
from uda_methods.snapshot import Snapshot


class ADDA(Classifier[ADDASettings]):
    """`encoder` serves the source at first, and then becomes the target's."""

    per_domain_norm = True

    def __init__(self, setup: Setup[ADDASettings]) -> None:
        super().__init__(setup)
        self.source_encoder = Snapshot(self.encoder)
        self.discriminator = discriminator(self.encoder.width, self.settings.hidden)

    def stages(self) -> Sequence[Stage]:
        share, rate = self.settings.source_share, self.settings.rate
        imitate = Update(self.losses, [self.encoder, self.discriminator])
        return [
            Stage("Source model", [Update(self.on_source, [self.encoder, self.head])], share),
            Stage("Imitation", [imitate], 1 - share, self.source_encoder.follow, rate=rate),
        ]

    def losses(self, batch: Batch) -> Losses:
        source, target = self.source_encoder(batch.source.inputs), self.encoder(batch.target.inputs)
        judged = self.discriminator(torch.cat([source, target.detach()]))
        fooled = F.softplus(-call_frozen(self.discriminator, target).float())
        return {
            "discriminator": domain_errors(judged).mean(),
            "imitation": self.settings.weight * fooled.mean(),
        }
