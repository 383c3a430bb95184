"""The encoder: a frozen prefix that can be cached, a trainable tail and a trainable neck."""

from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from uda_cli import console
from uda_cli.errors import InputError, brief
from uda_cli.model.backbone import Backbone, BackboneRequest
from uda_cli.registry import BACKBONES, backbone_plugin_name
from uda_cli.settings import BackboneSettings, ImageSettings

_STAGES_AT_ONE_STRIDE = 4
_FLOAT16_MAX = torch.finfo(torch.float16).max


class MapShape(NamedTuple):
    channels: int
    side: int


class Encoder(nn.Module):
    image: MapShape
    width: int
    """The length of a feature vector."""
    stages: list[MapShape]
    """The maps that `with_stages` returns: first the stem's (or the frozen part's) output, then
    the last trainable block's at each resolution. Empty if the backbone is wholly frozen."""

    def __init__(self, backbone: Backbone, settings: BackboneSettings, image: MapShape) -> None:
        super().__init__()
        self.backbone, self.settings, self.image = backbone, settings, image
        if not {*nn.ModuleList(backbone.blocks).parameters()} <= {*backbone.parameters()}:
            raise InputError(
                f"{settings.name} has blocks that are not its submodules, so they would neither "
                "train nor be saved. Its author must keep them in an nn.ModuleList."
            )
        self.frozen_blocks = _count_frozen(settings, len(backbone.blocks))
        if self.frozen_blocks:
            backbone.requires_grad_(False)
            for block in backbone.blocks[self.frozen_blocks :]:
                block.requires_grad_(True)

        *maps, features = _probe(backbone, image, settings.name)
        self._stage_blocks = _stage_blocks(maps, first=max(0, self.frozen_blocks - 1))
        self.stages = [maps[index] for index in self._stage_blocks]
        self.width = settings.neck or features.channels
        self.neck = nn.Sequential()
        if settings.neck:
            self.neck.extend(
                [nn.Linear(features.channels, self.width), nn.LayerNorm(self.width), nn.ReLU()]
            )
        self._run_in_training = Encoder._run
        self.train()

    def compile_for_training(self) -> None:
        """Evaluation has other shapes, and is too brief to repay compiling for each."""
        try:
            torch.compile(torch.sin)(torch.zeros(2, device=next(self.parameters()).device))
        except RuntimeError as error:
            console.warn(
                f"torch cannot compile here ({brief(error, 160)}). Training goes on without."
            )
        else:
            self._run_in_training = torch.compile(Encoder._run, dynamic=False)

    def prefix(self, pixels: Tensor) -> Tensor:
        """The frozen part: from pixels in [0, 1] to the inputs that `forward` takes."""
        if not self.frozen_blocks:
            return pixels
        outputs = self.backbone.normalise(pixels)
        for block in self.backbone.blocks[: self.frozen_blocks]:
            outputs = block(outputs)
        # Rounded as the cache rounds it, so that an image gets one answer with or without that.
        return outputs.float().clamp(-_FLOAT16_MAX, _FLOAT16_MAX).half().float()

    def frozen_state(self) -> list[Tensor]:
        """The backbone's weights and buffers that training leaves alone."""
        tuned = nn.ModuleList(self.backbone.blocks[self.frozen_blocks :])
        changing = {*tuned.parameters(), *tuned.buffers()}
        every = (*self.backbone.parameters(), *self.backbone.buffers())
        return [value for value in every if value not in changing]

    def forward(self, inputs: Tensor) -> Tensor:
        """One feature vector for each image."""
        return self._runner()(self, inputs, [])[0]

    def with_stages(self, inputs: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The features, and the maps that `stages` describes."""
        return self._runner()(self, inputs, self._stage_blocks)

    def train(self, mode: bool = True) -> Self:
        """The frozen part stays in evaluation mode."""
        super().train(mode)
        if self.frozen_blocks:
            self.backbone.eval()
            for block in self.backbone.blocks[self.frozen_blocks :]:
                block.train(mode)
        return self

    def _runner(self) -> Callable[..., tuple[Tensor, list[Tensor]]]:
        return self._run_in_training if self.training and torch.is_grad_enabled() else Encoder._run

    def _run(self, inputs: Tensor, keep: list[int]) -> tuple[Tensor, list[Tensor]]:
        outputs = inputs if self.frozen_blocks else self.backbone.normalise(inputs)
        kept = [outputs] if self.frozen_blocks - 1 in keep else []
        first = self.frozen_blocks
        blocks = self.backbone.to_features(first)
        if keep:
            blocks = self.backbone.blocks[first:]
        for index, block in enumerate(blocks, first):
            if self.settings.checkpointing and self.training:
                outputs = checkpoint(block, outputs, use_reentrant=False)
            else:
                outputs = block(outputs)
            if index in keep:
                kept.append(outputs)
        return self.neck(outputs), [self.backbone.as_map(output) for output in kept]


def build_encoder(
    settings: BackboneSettings, images: ImageSettings, views: int, *, load_weights: bool
) -> Encoder:
    image = MapShape(images.channels * views, images.size)
    build = BACKBONES.implementation(backbone_plugin_name(settings.name))
    backbone = build(BackboneRequest(settings, image.channels, views, image.side, load_weights))
    return Encoder(backbone, settings, image)


def training_norms(*networks: nn.Module) -> list[nn.BatchNorm1d | nn.BatchNorm2d]:
    """The batch norms that are in training mode, which a frozen part's never are."""
    modules = (module for network in networks for module in network.modules())
    return [m for m in modules if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d) and m.training]


def _count_frozen(settings: BackboneSettings, blocks: int) -> int:
    if not settings.tune_blocks:
        return blocks if settings.frozen else 0
    tunable = blocks - 2  # Neither the stem nor the pooling counts.
    if settings.tune_blocks > tunable:
        raise InputError(
            f"backbone.tune_blocks is {settings.tune_blocks}, but {settings.name} has {tunable} "
            "blocks after its stem. Lower it, or set it to 0 to train the whole backbone."
        )
    return blocks - 1 - settings.tune_blocks


@torch.no_grad()
def _probe(backbone: Backbone, image: MapShape, name: str) -> list[MapShape]:
    """The shape of every block's output; the last is a vector, with a side of 0."""
    backbone.eval()
    outputs = backbone.normalise(torch.zeros(1, image.channels, image.side, image.side))
    shapes = []
    try:
        for block in backbone.blocks[:-1]:
            outputs = block(outputs)
            shapes.append(MapShape(*backbone.as_map(outputs).shape[1:3]))
        return [*shapes, MapShape(backbone.blocks[-1](outputs).shape[1], 0)]
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"{name} cannot take images of {image.side} pixels ({error}). Change --image-size."
        ) from error


def _stage_blocks(maps: list[MapShape], first: int) -> list[int]:
    later = range(first + 1, len(maps))
    if not later:
        return []
    last_at_side = list({maps[index].side: index for index in later}.values())
    if len(last_at_side) > 1:
        return [first, *last_at_side]
    # A transformer keeps one resolution throughout, so take blocks at even intervals.
    count = min(_STAGES_AT_ONE_STRIDE, len(later))
    return [first, *(later[(n + 1) * len(later) // count - 1] for n in range(count))]
