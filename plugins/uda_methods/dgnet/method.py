from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import Batch, Grid, Images, Losses, MapShape, Setup
from uda_methods.adversarial import Adversary
from uda_methods.autoencoding import at_size, decoder, light_shape, reader, side_by_side
from uda_methods.dgnet import DGNetSettings
from uda_methods.layers import call_frozen, resized
from uda_methods.self_training import SelfTraining

_WEIGHTS = {"reconstruction": 5, "codes": 1, "cycle": 2, "swapped_class": 0.5, "realism": 1}


class Generator(nn.Module):
    """One domain's structure encoder, which sees grey images, and its decoder."""

    def __init__(self, shape: MapShape, width: int, size: int) -> None:
        super().__init__()
        self.reader = reader(MapShape(1, shape.side), size)
        self.decoder = decoder(width + size, shape)

    def structure(self, images: Tensor) -> Tensor:
        return self.reader(images.mean(1, keepdim=True))

    def forward(self, features: Tensor, structure: Tensor) -> Tensor:
        return self.decoder(torch.cat([features, structure], 1))


class DGNet(SelfTraining[DGNetSettings]):
    def __init__(self, setup: Setup[DGNetSettings]) -> None:
        super().__init__(setup)
        settings, width = self.settings, self.encoder.width
        self.shape = light_shape(self.encoder, settings.light_size)
        self.source = Generator(self.shape, width, settings.structure_size)
        self.target = Generator(self.shape, width, settings.structure_size)
        self.critic = reader(self.shape, 1)
        self.adversary = Adversary(width, settings)

    def losses(self, batch: Batch, with_target: bool = True) -> Losses:
        count = len(batch.source)
        features, labels, weights = self.labelled(batch, with_target)
        losses = {"classification": self.classify(self.head(features), labels, weights, count)}
        if not with_target:
            return losses
        real = torch.cat([at_size(images, self.shape) for images in (batch.source, batch.target)])
        structure = self._structures(real)
        # Rolling by half gives each image the class code of its partner in the other domain.
        donated = features.roll(count, 0)
        swapped = self._generate(donated, structure)
        read_back = self.encode(*resized((swapped + 1) / 2, self.encoder.image.side).chunk(2))
        structure_back = self._structures(swapped)
        terms = {
            "reconstruction": F.l1_loss(self._generate(features, structure), real),
            "codes": F.l1_loss(read_back, donated.detach())
            + F.l1_loss(structure_back, structure.detach()),
            "cycle": F.l1_loss(self._generate(read_back.roll(count, 0), structure_back), real),
            "swapped_class": self.classify(
                self.head(read_back).roll(count, 0), labels, weights, count
            ),
            "realism": (call_frozen(self.critic, swapped) - 1).square().mean(),
        }
        on_real, on_fake = self.critic(torch.cat([real, swapped.detach()])).chunk(2)
        losses["critic"] = ((on_real - 1).square() + on_fake.square()).mean()
        losses["domain"] = self.adversary(features, batch).mean()
        return losses | {k: self.settings.generation * _WEIGHTS[k] * v for k, v in terms.items()}

    def reconstructions(self, domains: Mapping[str, Images]) -> dict[str, Grid]:
        def rebuild(name: str, images: Images) -> Tensor:
            own = self.source if name == "source" else self.target
            return own(self.encoder(images.inputs), own.structure(at_size(images, self.shape)))

        return side_by_side(domains, rebuild)

    def _structures(self, images: Tensor) -> Tensor:
        source, target = images.chunk(2)
        return torch.cat([self.source.structure(source), self.target.structure(target)])

    def _generate(self, features: Tensor, structure: Tensor) -> Tensor:
        halves = zip((self.source, self.target), features.chunk(2), structure.chunk(2), strict=True)
        return torch.cat([generate(*codes) for generate, *codes in halves])
