"""What a plugin's author may well write either works, or is refused with its cause."""

import pytest
import torch
from torch import nn

from uda_cli.api import BackbonePlugin, Because, DatasetPlugin, Listing, Record
from uda_cli.model.predictor import Predictor, build_head, describe_head
from uda_cli.nn import Backbone, full_precision
from uda_cli.settings import ImageSettings, TaskSettings


class Unregistered(Backbone):
    def __init__(self, request):
        super().__init__()
        self.blocks = [nn.Conv2d(3, 4, 3), nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())]


def test_blocks_that_would_neither_train_nor_be_saved_are_refused(train, register):
    plugin = BackbonePlugin(summary="", build="stranger_loose:Network")
    register("uda.backbones", "loose", plugin, Network=Unregistered)
    assert "nn.ModuleList" in train("--backbone", "loose", status=2).err


def test_a_head_with_a_shared_layer_and_plain_norms_is_saved_as_it_is():
    relu, norms = nn.ReLU(), [nn.BatchNorm1d(5, affine=False), nn.LayerNorm(5, bias=False)]
    head = nn.Sequential(nn.Linear(4, 5), relu, nn.Linear(5, 5), relu, *norms, nn.Linear(5, 2))
    task, features = TaskSettings(classes=["a", "b"]), torch.randn(9, 4)
    saved, opened = (
        Predictor(nn.Identity(), each, task, ImageSettings()).eval()
        for each in (head, build_head(describe_head(head)))
    )
    opened.load_state_dict(saved.state_dict())
    torch.testing.assert_close(opened.logits(features), head(features))


def test_a_dataset_may_give_a_reason_for_a_default(train, uda, register):
    def read(query):
        return Listing({"": [Record((p,), p.parent.name) for p in sorted(query.path.glob("*/*"))]})

    defaults = {"task.ordinal": Because(True, "these are grades")}
    plugin = DatasetPlugin(summary="", build="stranger_graded:read", defaults=defaults)
    register("uda.datasets", "graded", plugin, read=read)
    assert "task.ordinal = True: these are grades" in train(source="graded:source").err
    assert uda("inspect", "graded:source", "--json").json["ordinal"] is True
    uda("list-plugins", "--json")


def test_full_precision_says_that_it_needs_a_tensor():
    with pytest.raises(TypeError, match="take a tensor"):
        full_precision(lambda batch: batch)("a batch")
