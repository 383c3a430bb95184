"""A finished model as one ONNX file, which needs neither uda nor torch."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from uda_cli import __version__
from uda_cli.data.ink import light_on_dark
from uda_cli.errors import InputError, brief
from uda_cli.files import write_whole
from uda_cli.model.predictor import Predictor

_MOST_BYTES = 2_000_000_000  # Protocol buffers end at 2 GiB.
_TOLERANCE = 0.01


class _Deployed(nn.Module):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.predictor = predictor

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        settings = self.predictor.images
        if settings.ink and not settings.before_export.ink:
            views = images.float().split(settings.channels, 3)
            images = torch.cat([light_on_dark(view, torch) for view in views], 3)
        return self.predictor(images)


def export_onnx(predictor: Predictor, out: Path) -> None:
    """`predictor` is on the CPU. Nothing is written unless ONNX Runtime agrees with it."""
    name, side = predictor.encoder.settings.name, predictor.images.stored_size
    if sum(value.nbytes for value in predictor.state_dict().values()) > _MOST_BYTES:
        raise InputError(f"{name} is too large for one ONNX file, which holds 2 GB at most.")
    deployed, shape = _Deployed(predictor).eval(), (3, side, side, predictor.encoder.image.channels)
    images = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    mend = "Train with another --backbone, such as a ResNet or a ViT."
    try:
        model = _converted(deployed, torch.from_numpy(images[:2]))
        onnx.helper.set_model_props(model, _metadata(predictor))
        content = model.SerializeToString()
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        _, theirs = session.run(None, {"images": images})
    except Exception as error:  # The exporter and the runtime have many errors of their own.
        raise InputError(f"{name} does not export ({brief(error, 200)}). {mend}") from error
    with torch.no_grad():
        gap = np.abs(deployed(torch.from_numpy(images))[1].numpy() - theirs).max()
    if not gap <= _TOLERANCE:
        raise InputError(f"Exported, {name} gives probabilities that are {gap:.2f} off. {mend}")
    write_whole(out, content)


def _converted(deployed: nn.Module, example: Tensor) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            deployed,
            (example,),
            input_names=["images"],
            output_names=["class", "probabilities"],
            dynamic_shapes=({0: "batch"},),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # Its stack traces name the user's folders.
    return program.model_proto


def _metadata(predictor: Predictor) -> dict[str, str]:
    images, task = predictor.images.before_export, predictor.task
    facts: dict[str, Any] = {
        "classes": task.classes,
        "ordinal": task.ordinal,
        "favour": task.favour,
        "views": task.views,
        "resizing": {
            "size": images.stored_size,
            "filter": "bicubic",
            "mode": "L" if images.grey else "RGB",
            "background": images.background,
            **images.model_dump(include={"field_of_view", "ink", "graham"}),
        },
        "told": [asdict(each) for each in predictor.told],
        "uda": __version__,
    }
    return {key: json.dumps(value) for key, value in facts.items()}
