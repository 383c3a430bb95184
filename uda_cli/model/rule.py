"""From a network's logits to probabilities and a class."""

import torch
from torch import Tensor, nn

from uda_cli.settings import Favour, TaskSettings


class Rule(nn.Module):
    """Calibration and decision. Both are fitted once and stored, so each image is judged alone."""

    logit_scale: Tensor
    logit_bias: Tensor
    cuts: Tensor

    def __init__(self, task: TaskSettings) -> None:
        super().__init__()
        self.task = task
        self.register_buffer("logit_scale", torch.ones(()))
        self.register_buffer("logit_bias", torch.zeros(len(task.classes)))
        # Thresholds on the expected grade, if the decision has any.
        self.register_buffer("cuts", torch.zeros(0))

    def probabilities(self, logits: Tensor) -> Tensor:
        return (logits * self.logit_scale + self.logit_bias).softmax(1)

    def severity(self, logits: Tensor) -> Tensor:
        """The expected grade, which the cuts divide. The bias would only disturb its ranking."""
        grades = torch.arange(logits.shape[1], device=logits.device)
        return ((logits * self.logit_scale).softmax(1) * grades).sum(1)

    def decide(self, logits: Tensor, favour: Favour | None = None) -> Tensor:
        favour = favour or self.task.favour
        if favour == "qwk":
            return (self.severity(logits)[:, None] > self.cuts).sum(1)
        if favour == "mae":  # The median.
            return (self.probabilities(logits).cumsum(1) < 0.5).sum(1)
        return self.probabilities(logits).argmax(1)

    def adopt(self, other: "Rule") -> None:
        device = self.cuts.device
        for name, value in other.named_buffers(recurse=False):
            setattr(self, name, value.to(device, torch.float32, copy=True))
