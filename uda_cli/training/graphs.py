"""Replays a whole step as one CUDA graph, which spares the host a launch for every kernel."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch

from uda_cli.data.feed import Draw
from uda_cli.model.method import Losses

EAGER_STEPS = 3
"""The optimiser's state, cuDNN's choices and any compilation must be settled before a capture."""


class Graph:
    """All that is particular to CUDA."""

    def __init__(self) -> None:
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*capturable=True")  # The capture is yet to come.
            yield
        torch.cuda.current_stream().wait_stream(self._stream)

    def capture(self, work: Callable[[], Losses]) -> Losses:
        """The tensors that each replay will fill. Meanwhile, other threads may pin memory."""
        with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
            return work()

    def replay(self) -> None:
        self._graph.replay()

    def reset(self) -> None:
        torch.cuda.synchronize()
        self._graph.reset()


class Replayed:
    """Stands in for `work`, which must depend on nothing but tensors that change in place."""

    def __init__(self, work: Callable[[Draw], Losses]) -> None:
        self._work, self.graph, self._calls = work, Graph(), 0
        self._inputs: Draw = {}
        self._outputs: Losses = {}

    def __call__(self, drawn: Draw) -> Losses:
        self._calls += 1
        if self._calls <= EAGER_STEPS:
            with self.graph.warming_up():
                return self._work(drawn)
        if not self._inputs:
            self._inputs = {name: value.clone() for name, value in drawn.items()}
            self._outputs = self.graph.capture(partial(self._work, self._inputs))
        for name, value in drawn.items():
            self._inputs[name].copy_(value)
        self.graph.replay()
        return {name: loss.clone() for name, loss in self._outputs.items()}
