"""What the model last made of some target images."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import full_precision, gather


class Memory(nn.Module):
    """An image's slot is its row modulo the size, so a large target costs no more than a small."""

    features: Tensor
    logits: Tensor
    filled: Tensor

    def __init__(self, size: int, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("features", torch.zeros(size, width))
        self.register_buffer("logits", torch.zeros(size, classes))
        self.register_buffer("filled", torch.zeros(size))

    def write(self, rows: Tensor, features: Tensor, logits: Tensor) -> None:
        slots = gather(rows) % len(self.filled)
        # Images that share a slot all write the first one's values, so no write can win a race.
        first = (slots[:, None] == slots).byte().argmax(1)
        self.features[slots] = F.normalize(gather(features.float())[first])
        self.logits[slots] = gather(logits.float())[first]
        self.filled.index_fill_(0, slots, 1)

    @full_precision
    def nearest(self, features: Tensor, count: int) -> Tensor:
        """For each row, the slots of the most similar images, its own included."""
        similarity = F.normalize(features) @ self.features.T + 3 * self.filled
        return similarity.topk(min(count, len(self.filled))).indices

    def mean(self, values: Tensor) -> Tensor:
        """Over the slots that have been written."""
        return (values * self.filled[:, None]).sum(0) / self.filled.sum()
