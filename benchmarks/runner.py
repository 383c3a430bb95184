"""Runs jobs through the command line, keeping one row for each in a results file."""

import io
import json
import os
import platform
import shlex
import statistics
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from uda_cli.cli import main
from uda_cli.comparison import tables

RESULTS = Path(__file__).with_name("results")

Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    task: str
    model: str
    seed: int
    train: str
    """Arguments of `uda train`. `$D` stands for the data folder, and `$W` for the work folder."""
    test: str
    then: str = ""
    """What the site knows, and how it is used: see `Bench.run`."""

    @property
    def key(self) -> Row:
        """Jobs that differ only in their titles share a row."""
        return {k: v for k, v in asdict(self).items() if k not in ("task", "model")}


def uda(*arguments: object) -> str:
    """A command's output. It runs in this process, which saves importing torch each time."""
    with redirect_stdout(output := io.StringIO()):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            if stop.code:
                raise
    return output.getvalue()


def arguments(text: str, data: Path, work: Path) -> list[str]:
    return [part.replace("$D", str(data)).replace("$W", str(work)) for part in shlex.split(text)]


def recorded(name: str) -> list[Row]:
    file = RESULTS / f"{name}.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def rows_with(name: str, key: Row) -> list[Row]:
    return [row for row in recorded(name) if row.items() >= key.items()]


def row_of(job: Job, rows: Iterable[Row]) -> Row | None:
    """None too if the job's command has changed since."""
    return next((row for row in rows if row.items() >= job.key.items()), None)


def append(name: str, row: Row) -> None:
    """Several processes may append to one file."""
    threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
    rounded = {
        key: round(value, 6) if type(value) is float else value for key, value in row.items()
    }
    with (RESULTS / f"{name}.jsonl").open("a") as file:
        print(json.dumps(rounded | {"threads": threads, "machine": platform.machine()}), file=file)


def spread(values: Sequence[float]) -> str:
    """The mean and the standard deviation, in hundredths."""
    return tables.spread([100 * value for value in values])


def markdown(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---", *["--:"] * (len(heading) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def table(title: str, cells: dict[tuple[str, str], dict[int, float]]) -> str:
    """`cells` holds each model's and task's value at each seed. The mean is taken seed by seed."""
    models, tasks = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    rows = []
    for model in models:
        values = [cells.get((model, task), {}) for task in tasks]
        seeds = set.intersection(*map(set, values))
        means = [statistics.mean(each[seed] for each in values) for seed in seeds]
        counts = "/".join(map(str, sorted({len(each) for each in values} - {0})))
        rows.append(
            [model, *(spread(list(each.values())) for each in values), spread(means), counts]
        )
    return markdown([title, *tasks, "Mean", "Seeds"], rows)


def values_of(
    jobs: Iterable[Job], rows: list[Row], measure: Callable[[Row], float | None]
) -> dict[tuple[str, str], dict[int, float]]:
    cells: dict[tuple[str, str], dict[int, float]] = {}
    for job in jobs:
        if (row := row_of(job, rows)) and (value := measure(row)) is not None:
            cells.setdefault((job.model, job.task), {})[job.seed] = value
    return cells
