"""DLaReC. The equations, and each departure from the paper, are in docs/dlarec.md."""

from collections.abc import Mapping, Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import Batch, Grid, Images, Losses, Setup, Stage, Update, full_precision, gather
from uda_methods.classifier import Classifier
from uda_methods.discrepancy import coral, mmd
from uda_methods.dlarec import DLaReCSettings
from uda_methods.dlarec.ladder import LadderDecoder
from uda_methods.layers import ToPixels, ramp

_DISCREPANCIES = {"coral": coral, "mmd": mmd}


class DLaReC(Classifier[DLaReCSettings]):
    def __init__(self, setup: Setup[DLaReCSettings]) -> None:
        super().__init__(setup)
        settings, stages, image = self.settings, self.encoder.stages, self.encoder.image
        self.decoder: nn.Module = nn.Identity()
        self.viewer: nn.Module = nn.Identity()
        last: nn.Module = ToPixels(stages[0], image)
        if settings.reconstruction == "stem":
            # A stem's output is no picture, so a small head learns to show it as one.
            self.viewer, (stem, *stages) = last, stages
            last = nn.Sequential(
                nn.Conv2d(stages[0].channels, stem.channels, 3, padding=1), nn.Upsample(stem.side)
            )
        if settings.reconstruction != "none":
            self.decoder = LadderDecoder(
                stages, last, ladder=settings.ladder, dropout=settings.dropout
            )

    def stages(self) -> Sequence[Stage]:
        updates = [Update(self.classify_and_align, [self.encoder, self.head])]
        if self.settings.reconstruction != "none":
            updates.insert(0, Update(self.reconstruct, [self.encoder, self.decoder, self.viewer]))
        return [Stage("Training", updates)]

    def at_backbone_rate(self) -> Sequence[nn.Module]:
        return [self.encoder.backbone, self.decoder]

    def reconstruct(self, batch: Batch) -> Losses:
        maps, goal = self._maps_and_goal(batch.target)
        rebuilt, estimates = self.decoder(maps)
        losses = {"reconstruction": _error(rebuilt, goal)}
        # The middle stages only. A target that took gradients could shrink to meet its estimate.
        middle = zip(estimates[1:], maps[1:-1], strict=True)
        if errors := [_error(estimate, actual.detach()) for estimate, actual in middle]:
            losses["perceptual"] = self.settings.perceptual_weight * sum(errors[1:], errors[0])
        if self.settings.reconstruction == "stem":
            losses["viewer"] = F.mse_loss(self.viewer(rebuilt.detach()), batch.target.pixels)
        return losses

    def classify_and_align(self, batch: Batch) -> Losses:
        settings, features = self.settings, self.features(batch)
        layers = {"features": features, "logits": self.head(features)}
        losses = self.classification(layers["logits"], batch)
        if distance := _DISCREPANCIES.get(settings.discrepancy):
            weight = settings.discrepancy_weight * ramp(batch, settings.ramp)
            for name in settings.layers:
                losses[f"{settings.discrepancy}_{name}"] = weight * distance(*layers[name].chunk(2))
        return losses

    def reconstructions(self, domains: Mapping[str, Images]) -> dict[str, Grid]:
        grid: Grid = {}
        for domain, images in domains.items():
            rebuilt, _ = self.decoder(self._maps_and_goal(images)[0])
            grid |= {domain: images.pixels, f"{domain}, reconstructed": self.viewer(rebuilt)}
        return {"reconstructions": grid}

    def _maps_and_goal(self, images: Images) -> tuple[list[Tensor], Tensor]:
        """F_1..F_L, and what the decoder should make of them. The goal has no shortcut."""
        _, maps = self.encoder.with_stages(images.inputs)
        if self.settings.reconstruction == "stem":
            return maps[1:], maps[0].detach()
        return maps, images.pixels


@full_precision
def _error(estimate: Tensor, goal: Tensor) -> Tensor:
    """The mean squared error, relative to the goal's power where that exceeds 1.

    Some pretrained networks have such large activations that it would drown the other losses.
    """
    return F.mse_loss(estimate, goal) / gather(goal.square().mean()[None]).mean().clamp(min=1)
