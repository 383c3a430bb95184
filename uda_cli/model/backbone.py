"""What a backbone plugin builds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from torch import Tensor, nn

from uda_cli.settings import BackboneSettings

B = TypeVar("B", bound=BackboneSettings)


@dataclass(frozen=True)
class BackboneRequest(Generic[B]):
    settings: B
    channels: int
    """Of the input: 1 or 3 for each view."""
    views: int
    size: int
    load_weights: bool
    """False when a saved run's weights will follow, so that nothing need be downloaded."""


class Backbone(nn.Module):
    """A network as a chain of blocks. The core finds shapes and stages, and freezes, by itself."""

    blocks: Sequence[nn.Module]
    """Applied in turn. The first is the stem; the last pools a feature map into a vector."""

    def normalise(self, pixels: Tensor) -> Tensor:
        """From pixels in [0, 1] to what the stem expects."""
        return pixels

    def to_features(self, first: int) -> Sequence[Callable[[Tensor], Tensor]]:
        """The steps from block `first` to the end, which may be cheaper as no map is wanted."""
        return self.blocks[first:]

    def as_map(self, output: Tensor) -> Tensor:
        """A block's output as batch x channels x height x width, such as tokens on their grid."""
        return output
