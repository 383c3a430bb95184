"""Computes the encoder's frozen part once for a store, and keeps it in the cache."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch

from uda_cli.data import cache
from uda_cli.data.augment import centre
from uda_cli.data.store import Store
from uda_cli.model.encoder import Encoder
from uda_cli.progress import Progress
from uda_cli.settings import Settings
from uda_cli.training.hardware import Hardware

_PIXELS_PER_BATCH = 16 * 224**2
_FLOAT16_MAX = torch.finfo(torch.float16).max


@torch.no_grad()
def frozen_outputs(
    encoder: Encoder, store: Store, settings: Settings, hardware: Hardware, name: str
) -> np.ndarray:
    def compute(start: int, stop: int) -> np.ndarray:
        stored = torch.tensor(store.pixels[start:stop], device=hardware.device)
        with hardware.autocast():
            outputs = encoder.prefix(centre(stored, settings.images))
        return outputs.float().clamp(-_FLOAT16_MAX, _FLOAT16_MAX).half().cpu().numpy()

    def rows() -> Iterator[np.ndarray]:
        size = max(1, _PIXELS_PER_BATCH // settings.images.size**2)
        with Progress(f"Encoding the {name}", len(store.pixels)) as progress:
            for start in range(0, len(store.pixels), size):
                yield (outputs := compute(start, start + size))
                progress.advance(len(outputs), len(outputs))

    backbone = settings.backbone.model_dump(
        exclude={"frozen", "tune_blocks", "neck", "checkpointing"}
    )
    recipe = (store.key, backbone, encoder.frozen_blocks, settings.images.size, hardware.precision)
    weights = (w.cpu().numpy().tobytes() for w in encoder.backbone.state_dict().values())
    path = cache.entry("features", chain([repr(recipe).encode()], weights))
    return cache.array(path, (len(store.pixels), *compute(0, 1).shape[1:]), np.float16, rows)
