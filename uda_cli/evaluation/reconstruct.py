"""Asks a run's method to reconstruct a few images of each domain."""

import random
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from uda_cli import console
from uda_cli.data.augment import centre
from uda_cli.data.batch import Images
from uda_cli.data.pool import list_pool
from uda_cli.data.sheet import draw_sheet
from uda_cli.errors import InputError
from uda_cli.evaluation.inference import readable
from uda_cli.files import check_output, write_whole
from uda_cli.model.method import Grid
from uda_cli.model.predictor import Predictor
from uda_cli.runs import weights
from uda_cli.runs.folder import RunFolder
from uda_cli.settings import InputSettings


@torch.no_grad()
def export_reconstructions(
    run: RunFolder,
    predictor: Predictor,
    source: InputSettings,
    target: InputSettings,
    count: int,
    out: Path,
    overwrite: bool,
) -> list[Path]:
    method = weights.load_method(run, predictor)
    domains = {"target": _sample(predictor, target, count)}
    try:
        domains = {"source": _sample(predictor, source, count)} | domains
    except InputError as error:  # The run may have moved to the second site.
        console.warn(f"{error}\nThe source is left out. Name some with --set source.spec=SPEC.")
    grids = method.reconstructions(domains)
    paths = [out / f"{name}.png" for name in grids]
    for path in paths:
        check_output(path, overwrite)
    for path, grid in zip(paths, grids.values(), strict=True):
        write_whole(path, picture_of(grid, predictor.images.channels))
    return paths


def picture_of(grid: Grid, channels: int) -> bytes:
    rows = {
        caption: list((images.clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).cpu().numpy())
        for caption, images in grid.items()
    }
    return draw_sheet(rows, channels)


def _sample(predictor: Predictor, data: InputSettings, count: int) -> Images:
    items = list_pool(data, labelled=False, views=predictor.task.views).items
    random.Random(0).shuffle(items)
    forgiving = data.model_copy(update={"skip_unreadable": True})
    decoded = islice(readable(items, predictor.images, forgiving), count)
    stored = torch.from_numpy(np.stack([image.pixels for _, image in decoded]))
    pixels = centre(stored, predictor.images)
    index = torch.arange(len(pixels))
    return Images(index, lambda: pixels, lambda: pixels, lambda: predictor.encoder.prefix(pixels))
