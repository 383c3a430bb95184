from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from uda_cli.nn import MapShape


class LadderDecoder(nn.Module):
    """Walks down the encoder's stages F_L..F_1, then hands over to `last`."""

    def __init__(
        self, stages: Sequence[MapShape], last: nn.Module, *, ladder: bool, dropout: float
    ) -> None:
        super().__init__()
        self.ladder, self.last = ladder, last
        self.rungs = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(upper.channels, lower.channels, 3, padding=1),
                nn.ReLU(inplace=True),
                nn.Upsample(lower.side),
                nn.Dropout(dropout if depth < 2 else 0),
            )
            for depth, (upper, lower) in enumerate(pairwise(reversed(stages)))
        )

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The reconstruction, and the estimates of F_1..F_(L-1) before their shortcuts join."""
        current, estimates = maps[-1], []
        for rung, shortcut in zip(self.rungs, reversed(maps[:-1]), strict=True):
            estimates.append(estimate := rung(current))
            current = (estimate + shortcut) / 2 if self.ladder else estimate
        return self.last(current), estimates[::-1]
