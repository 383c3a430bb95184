from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import Batch, Grid, Images, Losses, Setup, full_precision, gather
from uda_methods.adversarial import Adversary
from uda_methods.autoencoding import at_size, decoder, light_shape, reader, side_by_side
from uda_methods.classifier import Classifier
from uda_methods.dsn import DSNSettings


class DSN(Classifier[DSNSettings]):
    def __init__(self, setup: Setup[DSNSettings]) -> None:
        super().__init__(setup)
        width, self.shape = self.encoder.width, light_shape(self.encoder, self.settings.light_size)
        self.private = nn.ModuleDict({n: reader(self.shape, width) for n in ("source", "target")})
        # Unbounded, these layers can blow up at a high rate, and take the shared encoder along.
        self.decoder = nn.Sequential(decoder(width, self.shape), nn.Tanh())
        self.adversary = Adversary(width, self.settings)

    def losses(self, batch: Batch) -> Losses:
        settings, shared = self.settings, self.features(batch)
        real = [at_size(images, self.shape) for images in (batch.source, batch.target)]
        private = [read(each) for read, each in zip(self.private.values(), real, strict=True)]
        rebuilt = self.decoder(shared + torch.cat(private))
        overlaps = torch.stack(list(map(overlap, shared.chunk(2), private)))
        return self.classification(self.head(shared), batch) | {
            "reconstruction": settings.reconstruction * 2 * shape_error(rebuilt, torch.cat(real)),
            "difference": settings.difference * overlaps.sum(),
            "similarity": settings.similarity * self.adversary(shared, batch).mean(),
        }

    def reconstructions(self, domains: Mapping[str, Images]) -> dict[str, Grid]:
        def rebuild(name: str, images: Images) -> Tensor:
            real = at_size(images, self.shape)
            rebuilt = self.decoder(self.encoder(images.inputs) + self.private[name](real))
            # The loss leaves each picture's brightness free, so it is taken from the original.
            return rebuilt + (real - rebuilt).mean((1, 2, 3), keepdim=True)

        return side_by_side(domains, rebuild)


@full_precision
def shape_error(rebuilt: Tensor, real: Tensor) -> Tensor:
    """The paper's scale-invariant squared error: the variance of each image's errors."""
    return (rebuilt - real).flatten(1).var(1, correction=0).mean()


@full_precision
def overlap(shared: Tensor, private: Tensor) -> Tensor:
    """0 if the two codes lie in orthogonal subspaces."""
    return (F.normalize(gather(shared)).T @ F.normalize(gather(private))).square().mean()
