"""A timm model as a chain of blocks."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from math import isqrt
from typing import Any

import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from uda_backbones.timm_models import TimmSettings
from uda_backbones.timm_models.loading import create_model
from uda_backbones.timm_models.tokens import class_token_output, drop_patches, reads_class_token
from uda_cli.nn import Backbone, BackboneRequest

_MISFITS = (AssertionError, AttributeError, IndexError, RuntimeError, TypeError, ValueError)


class TimmBackbone(Backbone):
    mean: Tensor
    std: Tensor

    def __init__(self, request: BackboneRequest[TimmSettings]) -> None:
        super().__init__()
        self.model = create_model(request).eval()
        for name in ("mean", "std"):
            colours = torch.tensor(self.model.pretrained_cfg[name])
            if request.channels != len(colours) * request.views:
                colours = colours.mean().repeat(request.channels // request.views)
            self.register_buffer(name, colours.repeat(request.views)[:, None, None])
        probe = torch.linspace(-1, 1, request.size).expand(1, request.channels, request.size, -1)
        self.blocks = _divide(self.model, probe)
        self.patch_drop = request.settings.patch_drop
        self.by_class_token = reads_class_token(self.model) and len(self.blocks) > 2

    def normalise(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std

    def to_features(self, first: int) -> Sequence[Callable[[Tensor], Tensor]]:
        if not self.by_class_token or first > len(self.blocks) - 2:
            return self.blocks[first:]
        model, last = self.model, self.model.blocks[-1]
        steps: list[Callable[[Tensor], Tensor]] = [*self.blocks[first:-2]]
        if self.patch_drop and last.training:
            drop = partial(drop_patches, share=self.patch_drop, leading=model.num_prefix_tokens)
            steps.insert(0 if first else 1, drop)  # As early as there are tokens.
        return [*steps, partial(class_token_output, last), model.norm, self.blocks[-1]]

    def as_map(self, output: Tensor) -> Tensor:
        if output.ndim == 3:
            patches = output[:, getattr(self.model, "num_prefix_tokens", 0) :]
            side = isqrt(patches.shape[1])
            return patches[:, -(side**2) :].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        channels_last = getattr(self.model, "output_fmt", None) == "NHWC"
        return output.permute(0, 3, 1, 2) if channels_last else output


class _Call(nn.Module):
    """One of the model's methods as a block, with the modules that it uses."""

    def __init__(self, method: Callable[[Tensor], Tensor], uses: Iterable[nn.Module] = ()) -> None:
        super().__init__()
        self.method, self.uses = method, nn.ModuleList(uses)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.method(inputs)


def _divide(model: Any, probe: Tensor) -> tuple[nn.Module, ...]:
    """Split where the model allows it; otherwise it is one block, which can be tuned or frozen."""
    blocks: list[nn.Sequential] = []
    for layer in _feature_layers(model, probe) or [_Call(model.forward_features)]:
        # Norms, activations and pooling belong with the weights before them.
        if not blocks or any(weight.ndim > 1 for weight in layer.parameters()):
            blocks.append(nn.Sequential())
        blocks[-1].append(layer)
    used = {module for block in blocks for module in block.modules()}
    rest = [child for child in model.children() if used.isdisjoint(child.modules())]
    return *blocks, _Call(partial(model.forward_head, pre_logits=True), rest)


@torch.no_grad()
def _feature_layers(model: Any, probe: Tensor) -> list[nn.Module]:
    """The layers that `forward_features` calls, if running them in turn is all that it does.

    Their outputs cannot show where the chain ends: a residual block starts as the identity.
    """
    layers: list[nn.Module] = []
    with ExitStack() as hooks:
        for child in model.children():
            for layer in child if type(child) in (nn.Sequential, nn.ModuleList) else [child]:
                hooks.enter_context(layer.register_forward_pre_hook(lambda m, _: layers.append(m)))
        try:
            expected = model.forward_features(probe)
        except _MISFITS:
            return []
    if isinstance(model, VisionTransformer):
        embedding = [model.patch_embed, _Call(model._pos_embed), model.patch_drop, model.norm_pre]
        layers = [*embedding, *model.blocks, model.norm]
    try:
        return layers if nn.Sequential(*layers)(probe).equal(expected) else []
    except _MISFITS:
        return []
