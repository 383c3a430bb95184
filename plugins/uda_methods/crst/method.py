from uda_cli.nn import Batch, Losses
from uda_methods.self_training import SelfTraining
from uda_methods.settings import SelfTrainingSettings


class CRST(SelfTraining[SelfTrainingSettings]):
    def losses(self, batch: Batch, with_target: bool = True) -> Losses:
        features, labels, weights = self.labelled(batch, with_target)
        loss = self.classify(self.head(features), labels, weights, len(batch.source))
        return {"classification": loss}
