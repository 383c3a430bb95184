"""Refuses a run in which a method would lack something, and silently become another method."""

from typing import TYPE_CHECKING

from uda_cli import launch
from uda_cli.data.spec import parse_spec
from uda_cli.defaults import METHOD
from uda_cli.errors import InputError, need_extra
from uda_cli.files import check_text_names
from uda_cli.registry import DATASETS, METHODS
from uda_cli.settings import INPUTS, Settings

if TYPE_CHECKING:
    from uda_cli.model.encoder import Encoder


def check_inputs(settings: Settings) -> None:
    """What the settings alone can show."""
    name, backbone = settings.method.name, settings.backbone
    needs = METHODS.get(name).needs
    if not settings.source.spec:
        raise InputError("No source was given. Name the labelled images with --source.")
    _check_knowledge(settings)
    if settings.report.tensorboard:
        need_extra("report.tensorboard", "tensorboard")
    if needs.target and not (settings.target.spec or needs.target_labels):
        raise InputError(f"{name} needs the second site's images. Name them with --target.")
    check_text_names(parse_spec(text) for each in INPUTS for text in getattr(settings, each).spec)
    datasets = [DATASETS.get(parse_spec(text).plugin) for text in settings.source.spec]
    if not any(each.may_be_ordinal or each.defaults.get("task.ordinal") for each in datasets):
        check_classes(settings)
    if needs.augmented_views and backbone.has_frozen_part:
        raise InputError(
            f"{name} needs augmented images, and a frozen part is computed once without "
            "augmentation. Remove --frozen and backbone.tune_blocks, or choose another --method."
        )
    if needs.stage_outputs and backbone.wholly_frozen:
        raise InputError(
            f"{name} trains the backbone's stages, and --frozen leaves none. Add "
            "--set backbone.tune_blocks=2, remove --frozen, or choose another --method."
        )


def _check_knowledge(settings: Settings) -> None:
    name = settings.method.name
    plugin = METHODS.get(name)
    if plugin.needs.target_labels and not settings.target_labels.spec:
        raise InputError(f"{name} needs labelled target images. Name them with --target-labels.")
    given = {
        "--target-mix": settings.train.target_mix,
        "--target-labels": settings.target_labels.spec,
    }
    for flag, value in given.items():
        if value and not plugin.uses_knowledge:
            raise InputError(
                f"{name} cannot learn from {flag}. Train without it and then use "
                f"`uda calibrate`, or choose a method that makes pseudo-labels, such as {METHOD}."
            )


def check_classes(settings: Settings) -> None:
    """Once it is known whether the classes are ordered."""
    name = settings.method.name
    cause = name if METHODS.get(name).needs.ordered_classes else settings.method.needs_order()
    if settings.task.favour != "accuracy":
        cause = cause or f"task.favour={settings.task.favour}"
    if cause and not settings.task.ordinal:
        raise InputError(
            f"{cause} needs ordered classes. Pass --ordinal if the labels are grades, "
            "or choose another."
        )


def check_devices(settings: Settings) -> None:
    """Once the device and the batch size are known."""
    train, processes = settings.train, launch.processes()
    if train.graphs and (settings.backbone.checkpointing or not train.device.startswith("cuda")):
        raise InputError(
            "train.graphs needs a CUDA device, and no backbone.checkpointing. Set it to false."
        )
    if train.batch_size % processes or train.batch_size < 2 * processes:
        fitting = processes * max(2, round(train.batch_size / processes))
        raise InputError(
            f"{processes} processes cannot share a batch of {train.batch_size}: each needs the "
            f"same number of images, and at least 2. Pass --set train.batch_size={fitting}."
        )


def check_encoder(settings: Settings, encoder: "Encoder") -> None:
    from uda_cli.model.encoder import training_norms

    name, backbone = settings.method.name, settings.backbone.name
    needs = METHODS.get(name).needs
    if needs.trainable_features and not any(p.requires_grad for p in encoder.parameters()):
        raise InputError(
            f"{name} adapts the features, and here they are all frozen. "
            "Set backbone.neck or backbone.tune_blocks above 0."
        )
    if needs.stage_outputs and not encoder.stages:
        raise InputError(
            f"{name} needs the outputs of a backbone's stages, and {backbone} does not divide "
            "into any. Choose a ResNet, a VGG or a ViT."
        )
    if needs.batch_norm and not training_norms(encoder):
        raise InputError(
            f"{name} needs batch norm, and the trainable part of {backbone} has none. "
            "Choose a backbone such as a ResNet, and do not freeze it."
        )
