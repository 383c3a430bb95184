"""The terminal. Results go to standard output and everything else to standard error."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(value: object, style: str = "") -> Text:
    """Text that neither Rich nor the terminal will interpret, whoever wrote it."""
    return Text(_UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value)), style)


@contextmanager
def silenced() -> Iterator[None]:
    """No progress and no remarks."""
    before, stderr.quiet = stderr.quiet, True
    try:
        yield
    finally:
        stderr.quiet = before


def say(message: str, style: str = "") -> None:
    stderr.print(plain(message, style), soft_wrap=True)


def warn(message: str) -> None:
    say(f"Warning: {message}", "yellow")


def show(message: str, style: str = "") -> None:
    stdout.print(plain(message, style), soft_wrap=True)


def show_table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    show(f"\n{title}", "bold")
    stdout.print(table)


def show_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))
