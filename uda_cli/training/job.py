"""One training run from its plan to its finished folder."""

import time
from functools import partial

import torch

from uda_cli import console
from uda_cli.data.feed import Feed
from uda_cli.errors import TrainingError
from uda_cli.evaluation.metrics import headline
from uda_cli.model.encoder import build_encoder
from uda_cli.model.method import build_method
from uda_cli.model.predictor import describe_head
from uda_cli.registry import METHODS
from uda_cli.runs import checkpoint, weights
from uda_cli.runs.folder import RunFolder
from uda_cli.training import summary
from uda_cli.training.finish import finish
from uda_cli.training.hardware import choose_hardware
from uda_cli.training.inputs import Inputs, load_inputs
from uda_cli.training.loop import Stopped, run_steps
from uda_cli.training.needs import check_encoder
from uda_cli.training.plan import Plan
from uda_cli.training.trainer import Trainer


def run_job(plan: Plan, run: RunFolder, *, resume: bool) -> None:
    started, settings = time.monotonic(), plan.settings
    trainer, inputs = _set_up(plan)
    start = checkpoint.restore(run, trainer, inputs.fingerprints) if resume else 0
    with run.training(settings, start) as log:
        try:
            run_steps(
                trainer, start, log, partial(checkpoint.save, run, trainer, inputs.fingerprints)
            )
        except Stopped as stop:
            raise TrainingError(
                f"Stopped after step {stop}. Continue with: uda train --resume --out {run.quoted}"
            ) from None
        predictor, scores = finish(trainer, inputs, settings)
        seconds = time.monotonic() - started
        inputs.seen.save(run)
        run.write_report(summary.report(settings, inputs, scores, seconds))
        weights.save(run, predictor, trainer.method, settings.backbone, inputs.target_count)

    if scores:
        console.say(f"Held-out source images: {headline(scores)}. This says nothing of the target.")
    console.say(f"Saved {run.path} after {seconds:.0f} s.", "green")


def _set_up(plan: Plan) -> tuple[Trainer, Inputs]:
    settings, views = plan.settings, len(plan.source[0].images)
    hardware = choose_hardware(settings.train.device, settings.train.precision)
    torch.manual_seed(settings.train.seed)
    encoder = build_encoder(settings.backbone, settings.images, views, load_weights=True)
    check_encoder(settings, encoder)
    summary.announce_settings(settings)
    inputs = load_inputs(plan, hardware.place(encoder), hardware)
    summary.announce_inputs(inputs, settings)

    torch.manual_seed(settings.train.seed)  # Whatever loading the backbone drew, start alike.
    method = build_method(settings.method, settings.task, encoder, inputs.target_count)
    describe_head(method.head)  # Refuse a head that could not be saved, before training it.
    target = inputs.target if METHODS.get(settings.method.name).needs.target else None
    feed = Feed(inputs.source, inputs.labels, target, settings, hardware.device)
    return Trainer(method, feed, settings.train, hardware), inputs
