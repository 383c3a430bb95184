"""One optimiser for all of a method's updates, and its learning-rate schedule."""

import math
from collections import defaultdict
from itertools import chain
from typing import Any

import torch

from uda_cli.model.method import Method
from uda_cli.settings import TrainSettings


def build_optimiser(method: Method[Any], train: TrainSettings) -> torch.optim.Optimizer:
    slow = {weight for module in method.at_backbone_rate() for weight in module.parameters()}
    grouped = defaultdict(list)
    for weight in method.parameters():
        if weight.requires_grad:
            grouped[weight in slow, weight.ndim > 1].append(weight)
    groups: list[dict[str, Any]] = [
        {
            "params": weights,
            "peak_lr": train.lr * (train.backbone_lr_scale if is_slow else 1),
            "weight_decay": train.weight_decay if decays else 0.0,
        }
        for (is_slow, decays), weights in grouped.items()
    ]
    device = next(method.parameters()).device
    fused = device.type != "meta"
    if train.graphs:  # A number would be captured once and for all.
        for group in groups:
            group["lr"] = torch.zeros((), device=device)
    if train.optimiser == "sgd":
        optimiser = torch.optim.SGD(groups, train.lr, momentum=0.9, fused=fused)
        # Fused SGD fails on a step in which only some of a group's weights move for the first time.
        for weight in chain(*grouped.values()):
            optimiser.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        return optimiser
    return torch.optim.AdamW(
        groups, train.lr, fused=fused, capturable=train.graphs and device.type == "cuda"
    )


def set_rates(optimiser: torch.optim.Optimizer, factor: float) -> None:
    for group in optimiser.param_groups:
        if torch.is_tensor(group["lr"]):
            group["lr"].fill_(group["peak_lr"] * factor)
        else:
            group["lr"] = group["peak_lr"] * factor


def rate_factor(step: int, train: TrainSettings) -> float:
    progress = step / train.steps
    decay = {
        "cosine": (1 + math.cos(math.pi * progress)) / 2,
        "constant": 1.0,
        "inverse": (1 + 0.0003 * step) ** -0.75,
        "step": 0.1 ** (3 * step // train.steps),
    }[train.schedule]
    return decay * min(1.0, (step + 1) / max(1.0, train.warmup * train.steps))
