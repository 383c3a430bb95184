"""What changes when several processes share one batch. Each is the identity on one process."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn


def processes() -> int:
    active = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if active else 1


def rank() -> int:
    return distributed.get_rank() if processes() > 1 else 0


def own_share(rows: np.ndarray) -> np.ndarray:
    return np.split(rows, processes())[rank()]


def gather(rows: Tensor) -> Tensor:
    """Every process's rows, differentiably. A statistic of the whole batch starts with this."""
    return _Gather.apply(rows) if processes() > 1 else rows


def average_gradients(parameters: Iterable[nn.Parameter]) -> None:
    if (count := processes()) > 1:
        for parameter in parameters:
            if parameter.grad is not None:
                distributed.all_reduce(parameter.grad.div_(count))


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor) -> Tensor:
        shares = [rows.new_empty(rows.shape) for _ in range(processes())]
        distributed.all_gather(shares, rows.contiguous())
        return torch.cat(shares)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        total = gradients[0].clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total.chunk(processes())[rank()]
