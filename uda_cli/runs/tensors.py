"""A safetensors file with a versioned JSON card and a checksum. Nothing in it is ever executed."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from uda_cli.errors import InputError
from uda_cli.files import write_whole
from uda_cli.runs.folder import reading

FORMAT = 1


def save_tensors(path: Path, tensors: Mapping[str, Tensor], card: Mapping[str, Any]) -> None:
    # Cloning parts tensors that share memory, which the format refuses.
    flat = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }
    stamped = json.dumps({"format": FORMAT, "checksum": _checksum(flat), **card})
    write_whole(path, safetensors.torch.save(flat, {"uda": stamped}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with reading(path), safetensors.safe_open(path, "pt") as file:
        card = json.loads(file.metadata()["uda"])
        if card["format"] > FORMAT:
            raise InputError(
                f"{path} has format {card['format']}, and this uda reads {FORMAT}. Update uda."
            )
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(tensors) != card["checksum"]:
            raise ValueError("its checksum is wrong")
    return tensors, card


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    value = 0
    for name in sorted(tensors):
        value = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, value)
    return value
