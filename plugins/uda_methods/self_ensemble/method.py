import torch
from torch import Tensor, nn

from uda_cli.nn import Batch, Losses, Setup, full_precision, gather
from uda_methods.classifier import Classifier
from uda_methods.online_labels import OnlineLabels
from uda_methods.self_ensemble import SelfEnsembleSettings
from uda_methods.snapshot import Snapshot


class SelfEnsemble(Classifier[SelfEnsembleSettings]):
    per_domain_norm = True

    def __init__(self, setup: Setup[SelfEnsembleSettings]) -> None:
        super().__init__(setup)
        self.teacher = Snapshot(nn.Sequential(self.encoder, self.head))
        self.label = OnlineLabels(setup.knowledge, len(self.classes))

    def losses(self, batch: Batch) -> Losses:
        settings, target = self.settings, batch.target
        self.teacher.follow(1 - settings.momentum)
        goals, sure = self.label(target.index, self.teacher(target.augmented()), settings.threshold)
        logits = self.head(self.features(batch))
        chances = logits.chunk(2)[1].float().softmax(1)
        uneven = gather(sure).mean() * imbalance(chances, self.label.knowledge.mix)
        return self.classification(logits, batch) | {
            "consistency": settings.weight * (sure * (chances - goals).square().mean(1)).mean(),
            "balance": settings.weight * settings.balance * uneven,
        }


@full_precision
def imbalance(chances: Tensor, mix: Tensor | None) -> Tensor:
    """Binary cross-entropies of the mean prediction, against equal classes or the known mix."""
    mean = gather(chances).mean(0)
    goal = torch.full_like(mean, 1 / len(mean)) if mix is None else mix
    return -(goal * (mean + 1e-6).log() + (1 - goal) * ((1 - mean).relu() + 1e-6).log()).sum()
