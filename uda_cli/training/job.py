"""One training run from its plan to its finished folder."""

import platform
import time
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from uda_cli import __version__, console
from uda_cli.data.feed import Feed
from uda_cli.errors import TrainingError, listed
from uda_cli.evaluation.metrics import NAMES, headline, score
from uda_cli.model.encoder import build_encoder
from uda_cli.model.method import build_method
from uda_cli.model.predictor import Predictor, describe_head
from uda_cli.registry import METHODS
from uda_cli.runs import checkpoint, weights
from uda_cli.runs.folder import RunFolder
from uda_cli.settings import Settings
from uda_cli.training import decision
from uda_cli.training.hardware import choose_hardware
from uda_cli.training.inputs import Inputs, load_inputs
from uda_cli.training.loop import Stopped, check_weights, run_steps
from uda_cli.training.needs import check_encoder
from uda_cli.training.plan import Plan
from uda_cli.training.trainer import Trainer


def run_job(plan: Plan, run: RunFolder, *, resume: bool) -> None:
    started, settings = time.monotonic(), plan.settings
    hardware = choose_hardware(settings.train.device, settings.train.precision)
    torch.manual_seed(settings.train.seed)
    views = len(plan.source[0].images)
    encoder = build_encoder(settings.backbone, settings.images, views, load_weights=True)
    check_encoder(settings, encoder)
    _announce(settings)

    inputs = load_inputs(plan, hardware.place(encoder), hardware)
    target_count = len(inputs.target or ())
    console.say(
        f"Images:   {len(inputs.source):,} source, {len(inputs.held_out):,} more held out, "
        f"{target_count:,} target without labels"
    )
    _warn_of_empty_classes(inputs, settings)
    torch.manual_seed(settings.train.seed)  # Whatever loading the backbone drew, start alike.
    method = build_method(settings.method, settings.task, encoder, target_count)
    describe_head(method.head)  # Refuse a head that could not be saved, before training it.
    target = inputs.target if METHODS.get(settings.method.name).needs.target else None
    feed = Feed(inputs.source, inputs.labels, target, settings, hardware.device)
    trainer = Trainer(method, feed, settings.train, hardware)

    start = checkpoint.restore(run, trainer, inputs.fingerprints) if resume else 0
    with run.training(settings, start) as log:
        try:
            run_steps(
                trainer,
                start,
                log,
                lambda step: checkpoint.save(run, trainer, step, inputs.fingerprints),
            )
        except Stopped as stop:
            raise TrainingError(
                f"Stopped after step {stop}. Continue with: uda train --resume --out {run.quoted}"
            ) from None
        trainer.finish()
        check_weights(trainer)
        predictor = hardware.place(
            Predictor(encoder, method.head, settings.task, settings.images)
        ).eval()
        if settings.task.favour == "qwk":
            decision.fit_cuts(predictor, feed, inputs.target)
        scores = _score_held_out(predictor, feed, inputs)
        seconds = time.monotonic() - started
        inputs.seen.save(run)
        run.write_report(_report(settings, inputs, scores, seconds))
        weights.save(run, predictor, method, settings.backbone, target_count)

    if scores:
        console.say(f"Held-out source images: {headline(scores)}. This says nothing of the target.")
    console.say(f"Saved {run.path} after {seconds:.0f} s.", "green")


def _announce(settings: Settings) -> None:
    task, backbone, images, train = (
        settings.task,
        settings.backbone,
        settings.images,
        settings.train,
    )
    frozen = f"frozen but for {backbone.tune_blocks} blocks" if backbone.tune_blocks else "frozen"
    frozen = f", {frozen}" if backbone.has_frozen_part else ""
    unaugmented = "; no augmentation, as the frozen part is cached" if frozen else ""
    console.say(f"Method:   {settings.method.name} on {backbone.name}{frozen}")
    console.say(
        f"Classes:  {listed(task.classes)} ({'ordered' if task.ordinal else 'not ordered'})"
    )
    if task.ordinal:
        console.say(f"Decision: favours {NAMES[task.favour]} (--set task.favour=accuracy|qwk|mae)")
    if task.views:
        console.say(f"Views:    {listed(task.views)}")
    console.say(f"Preset:   {images.preset}, at {images.size} px{unaugmented}")
    console.say(
        f"Steps:    {train.steps:,}, of {train.batch_size} images a domain, "
        f"on {train.device} in {train.precision}, seed {train.seed}"
    )


def _warn_of_empty_classes(inputs: Inputs, settings: Settings) -> None:
    counts = np.bincount(inputs.labels, minlength=len(settings.task.classes))
    if empty := [name for name, n in zip(settings.task.classes, counts, strict=True) if not n]:
        console.warn(f"The source has no image of {listed(empty)}: the model cannot learn that.")


def _score_held_out(predictor: Predictor, feed: Feed, inputs: Inputs) -> dict[str, Any] | None:
    if not len(inputs.held_out):
        return None
    predicted, _ = decision.apply(predictor, feed, inputs.held_out)
    return score(inputs.held_out_labels, predicted.numpy(), predictor.task)


def _report(
    settings: Settings, inputs: Inputs, scores: dict[str, Any] | None, seconds: float
) -> dict[str, Any]:
    classes = settings.task.classes
    return {
        "method": settings.method.name,
        "backbone": settings.backbone.name,
        "seed": settings.train.seed,
        "classes": classes,
        "source_counts": np.bincount(inputs.labels, minlength=len(classes)).tolist(),
        "target_count": len(inputs.target or ()),
        "held_out_source": scores,
        "data_fingerprints": inputs.fingerprints,
        "seconds": round(seconds, 1),
        "versions": {"uda": __version__, "python": platform.python_version()}
        | {name: version(name) for name in ("torch", "timm", "pillow", "numpy")},
    }
