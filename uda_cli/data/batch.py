"""What a method is given at each step. Target images have no field for a label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass
class Images:
    """One domain's share of a batch. Nothing is fetched or augmented until it is asked for."""

    index: Tensor
    """Each image's row in its domain, to look up state such as pseudo-labels."""
    augmented: Callable[[], Tensor]
    """Draws a new view of the pixels on each call (unaugmented if a frozen part is cached)."""
    unaugmented: Callable[[], Tensor]
    frozen: Callable[[], Tensor] | None = None

    @cached_property
    def pixels(self) -> Tensor:
        """Batch x channels x size x size, in [0, 1]."""
        return self.augmented()

    @cached_property
    def inputs(self) -> Tensor:
        """What the encoder takes: `pixels`, or the cached output of its frozen part."""
        return self.frozen() if self.frozen else self.pixels

    @cached_property
    def plain(self) -> Tensor:
        """Like `inputs`, without augmentation."""
        return self.inputs if self.frozen else self.unaugmented()

    def __len__(self) -> int:
        return len(self.index)


@dataclass
class Batch:
    source: Images
    labels: Tensor
    """The class numbers of `source`."""
    progress: Tensor
    """The share of the run's steps that is done, as a tensor on the device."""
    _target: Images | None

    @property
    def target(self) -> Images:
        if self._target is None:
            raise AttributeError("a method that declares Needs(target=False) gets no target images")
        return self._target

    @cached_property
    def inputs(self) -> Tensor:
        """The source's inputs, then the target's, so that batch norm sees both domains as one."""
        return torch.cat([self.source.inputs, self.target.inputs])
