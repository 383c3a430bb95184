"""Keeps numerically delicate code in float32 while the rest of a step runs in bfloat16."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor

P = ParamSpec("P")
R = TypeVar("R")


def full_precision(function: Callable[P, R]) -> Callable[P, R]:
    """Run a function outside autocast, with its positional tensors raised to float32."""

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        kind = next((arg.device.type for arg in args if isinstance(arg, Tensor)), None)
        if kind is None:
            raise TypeError(
                f"@full_precision needs {function.__name__} to take a tensor by position"
            )
        can_cast = torch.amp.is_autocast_available(kind)
        raised: Any = [
            arg.float()
            if isinstance(arg, Tensor) and arg.dtype in (torch.bfloat16, torch.float16)
            else arg
            for arg in args
        ]
        with torch.autocast(kind, enabled=False) if can_cast else nullcontext():
            return function(*raised, **kwargs)

    return wrapped
