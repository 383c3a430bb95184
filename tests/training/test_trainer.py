import pytest
import torch

from uda_cli.settings import TrainSettings
from uda_cli.testing import tiny_trainer
from uda_cli.training.optimiser import rate_factor

SMALL = {"method.name": "source-only", "backbone.name": "digit-net", "backbone.width": 4}


def test_the_finished_weights_are_the_average_over_the_horizon():
    trainer = tiny_trainer(SMALL | {"train.average": 0.5})  # Two of the four steps.
    seen = []
    for step in range(4):
        trainer.step(step)
        seen.append(trainer.method.head.weight.detach().clone())
    trainer.finish()
    expected = (seen[0] + seen[1]) / 8 + seen[2] / 4 + seen[3] / 2
    torch.testing.assert_close(trainer.method.head.weight, expected)


@pytest.mark.parametrize(("method", "domain"), [("source-only", "source"), ("rcg", "target")])
def test_batch_norm_statistics_are_measured_anew_for_the_averaged_weights(method, domain):
    trainer = tiny_trainer(SMALL | {"method.name": method, "train.lr": 0.05, "train.average": 1})
    for step in range(4):
        trainer.step(step)
    trainer.finish()
    backbone = trainer.method.encoder.backbone
    convolution, norm, _ = backbone.blocks[0]
    inputs = torch.cat([getattr(trainer.feed.batch(step), domain).inputs for step in range(4, 8)])
    expected = convolution(backbone.normalise(inputs)).mean((0, 2, 3))
    torch.testing.assert_close(norm.running_mean, expected, atol=1e-5, rtol=1e-3)


def test_the_fused_optimiser_agrees_with_the_plain_one_on_channels_last_weights():
    fused, plain = (tiny_trainer(SMALL | {"method.name": "dlarec"}) for _ in range(2))
    assert all(group["fused"] for group in fused.optimiser.param_groups)
    assert not all(weight.is_contiguous() for weight in fused.weights)
    for group in plain.optimiser.param_groups:
        group["fused"] = False
    for trainer in (fused, plain):
        trainer.step(0)
    for one, other in zip(fused.weights, plain.weights, strict=True):
        assert (one - other).abs().mean() < 1e-5


def test_the_backbone_has_its_own_rate_and_norms_have_no_decay():
    trainer = tiny_trainer(SMALL | {"train.backbone_lr_scale": 0.1, "train.schedule": "constant"})
    trainer.step(0)
    groups = {
        w: (g["lr"], g["weight_decay"]) for g in trainer.optimiser.param_groups for w in g["params"]
    }
    convolution, norm, _ = trainer.method.encoder.backbone.blocks[0]
    assert groups[trainer.method.head.weight] == pytest.approx((1e-3, 0.01))
    assert groups[convolution.weight] == pytest.approx((1e-4, 0.01))
    assert groups[norm.weight] == pytest.approx((1e-4, 0))


@pytest.mark.parametrize(
    ("schedule", "step", "factor"),
    [
        ("constant", 449, 0.5),
        ("cosine", 15000, 0.5),
        ("inverse", 10000, 4**-0.75),
        ("step", 20000, 0.01),
    ],
)
def test_schedules(schedule, step, factor):
    assert rate_factor(step, TrainSettings(steps=30000, schedule=schedule)) == pytest.approx(factor)
