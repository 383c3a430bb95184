"""What a method plugin builds. It says what to minimise; the loop does the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import torch
from torch import Tensor, nn

from uda_cli.data.batch import Batch, Images
from uda_cli.model.encoder import Encoder
from uda_cli.model.knowledge import Knowledge
from uda_cli.registry import METHODS
from uda_cli.settings import MethodSettings, TaskSettings

M = TypeVar("M", bound=MethodSettings)

Losses = dict[str, Tensor]
"""Weighted scalar terms by name. Their sum is minimised."""


@dataclass(frozen=True)
class Setup(Generic[M]):
    settings: M
    encoder: Encoder
    classes: Sequence[str]
    knowledge: Knowledge

    @property
    def target_count(self) -> int:
        """The number of rows that `batch.target.index` can name."""
        return len(self.knowledge.labels)


@dataclass(frozen=True)
class Update:
    """One optimiser step on the current batch."""

    losses: Callable[[Batch], Losses]
    moves: Sequence[nn.Module] | None = None
    """The modules that learn from it; all of them if None."""
    repeat: int = 1


class OverTarget(Protocol):
    def __call__(self, function: Callable[[Tensor], Tensor], most: int | None = None) -> Tensor:
        """Apply a function to the inputs of the target's images, or of the first `most`.

        They are unaugmented. The method is in evaluation mode meanwhile, with its averaged
        weights, which label far more steadily than the last.
        """


@dataclass(frozen=True)
class Round:
    index: int
    count: int
    over_target: OverTarget


@dataclass(frozen=True)
class Stage:
    """A part of the run. Its hooks may change only parameters and buffers, and only in place."""

    name: str
    updates: Sequence[Update]
    share: float = 1.0
    """Its weight among the stages, which divide the run's steps."""
    on_start: Callable[[], None] | None = None
    rounds: int = 1
    on_round: Callable[[Round], None] | None = None
    """Called before each round, the first included."""
    rate: float = 1.0
    """Scales every learning rate."""


Grid = dict[str, Tensor]
"""Rows of images in [0, 1], by caption."""


def quiet_linear(inputs: int, outputs: int) -> nn.Linear:
    """Starts at a tenth of the usual size, since a short run would not wear that noise away."""
    layer = nn.Linear(inputs, outputs)
    layer.weight.data *= 0.1
    return layer


class Method(nn.Module, Generic[M]):
    """Subclass this and define `losses`; override `stages` if one update is not enough.

    `encoder` and `head` are what the finished model predicts with. A step must keep its shapes
    fixed and read no value back to the host, and all state must be parameters or buffers.
    """

    per_domain_norm = False
    """Whether batch norm sees each domain alone. The finished model then has the target's
    statistics; otherwise it has those of all that the method trains on."""

    adapts = True
    """False if its settings leave the target unused. It is then given none."""

    falls_back = False
    """Whether the first stage trains a source model, to be kept if the rest collapses."""

    def __init__(self, setup: Setup[M]) -> None:
        super().__init__()
        self.settings = setup.settings
        self.classes = setup.classes
        self.encoder = setup.encoder
        self.head: nn.Module = quiet_linear(setup.encoder.width, len(setup.classes))

    def forward(self, inputs: Tensor) -> Tensor:
        """Class logits."""
        return self.head(self.encoder(inputs))

    def features(self, batch: Batch) -> Tensor:
        """The source's features, then the target's."""
        return self.encode(batch.source.inputs, batch.target.inputs)

    def encode(self, source: Tensor, target: Tensor) -> Tensor:
        """Like `features`, for inputs of the method's own making."""
        if self.per_domain_norm:
            return torch.cat([self.encoder(source), self.encoder(target)])
        return self.encoder(torch.cat([source, target]))

    def losses(self, batch: Batch) -> Losses:
        raise NotImplementedError(f"{type(self).__name__} defines neither losses nor stages")

    def stages(self) -> Sequence[Stage]:
        return [Stage("Training", [Update(self.losses)])]

    def at_backbone_rate(self) -> Sequence[nn.Module]:
        """The modules whose learning rate `train.backbone_lr_scale` scales."""
        return [self.encoder.backbone]

    def reconstructions(self, domains: Mapping[str, Images]) -> dict[str, Grid]:
        """Pictures by file name, if the plugin says that it `reconstructs`.

        `domains` has a few "target" images and, unless they are out of reach, "source" ones.
        """
        raise NotImplementedError(f"{type(self).__name__} has no decoder")


def build_method(
    settings: MethodSettings, task: TaskSettings, encoder: Encoder, knowledge: Knowledge
) -> Method[Any]:
    setup = Setup(settings, encoder, task.classes, knowledge)
    return METHODS.implementation(settings.name)(setup)
