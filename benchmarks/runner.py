"""Trains and scores runs through the CLI, keeping one row for each in a results file."""

import json
import os
import platform
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).with_name("results")

Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    task: str
    model: str
    seed: int
    train: str
    """Arguments of `uda train`. `$D` stands for the data folder."""
    test: str


def uda(*arguments: object) -> str:
    command = [sys.executable, "-m", "uda_cli", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def rows_for(name: str, jobs: list[Job]) -> list[Row]:
    """The recorded rows of these jobs. A row whose command has changed is not among them."""
    file = RESULTS / f"{name}.jsonl"
    rows = map(json.loads, file.read_text().splitlines()) if file.exists() else []
    return [row for row in rows if any(row.items() >= asdict(job).items() for job in jobs)]


def run(name: str, job: Job, data: Path, keep: Path | None = None) -> None:
    """Run a job unless it has a row. Several processes may append to one file."""
    if rows_for(name, [job]):
        return
    *train, test = (part.replace("$D", str(data)) for part in [*shlex.split(job.train), job.test])
    with tempfile.TemporaryDirectory() as scratch:
        out = (keep or Path(scratch)) / f"{job.task} {job.model} {job.seed}"
        started = time.monotonic()
        uda("train", *train, "--seed", job.seed, "--out", out, "--overwrite")
        seconds = round(time.monotonic() - started)
        scores = json.loads(uda("eval", out, "--data", test, "--json"))
    measured = {key: scores[key] and round(scores[key], 4) for key in ("accuracy", "qwk", "mae")}
    threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
    machine = {"seconds": seconds, "threads": threads, "machine": platform.machine()}
    with (RESULTS / f"{name}.jsonl").open("a") as file:
        print(json.dumps(asdict(job) | measured | machine), file=file)


def table(rows: Iterable[Row], jobs: list[Job], measure: str) -> str:
    """Markdown: mean, standard deviation and number of seeds, in hundredths."""
    rows = list(rows)
    tasks, models = (dict.fromkeys(getattr(job, key) for job in jobs) for key in ("task", "model"))

    def cell(model: str, task: str) -> str:
        values = [100 * r[measure] for r in rows if (r["model"], r["task"]) == (model, task)]
        spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
        return f"{statistics.mean(values):.1f}{spread} ({len(values)})" if values else ""

    lines = [[measure, *tasks], ["---", *["--:"] * len(tasks)]]
    lines += [[model, *(cell(model, task) for task in tasks)] for model in models]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
