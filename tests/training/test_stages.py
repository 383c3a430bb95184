"""Toy methods shaped like MCD and ADDA show that the interface needs no special cases."""

from copy import deepcopy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from uda_cli import testing
from uda_cli.api import InputError, MethodPlugin, Needs
from uda_cli.nn import Method, Stage, Update
from uda_cli.training.timeline import timeline

CHOICES = {"method.name": "toy", "backbone.name": "digit-net", "backbone.width": 4}


class LikeMCD(Method):
    def __init__(self, setup):
        super().__init__(setup)
        self.other = nn.Linear(self.encoder.width, len(self.classes))

    def stages(self):
        def classify(batch):
            features = self.encoder(batch.source.inputs)
            errors = [F.cross_entropy(head(features), batch.labels) for head in heads]
            return {"classification": sum(errors)}

        def gap(batch):
            features = self.encoder(batch.target.inputs)
            return (self.head(features).softmax(1) - self.other(features).softmax(1)).abs().mean()

        heads = [self.head, self.other]
        updates = [
            Update(classify),
            Update(lambda batch: classify(batch) | {"disagree": -gap(batch)}, heads),
            Update(lambda batch: {"agree": gap(batch)}, [self.encoder], repeat=4),
        ]
        return [Stage("Training", updates)]


class LikeADDA(Method):
    def __init__(self, setup):
        super().__init__(setup)
        self.source_encoder = deepcopy(self.encoder)
        self.critic = nn.Linear(self.encoder.width, 1)

    def stages(self):
        def classify(batch):
            logits = self.head(self.source_encoder(batch.source.inputs))
            return {"classification": F.cross_entropy(logits, batch.labels)}

        def criticise(batch):
            real = self.critic(self.source_encoder(batch.source.inputs))
            fake = self.critic(self.encoder(batch.target.inputs))
            return {"critic": (F.softplus(-real) + F.softplus(fake)).mean()}

        def confuse(batch):
            return {"confusion": F.softplus(-self.critic(self.encoder(batch.target.inputs))).mean()}

        def copy():
            self.encoder.load_state_dict(self.source_encoder.state_dict())

        adapt = [Update(criticise, [self.critic]), Update(confuse, [self.encoder])]
        return [
            Stage("Source", [Update(classify, [self.source_encoder, self.head])]),
            Stage("Adapting", adapt, on_start=copy),
        ]


@pytest.fixture
def toy(register):
    def add(method, needs=None):
        plugin = MethodPlugin(summary="", build="stranger_toy:Toy", needs=needs or Needs())
        register("uda.methods", "toy", plugin, Toy=method)

    return add


def flat(module):
    return torch.cat([weight.detach().flatten() for weight in module.parameters()])


def watch(trainer):
    """The names of the modules that each optimiser step really changes."""
    modules, before, moves = dict(trainer.method.named_children()), {}, []

    def note(*_):
        before.update({name: flat(module) for name, module in modules.items()})

    def compare(*_):
        moves.append({name for name in modules if not flat(modules[name]).equal(before[name])})

    trainer.optimiser.register_step_pre_hook(note)
    trainer.optimiser.register_step_post_hook(compare)
    return moves


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_each_update_moves_only_its_modules_despite_shared_momentum(toy, optimiser):
    toy(LikeMCD)
    trainer = testing.tiny_trainer(CHOICES | {"train.optimiser": optimiser})
    moves = watch(trainer)
    losses = [trainer.step(step) for step in range(2)]
    assert moves == 2 * [{"encoder", "head", "other"}, {"head", "other"}, *4 * [{"encoder"}]]
    assert list(losses[0]) == ["classification", "disagree", "agree"]


def test_stages_follow_each_other_with_their_hook_between(toy):
    toy(LikeADDA)
    trainer = testing.tiny_trainer(CHOICES)
    adda, moves, copied = trainer.method, watch(trainer), []
    trainer.optimiser.register_step_pre_hook(
        lambda *_: copied.append(flat(adda.encoder).equal(flat(adda.source_encoder)))
    )
    for step in range(4):
        trainer.step(step)
    assert moves == 2 * [{"source_encoder", "head"}] + 2 * [{"critic"}, {"encoder"}]
    assert copied[1:] == [False, True, True, False, False]


@pytest.mark.parametrize("method", [LikeMCD, LikeADDA])
def test_toys_pass_the_contract(toy, method):
    toy(method)
    testing.check_trains(CHOICES)
    testing.check_stays_on_device(CHOICES)
    testing.check_resumes(CHOICES)


def test_the_contract_catches_a_host_read_and_hidden_state(toy):
    class Careless(Method):
        calls = 0

        def losses(self, batch):
            self.calls += 1
            loss = F.cross_entropy(self(batch.source.inputs), batch.labels)
            return {"loss": loss * self.calls / loss.item()}

    toy(Careless)
    with pytest.raises(RuntimeError, match="meta"):
        testing.check_stays_on_device(CHOICES)
    with pytest.raises(AssertionError, match="differs"):
        testing.check_resumes(CHOICES)


@pytest.mark.parametrize(
    ("needs", "backbone", "message"),
    [
        (Needs(batch_norm=True), {"name": "test_vit"}, "batch norm"),
        (Needs(batch_norm=True), {"frozen": True}, "batch norm"),
        (Needs(trainable_features=True), {"frozen": True, "neck": 0}, "all frozen"),
        (Needs(augmented_views=True), {"tune_blocks": 1}, "augmented"),
    ],
)
def test_an_unmet_need_is_refused(toy, needs, backbone, message):
    toy(LikeMCD, needs)
    choices = {f"backbone.{k}": v for k, v in ({"name": "test_resnet"} | backbone).items()}
    with pytest.raises(InputError, match=message):
        testing.tiny_trainer({"method.name": "toy", **choices})


@given(
    st.lists(st.tuples(st.floats(0.01, 10), st.integers(1, 9)), min_size=1, max_size=4),
    st.integers(4, 300),
)
def test_the_timeline_gives_every_step_once_and_every_stage_a_turn(shapes, steps):
    stages = [Stage(str(n), [], share, rounds=rounds) for n, (share, rounds) in enumerate(shapes)]
    spans = timeline(stages, steps)
    assert [step for span in spans for step in span.steps] == list(range(steps))
    assert [span.stage for span in spans if span.round == 0] == stages
    assert all(span.steps for span in spans)
