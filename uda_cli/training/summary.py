"""What a run says about itself: on the terminal before it trains, and in its report after."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from uda_cli import __version__, console
from uda_cli.errors import listed
from uda_cli.evaluation.metrics import NAMES
from uda_cli.settings import Settings
from uda_cli.training.inputs import Inputs


def announce_settings(settings: Settings) -> None:
    task, backbone, train = settings.task, settings.backbone, settings.train
    network, preset = backbone.name, f"{settings.images.preset}, at {settings.images.size} px"
    if backbone.has_frozen_part:
        tuned = f" but for {backbone.tune_blocks} blocks" if backbone.tune_blocks else ""
        network += f", frozen{tuned}"
        preset += "; no augmentation, as the frozen part is cached"
    order = "ordered" if task.ordinal else "not ordered"
    console.say(f"Method:   {settings.method.name} on {network}")
    console.say(f"Classes:  {listed(task.classes)} ({order})")
    if task.ordinal:
        console.say(f"Decision: favours {NAMES[task.favour]} (--set task.favour=accuracy|qwk|mae)")
    if task.views:
        console.say(f"Views:    {listed(task.views)}")
    console.say(f"Preset:   {preset}")
    console.say(
        f"Steps:    {train.steps:,}, of {train.batch_size} images a domain, "
        f"on {train.device} in {train.precision}, seed {train.seed}"
    )


def announce_inputs(inputs: Inputs, settings: Settings) -> None:
    target = f", {inputs.target_count:,} target without labels" if inputs.target_count else ""
    console.say(
        f"Images:   {len(inputs.source):,} source, {len(inputs.held_out):,} more held out{target}"
    )
    present = set(inputs.labels.tolist())
    if empty := [name for index, name in enumerate(settings.task.classes) if index not in present]:
        console.warn(f"The source has no image of {listed(empty)}: the model cannot learn that.")


def report(
    settings: Settings, inputs: Inputs, scores: dict[str, Any] | None, seconds: float
) -> dict[str, Any]:
    classes = settings.task.classes
    return {
        "method": settings.method.name,
        "backbone": settings.backbone.name,
        "seed": settings.train.seed,
        "classes": classes,
        "source_counts": np.bincount(inputs.labels, minlength=len(classes)).tolist(),
        "target_count": inputs.target_count,
        "held_out_source": scores,
        "data_fingerprints": inputs.fingerprints,
        "seconds": round(seconds, 1),
        "versions": {"uda": __version__, "python": platform.python_version()}
        | {name: version(name) for name in ("torch", "timm", "pillow", "numpy")},
    }
