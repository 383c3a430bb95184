"""Reads an input as training would, and draws a contact sheet of it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uda_cli.choices import Choices, table
from uda_cli.data import classes as naming
from uda_cli.data.pool import Item, list_pool
from uda_cli.data.prepare import Prepared, prepare
from uda_cli.data.sheet import draw_sheet
from uda_cli.data.spec import check_outside
from uda_cli.data.survey import survey
from uda_cli.errors import InputError
from uda_cli.files import write_whole
from uda_cli.plugins import without_reasons
from uda_cli.presets import PRESETS
from uda_cli.settings import ImageSettings, TaskSettings
from uda_cli.validation import into_tables, validate_input, validate_table

_SHEET_COLUMNS, _SHEET_ROWS = 8, 40


def inspect_input(choices: Choices, sheet: Path | None) -> dict[str, Any]:
    tables = into_tables(choices, ["data", "task", "images"])
    data = validate_input("data", tables["data"])
    if sheet:
        check_outside(sheet, data.spec)
    pool = list_pool(data, labelled=True)
    offered = without_reasons(pool.agreed_defaults(choices))

    task = validate_table(TaskSettings, "task", table(offered | choices, "task"))
    preset = validate_table(ImageSettings, "images", table(offered | choices, "images")).preset
    images = validate_table(
        ImageSettings, "images", table({**PRESETS[preset], **offered, **choices}, "images")
    )
    task = task.model_copy(update={"classes": naming.classes_of(pool, task)})
    number = naming.class_numbers(pool, task)
    labels = [number.get(item.label) for item in pool.items]
    findings, readable = survey(pool.items, labels, task.classes)
    if sheet:
        rows = defaultdict(list)
        for item, label, is_readable in zip(pool.items, labels, readable, strict=True):
            if is_readable:
                rows[label].append(item)
        names = [*enumerate(task.classes), (None, "no label")]
        _draw(sheet, {name: rows[key] for key, name in names if rows[key]}, images)
    return findings | {
        "ordinal": task.ordinal,
        "preset": preset,
        "parts": pool.parts,
        "views": list(pool.views or ()),
    }


def _draw(path: Path, rows: dict[str, list[Item]], images: ImageSettings) -> None:
    def pixels(items: Sequence[Item]) -> list[np.ndarray]:
        spread = items[:: max(1, len(items) // _SHEET_COLUMNS)][:_SHEET_COLUMNS]
        results = (prepare(item, images) for item in spread)
        return [
            result.pixels[images.centre, images.centre]
            for result in results
            if isinstance(result, Prepared)
        ]

    if not rows:
        raise InputError(
            "No image is readable, so there is no sheet. Run without --sheet to see why."
        )
    shown = {name: pixels(rows[name]) for name in list(rows)[:_SHEET_ROWS]}
    write_whole(path, draw_sheet(shown, images.channels))
