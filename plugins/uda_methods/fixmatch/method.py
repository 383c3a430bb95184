import torch
from torch import Tensor
from torch.nn import functional as F

from uda_cli.nn import Batch, Losses, Setup
from uda_methods.classifier import Classifier
from uda_methods.fixmatch import FixMatchSettings
from uda_methods.online_labels import OnlineLabels


class FixMatch(Classifier[FixMatchSettings]):
    def __init__(self, setup: Setup[FixMatchSettings]) -> None:
        super().__init__(setup)
        self.label = OnlineLabels(setup.knowledge, len(self.classes))

    def losses(self, batch: Batch) -> Losses:
        settings, source, target = self.settings, batch.source, batch.target
        with torch.no_grad():
            weak = self.head(self.encode(source.inputs, target.plain)).chunk(2)[1]
        goals, sure = self.label(target.index, weak, settings.threshold)
        logits = self.head(self.encode(source.inputs, cut_out(target.pixels, settings.cutout)))
        errors = F.cross_entropy(logits.chunk(2)[1].float(), goals.argmax(1), reduction="none")
        # The mean is over every target image, so the term starts small and grows by itself.
        pseudo = settings.weight * (sure * errors).mean()
        return self.classification(logits, batch) | {"pseudo_labels": pseudo}


def cut_out(pixels: Tensor, share: float) -> Tensor:
    """Fills a random square of each image with the image's mean."""
    places = torch.linspace(0, 1, pixels.shape[-1], device=pixels.device)
    centres = torch.rand(2, len(pixels), 1, 1, device=pixels.device)
    rows, columns = (places - centres).abs() < share / 2
    return pixels.where(~(rows[..., None] & columns[..., None, :]), pixels.mean((2, 3), True))
