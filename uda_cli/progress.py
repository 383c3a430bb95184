"""Progress on standard error: a bar on a terminal, an occasional plain line elsewhere."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from types import TracebackType
from typing import Self, TypeVar

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from uda_cli import console

T = TypeVar("T")

_BAR_SECONDS = 0.2
_LINE_SECONDS = 10.0


class Progress:
    """Counts units of work, and shows their rate and the time left."""

    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self.total, self.done = total, done
        self.detail = ""
        self._shown = time.monotonic()
        self.begin(title)
        self._live = Live(console=console.stderr, transient=True, auto_refresh=False)
        self._has_bar = console.stderr.is_interactive

    def __enter__(self) -> Self:
        if self._has_bar:
            self._live.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._live.stop()

    def begin(self, title: str) -> None:
        """Start a phase, whose rate is measured afresh."""
        self.title, self._first, self._images = title, self.done, 0
        self._started = time.monotonic()

    def advance(self, images: int = 1, units: int = 1) -> None:
        self.done += units
        self._images += images
        now = time.monotonic()
        if now - self._shown < (_BAR_SECONDS if self._has_bar else _LINE_SECONDS):
            return
        self._shown = now
        if not self._has_bar:
            console.say(f"{self.title} {self.status()}  {self.detail}".rstrip())
            return
        line = Table.grid(padding=(0, 1))
        bar = ProgressBar(self.total, self.done, width=20)
        line.add_row(console.plain(self.title), bar, self.status())
        both = Table.grid()
        both.add_row(line)
        both.add_row(console.plain(self.detail, "dim"))
        self._live.update(both, refresh=True)

    def status(self) -> str:
        elapsed = time.monotonic() - self._started
        left = elapsed / max(1, self.done - self._first) * (self.total - self.done)
        return (
            f"{self.done:,}/{self.total:,}, {self._images / elapsed:,.0f} images/s, "
            f"{timedelta(seconds=round(left))} left"
        )


def tracked(images: Iterable[T], total: int, title: str) -> Iterator[T]:
    with Progress(title, total) as progress:
        for image in images:
            yield image
            progress.advance()
