"""From the user's choices to concrete settings, refusing what cannot work as early as possible."""

from dataclasses import dataclass
from statistics import median

from uda_cli import console, defaults
from uda_cli.choices import Choices, dotted, table
from uda_cli.data.classes import classes_of, labelled_items
from uda_cli.data.decode import dimensions
from uda_cli.data.names import name_key
from uda_cli.data.pool import Item, Pool, list_pool
from uda_cli.data.prepare import Problem, each_image
from uda_cli.data.spec import parse_spec
from uda_cli.errors import InputError, listed
from uda_cli.plugins import Defaults, Facts
from uda_cli.presets import PRESETS
from uda_cli.registry import BACKBONES, METHODS, backbone_plugin_name
from uda_cli.settings import Settings, TaskSettings
from uda_cli.training.needs import check_classes, check_inputs
from uda_cli.validation import default_backbone, validate

_SIZE_SAMPLE = 25


@dataclass(frozen=True)
class Plan:
    settings: Settings
    source: list[Item]
    labels: list[int]
    target: list[Item]
    """Without labels; empty if neither the method nor the decision rule needs it."""


def make_plan(choices: Choices) -> Plan:
    chosen = validate(choices)
    check_inputs(chosen)
    views = chosen.task.views or None
    source = list_pool(chosen.source, labelled=True, views=views, for_training=True)
    target = list_pool(chosen.target, labelled=False, views=source.views, for_training=True)
    from_datasets = _dataset_defaults(source, target, choices)

    told = validate(from_datasets | choices)
    check_classes(told)
    task = told.task.model_copy(update={"classes": classes_of(source, told.task)})
    items, labels = _labelled_source(source, task)
    side = _image_side(items)

    from uda_cli.training.hardware import choose_hardware  # The first import of torch.

    hardware = choose_hardware(told.train.device, told.train.precision)
    settled: Choices = choices | {
        "source.spec": [str(parse_spec(text)) for text in told.source.spec],
        "target.spec": [str(parse_spec(text)) for text in told.target.spec],
        **dotted({"source": source.pinned, "target": target.pinned}),
        "task.classes": task.classes,
        "task.views": list(source.views or ()),
        "backbone.name": _backbone_name(told, choices, side),
        "train.device": str(hardware.device),
        "train.precision": hardware.precision,
    }
    known = validate(from_datasets | settled)
    facts = Facts(
        source_count=len(items),
        target_count=len(target.items),
        classes=len(task.classes),
        image_side=side,
        ordinal=task.ordinal,
        preset=known.images.preset,
        device=hardware.device.type,
        backbone=known.backbone,
    )
    method = METHODS.get(known.method.name)
    settings = validate(
        {
            **_core_defaults(facts),
            **BACKBONES.get(backbone_plugin_name(known.backbone.name)).defaults(facts),
            **PRESETS[known.images.preset],
            **from_datasets,
            **method.defaults(facts),
            **settled,
        }
    )
    uses_target = method.needs.target or settings.task.favour == "qwk"
    return Plan(settings, items, labels, target.items if uses_target else [])


def _labelled_source(source: Pool, task: TaskSettings) -> tuple[list[Item], list[int]]:
    items, labels = labelled_items(source, task)
    if len(set(labels)) < 2:
        found = f"only the class {task.classes[labels[0]]}" if labels else "no labels"
        raise InputError(
            f"The source {source.name} has {found}, and two classes are needed. Give a folder "
            "with one subfolder per class, or a table with image and label columns."
        )
    keys = set(map(name_key, {item.label or "" for item in source.items}))
    if unused := [label for label in task.drop_labels if name_key(label) not in keys]:
        console.warn(f"task.drop_labels names {listed(unused)}, which no source image has.")
    return items, labels


def _core_defaults(facts: Facts) -> Defaults:
    return {
        "task.favour": "qwk" if facts.ordinal else "accuracy",
        "train.balance": 0.5 if facts.ordinal else 0.0,
        # Without a neck, a frozen backbone leaves nothing that adaptation could change.
        "backbone.neck": 256 if facts.backbone.wholly_frozen else 0,
    }


def _dataset_defaults(source: Pool, target: Pool, choices: Choices) -> Choices:
    """The source decides. The target's plugin may say what kind of images these are."""
    from_target = {
        key: value
        for offered in reversed(target.defaults)
        for key, value in offered.items()
        if key.startswith("images.")
    }
    return from_target | source.agreed_defaults(choices)


def _image_side(items: list[Item]) -> int:
    sample = items[:: max(1, len(items) // _SIZE_SAMPLE)]
    sizes = [each_image(item, dimensions) for item in sample]
    sides = [min(size[0]) for size in sizes if not isinstance(size, Problem)]
    return round(median(sides or [defaults.TINY_IMAGE_SIDE]))


def _backbone_name(told: Settings, choices: Choices, image_side: int) -> str:
    if "backbone.name" in choices:
        return told.backbone.name
    side = told.images.size if "images.size" in choices else image_side
    tiny = side <= defaults.TINY_IMAGE_SIDE or told.images.preset == "digits"
    tiny = tiny and not told.backbone.has_frozen_part
    return default_backbone(table(choices, "backbone"), tiny_images=tiny)
