"""Resolves the settings that all of a comparison's methods share, and holds it to them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from uda_cli import choices
from uda_cli.choices import Choices
from uda_cli.comparison.entrants import Entrant
from uda_cli.data.classes import labelled_items
from uda_cli.data.pool import Item, list_pool
from uda_cli.data.prepare import digest
from uda_cli.errors import InputError
from uda_cli.files import write_whole
from uda_cli.runs.seen import identified, subject_hashes, told_hashes
from uda_cli.settings import InputSettings, Settings
from uda_cli.training.plan import make_plan
from uda_cli.validation import validate


def resolve(
    chosen: Choices, common: Choices, entrants: Sequence[Entrant], test: InputSettings, out: Path
) -> Choices:
    """Every setting but the methods' own, made concrete. `common` is what `--set` gave to those."""
    unaided = entrants[0].choices(chosen)
    knowledge = {key: value for key, value in chosen.items() if key not in unaided}
    settings = make_plan(unaided, beside=[each.name for each in entrants]).settings
    told = validate(knowledge)
    labelled = _labelled(told.target_labels, settings)
    if test.spec:  # Its faults should show now, and not after the first run.
        _check_test(test, labelled, settings)

    tables = settings.tables() | {"method": common}
    shared = choices.dotted(tables | {"method": {}})
    labels = sorted(
        zip(identified(labelled), (item.label for item in labelled), strict=False), key=repr
    )
    tables["told"] = {"mix": told.train.target_mix, "labels": digest(repr(labels).encode()).hex()}
    _hold_to(tables, out / "shared.toml")
    return shared | knowledge


def _labelled(data: InputSettings, settings: Settings) -> list[Item]:
    pool = list_pool(data, labelled=True, views=settings.task.views)
    return labelled_items(pool, settings.task)[0]


def _check_test(test: InputSettings, labelled: list[Item], settings: Settings) -> None:
    if not (items := _labelled(test, settings)):
        raise InputError(f"{', '.join(test.spec)} has no labels to score against. Name others.")
    if labelled:
        target = list_pool(settings.target, labelled=False, views=settings.task.views).items
        images, subjects = told_hashes(identified(labelled), identified(target))
        tested, keys = zip(*identified(items), strict=True)
        if images & set(tested) or subjects & subject_hashes(keys):
            raise InputError("--test shares subjects with --target-labels. Keep the two apart.")


def _hold_to(tables: dict[str, Any], file: Path) -> None:
    now = choices.dotted(tables)
    before = choices.from_file(file) if file.exists() else now
    for key in now | before:
        if now.get(key) != before.get(key):
            change = f"{key} = {before.get(key)}, not {now.get(key)}"
            raise InputError(
                f"{file.parent} holds a comparison with "
                f"{'other --target-labels' if key == 'told.labels' else change}. "
                "Give the same settings to continue it, or choose another --out."
            )
    write_whole(file, tomli_w.dumps(tables).encode())
