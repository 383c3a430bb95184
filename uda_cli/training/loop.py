"""Takes a trainer's steps to the end, with progress, a loss log, checkpoints and a clean stop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch

from uda_cli import distributed, launch
from uda_cli.errors import TrainingError
from uda_cli.model.method import Losses
from uda_cli.progress import Progress
from uda_cli.training.logs import LogRow
from uda_cli.training.trainer import Trainer


def run_steps(
    trainer: Trainer, start: int, log: Callable[[LogRow], None], checkpoint: Callable[[int], None]
) -> int:
    """Return the steps that are done, and saved. They are fewer than all if a signal came."""
    train, done = trainer.train, start
    interval = max(1, min(25, train.steps // 100))
    window: list[Losses] = []
    saved = time.monotonic()
    with Progress("Training", train.steps, start) as progress, _stop_requests() as stop:
        for step in range(start, train.steps):
            span, done = trainer.span_at(step), step + 1
            if progress.title != span.stage.name:
                progress.begin(span.stage.name)
            window.append(trainer.step(step))
            late = time.monotonic() - saved >= train.checkpoint_seconds
            stopping, late = distributed.anywhere(stop.is_set(), late)
            due = stopping or late
            # Reading losses waits for the device, so they are read a window at a time.
            if due or done % interval == 0 or done == span.steps.stop:
                means = _checked_means(window, first_step=done - len(window) + 1)
                window.clear()
                log({"step": done, "stage": span.stage.name, **means})
                progress.detail = "  ".join(f"{name} {mean:.3g}" for name, mean in means.items())
            progress.advance(len(trainer.feed.used) * train.batch_size)
            if due or done == train.steps:  # Finishing takes a while, and can be interrupted too.
                check_weights(trainer)
                checkpoint(done)
                saved = time.monotonic()
            if stopping:
                break
    trainer.release()
    return done


def check_weights(trainer: Trainer) -> None:
    """A finite loss can still have had a non-finite gradient."""
    for name, value in trainer.method.state_dict().items():
        if not value.isfinite().all():
            raise TrainingError(f"The weights '{name}' are no longer finite. {_MEND}")


_MEND = "Lower the learning rate with --set train.lr=..., or the weight of the loss at fault."


def _checked_means(window: Sequence[Losses], first_step: int) -> dict[str, float]:
    names = list(window[0])
    values = torch.stack([torch.stack([losses[name] for name in names]) for losses in window]).cpu()
    distributed.average([values])
    for step, column in (~values.isfinite()).nonzero().tolist():
        raise TrainingError(
            f"The loss '{names[column]}' became {values[step, column]} at step "
            f"{first_step + step}. {_MEND}"
        )
    return dict(zip(names, values.mean(0).tolist(), strict=True))


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Let Ctrl-C and SIGTERM finish the current step. A second one acts as usual."""
    stop = threading.Event()
    may_handle = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if may_handle else ()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def request_stop(*_: object) -> None:
        stop.set()
        if launch.processes() == 1:  # torchrun passes on a signal that its workers may have had.
            restore()

    previous = {number: signal.signal(number, request_stop) for number in numbers}
    try:
        yield stop
    finally:
        restore()
