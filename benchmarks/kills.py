"""Kills training runs at random moments, resumes them, and checks that nothing was lost.

Usage: python benchmarks/kills.py [KILLS]

After each SIGKILL, every file of the run must be whole, and no step that was saved may be gone.
Each run must end with exactly the weights of one that was never killed. Not for Windows.
"""

import json
import multiprocessing
import os
import random
import sys
import tempfile
import tomllib
from collections import Counter
from itertools import count
from pathlib import Path

import torch

from uda_cli import console, workflow
from uda_cli.files import PARTIAL
from uda_cli.runs.folder import RunFolder
from uda_cli.runs.tensors import load_tensors

METHODS = ("rcg", "auto", "dlarec", "crst", "shot")
SETTINGS = {
    "source.spec": "demo-grades@source",
    "target.spec": "demo-grades@target",
    "backbone.name": "digit-net",
    "backbone.width": 8,
    "images.size": 16,
    "train.device": "cpu",
    "train.steps": 40,
    "train.batch_size": 10,
    "train.checkpoint_seconds": 0,
    "report.figures": False,
}
# Forked with torch already imported, a process spends its short life on the run itself.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["uda_cli.training.job", "torch._dynamo"])


def train(method: str, run: RunFolder) -> None:
    os.environ["UDA_CACHE_DIR"] = f"{run.path}-cache"
    torch.set_num_threads(1)
    with console.silenced():
        settings = SETTINGS | {"method.name": method}
        workflow.train(out=run.path, settings=settings, resume=run.settings.exists())


def finishes(method: str, run: RunFolder, seconds: float | None, in_write: bool = False) -> bool:
    """Writes are too brief for a random moment to hit, so `in_write` then waits for the next."""
    (process := FORKS.Process(target=train, args=(method, run))).start()
    process.join(seconds)
    while in_write and process.is_alive() and not any(run.path.glob(f".*.{process.pid}{PARTIAL}")):
        pass
    process.kill()
    process.join()
    assert process.exitcode in (0, -9), f"{run.path} could not go on"
    return process.exitcode == 0


def saved_steps(run: RunFolder) -> int:
    """Reads every file, so one that is not whole raises."""
    cards = {file: load_tensors(file)[1] for file in run.path.glob("*.safetensors")}
    for file, parse in {run.settings: tomllib.loads, run.report: json.loads}.items():
        if file.exists():
            parse(file.read_text(encoding="utf-8"))
    if run.model in cards:
        return SETTINGS["train.steps"]
    return cards.get(run.checkpoint, {"step": 0})["step"]


def survive(kills: int, folder: Path, methods: tuple[str, ...] = METHODS) -> Counter[str]:
    draw, seen, lengths = random.Random(0), Counter[str](), {}
    for number in count():
        if seen["kills"] >= kills:
            break
        method = methods[number % len(methods)]
        whole, run = RunFolder(folder / method), RunFolder(folder / str(number))
        if method not in lengths:
            finishes(method, whole, None)
            lengths[method] = whole.read_report()["seconds"]
        steps, patience = 0, lengths[method] / 2
        while not finishes(method, run, draw.uniform(0, patience), seen["kills"] % 2 == 1):
            before, steps = steps, saved_steps(run)
            assert steps >= before, f"{run.path} went back from step {before} to {steps}"
            seen["kills"] += 1
            seen["before the first checkpoint"] += not steps
            seen["in the middle of a write"] += any(run.path.glob(f".*{PARTIAL}"))
            patience *= 1.2  # However slow the machine becomes, the run gets to its end.
        ours, theirs = (load_tensors(each.model)[0] for each in (run, whole))
        torch.testing.assert_close(ours, theirs, atol=0, rtol=0)
        assert [row["step"] for row in run.read_log()] == [row["step"] for row in whole.read_log()]
        seen["runs that ended with the same weights"] += 1
    return seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        found = survive(int(sys.argv[1]) if sys.argv[1:] else 50, Path(scratch))
    print(json.dumps(found))
