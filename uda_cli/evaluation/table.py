"""The tables that uda writes: predictions, and images to label."""

import codecs
import csv
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from uda_cli.cells import escape_cell
from uda_cli.data.decode import unpack
from uda_cli.data.pool import Item
from uda_cli.data.prepare import digest
from uda_cli.data.records import ImageSource, Packed
from uda_cli.evaluation.inference import Prediction
from uda_cli.files import check_text_names, replacing
from uda_cli.settings import TaskSettings


def write_predictions(
    path: Path, predictions: Iterable[Prediction], items: Sequence[Item], task: TaskSettings
) -> int:
    """Write UTF-8 CSV, and return the number of rows."""
    check_text_names(item.images[0] for item in items)
    count = 0
    image_cell = _image_cells(path)
    with replacing(path) as file:
        table = csv.writer(codecs.getwriter("utf-8")(file))
        header = ["image", "prediction", "confidence", *(f"p_{name}" for name in task.classes)]
        table.writerow([*header, "subject"] if task.views else header)
        for prediction in predictions:
            item = items[prediction.index]
            chances = [f"{chance:.6f}" for chance in prediction.probabilities.tolist()]
            image = image_cell(item.images[0])
            name = escape_cell(task.classes[prediction.decision])
            subject = [escape_cell(item.subject or "")] if task.views else []
            table.writerow([image, name, chances[prediction.decision], *chances, *subject])
            count += 1
    return count


def write_blank_labels(path: Path, items: Sequence[Item], task: TaskSettings) -> None:
    """A table to fill in. A multi-view subject has a row for each view, and needs one label."""
    check_text_names(image for item in items for image in item.images)
    image_cell = _image_cells(path)
    with replacing(path) as file:
        # The byte-order mark tells Excel that this is UTF-8, so that it saves the names unharmed.
        table = csv.writer(codecs.getwriter("utf-8-sig")(file))
        table.writerow(["image", "label", "subject", "view"][: 4 if task.views else 2])
        for number, item in enumerate(items, 1):
            for view, image in enumerate(item.images):
                rest = (
                    [f"{path.stem}-{number}".lstrip("=+-@"), escape_cell(task.views[view])]
                    if task.views
                    else []
                )
                table.writerow([image_cell(image), "", *rest])


def _image_cells(table: Path) -> Callable[[ImageSource], str]:
    """Paths that open from the table's folder. A packed image has none until it is put there."""
    home = table.parent.resolve()

    @cache
    def way_to(folder: Path) -> Path:
        folder = folder.resolve()
        return Path(os.path.relpath(folder, home)) if folder.drive == home.drive else folder

    def cell(image: ImageSource) -> str:
        if isinstance(image, Packed):
            file = Path(
                f"{table.stem}-images", f"{image.name}-{digest(image.pixels).hex()[:6]}.png"
            )
            (home / file.parent).mkdir(exist_ok=True)
            unpack(image, home / file)
        else:
            file = way_to(image.parent) / image.name
        text = file.as_posix()
        # Unlike an apostrophe, ./ keeps a spreadsheet from running the name and still opens.
        return text if escape_cell(text) == text == text.lstrip() else f"./{text}"

    return cell
