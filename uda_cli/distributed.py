"""What changes when several processes share one batch. Each is the identity on one process."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from uda_cli import launch
from uda_cli.errors import InputError

T = TypeVar("T")

_PATIENCE = timedelta(days=1)  # One machine may still be filling its cache.
_joins = itertools.count()


@contextmanager
def joined() -> Iterator[None]:
    """Work with torchrun's other processes. Before and after, this one is alone."""
    if launch.processes() == 1:
        yield
        return
    if next(_joins):
        raise InputError("The other processes have ended. Start torchrun once for each run.")
    nccl = torch.cuda.is_available() and distributed.is_nccl_available()
    distributed.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo", timeout=_PATIENCE)
    yield
    # Not after an error: the others may be inside a collective, and NCCL would wait for them.
    distributed.destroy_process_group()


def processes() -> int:
    active = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if active else 1


def rank() -> int:
    return distributed.get_rank() if processes() > 1 else 0


def own_share(count: int) -> slice:
    """Of `count` rows, which the processes divide equally."""
    size = count // processes()
    return slice(rank() * size, (rank() + 1) * size)


def from_leader(value: T) -> T:
    """The first process's value."""
    box = [value]
    if processes() > 1:
        distributed.broadcast_object_list(box, 0, device=torch.device("cpu"))
    return box[0]


def anywhere(*flags: bool) -> Sequence[bool]:
    """Whether each flag is set in any process. They agree on the host, so no device waits."""
    if processes() == 1:
        return flags
    distributed.all_reduce(counts := torch.tensor(flags, dtype=torch.int32))
    return (counts > 0).tolist()


def gather(rows: Tensor) -> Tensor:
    """Every process's rows, differentiably. A statistic of the whole batch starts with this."""
    return _Gather.apply(rows) if processes() > 1 else rows


@torch.no_grad()
def average(tensors: Sequence[Tensor]) -> None:
    """Replace each by its mean over the processes, all in one message."""
    if (count := processes()) > 1 and tensors:
        distributed.all_reduce(flat := torch.cat([each.flatten() for each in tensors]).div_(count))
        parts = flat.split([each.numel() for each in tensors])
        for each, part in zip(tensors, parts, strict=True):
            each.copy_(part.view(each.shape))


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
