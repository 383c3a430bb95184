"""One of test_processes' two processes. It takes every method's steps, and saves the outcome."""

import sys
from pathlib import Path
from unittest.mock import patch

import torch
from torch import nn
from torch.nn import functional as F

from uda_cli import distributed
from uda_cli.registry import METHODS
from uda_cli.testing import tiny_trainer

SMALL = {"backbone.name": "digit-net", "backbone.width": 4, "images.size": 16}
NO_DRAWS = {"drcn": {"method.noise": 0}, "fixmatch": {"method.cutout": 0}}
# The first is nothing but batch norm, and the second is an augmentation.
COMPARABLE = [name for name in METHODS.names() if name not in ("adabn", "dmrl")]


def with_everything(name):
    trainer = tiny_trainer({"method.name": name, **SMALL})
    for step in range(4):
        trainer.step(step)
    return trainer.state()


@patch.object(torch, "randn_like", torch.zeros_like)
@patch.object(nn.Dropout, "forward", lambda self, rows: rows)
@patch.object(F, "batch_norm", lambda rows, *_, **__: 3 * rows)
def without_norms_or_draws(name):
    sgd = {"train.optimiser": "sgd", "train.lr": 0.01}
    trainer = tiny_trainer({"method.name": name, **SMALL, **sgd, **NO_DRAWS.get(name, {})})
    trainer.feed.augment = trainer.feed.centre
    losses = [trainer.step(step) for step in range(4)]
    distributed.average([loss for each in losses for loss in each.values()])
    return losses, trainer.method.state_dict()


with distributed.joined():
    rank = distributed.rank()
    outcome = {
        "noisy": {name: with_everything(name) for name in METHODS.names()},
        "shared": {name: without_norms_or_draws(name) for name in COMPARABLE},
    }
outcome["alone"] = {name: without_norms_or_draws(name) for name in COMPARABLE[rank::2]}
torch.save(outcome, Path(sys.argv[1], f"{rank}.pt"))
