from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from uda_cli.nn import Batch, Grid, Images, Losses, Setup, Stage, Update
from uda_methods.autoencoding import at_size, decoder, light_shape, side_by_side
from uda_methods.classifier import Classifier
from uda_methods.drcn import DRCNSettings


class DRCN(Classifier[DRCNSettings]):
    per_domain_norm = True  # Its two updates each see one domain.

    def __init__(self, setup: Setup[DRCNSettings]) -> None:
        super().__init__(setup)
        self.shape = light_shape(self.encoder, self.settings.light_size)
        self.decoder = decoder(self.encoder.width, self.shape)

    def stages(self) -> Sequence[Stage]:
        updates = [
            Update(self.denoise, [self.encoder, self.decoder]),
            Update(self.on_source, [self.encoder, self.head]),
        ]
        return [Stage("Training", updates)]

    def denoise(self, batch: Batch) -> Losses:
        pixels = batch.target.pixels
        noisy = pixels * (torch.rand_like(pixels[:, :1]) >= self.settings.noise)
        error = F.mse_loss(self._rebuild(noisy).float(), at_size(batch.target, self.shape))
        return {"reconstruction": self.settings.weight * error}

    def reconstructions(self, domains: Mapping[str, Images]) -> dict[str, Grid]:
        return side_by_side(domains, lambda _, images: self._rebuild(images.pixels))

    def _rebuild(self, pixels: Tensor) -> Tensor:
        return self.decoder(self.encoder(pixels))
