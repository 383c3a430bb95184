"""Each paper's experiments, for two steps on miniature data."""

from pathlib import Path

import pytest
import torch

from samples import saved_settings, views_table
from uda_cli.choices import dotted, from_file
from uda_cli.recipes import recipes
from uda_cli.testing import tiny_trainer

MINIATURE = {"train.steps": 2, "train.batch_size": 3, "images.size": 32}


@pytest.mark.parametrize("name", recipes())
def test_recipe_trains_with_its_own_settings(train, name):
    recipe = from_file(recipes()[name])
    changes = dict(MINIATURE)
    if recipe["backbone.name"] != "digit-net":
        changes |= {"backbone.pretrained": False}
    if recipe["backbone.name"] == "vgg16":  # Three copies, with their gradients, are 5 GB.
        changes |= {"method.networks": "light"}
    five = name == "rcg-five-view"
    data = {
        key: views_table(key, seed, "abcde")
        for seed, key in enumerate(["source", "target"])
        if five
    }
    train("--config", name, *(f"--set={key}={value}" for key, value in changes.items()), **data)
    assert dotted(saved_settings("run")).items() >= (recipe | changes).items()
    assert Path("run/model.safetensors").exists()


def test_a_wrong_recipe_gets_the_nearest(train):
    assert "'dlarec-office31'" in train("--config", "dlarec-ofice31", status=2).err


def saved_bytes(checkpointing):
    choices = {"backbone.name": "test_resnet", "backbone.checkpointing": checkpointing}
    trainer, sizes = tiny_trainer({"method.name": "dlarec", "images.size": 64, **choices}), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: sizes.append(t.nbytes) or t, lambda t: t
    ):
        trainer.step(0)
    return sum(sizes), trainer.weights


def test_checkpointing_keeps_less_and_learns_the_same():
    (plain_bytes, plain), (kept_bytes, checkpointed) = saved_bytes(False), saved_bytes(True)
    assert kept_bytes < 0.6 * plain_bytes
    assert all(map(torch.equal, plain, checkpointed))
