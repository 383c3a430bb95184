"""Time and peak memory of the commands as the number of images grows. Linux only.

Usage: python benchmarks/scale.py

Memory is the peak of the process's own (anonymous) pages. Mapped pages of the cache are left out:
the system reclaims them at will.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from runner import RESULTS

COUNTS = (10_000, 100_000)
SIDE = 64
COMMANDS = {
    "train, empty cache": "train --source images --target images --steps 20 --out run",
    "train, warm cache": "train --source images --target images --steps 20 --out again",
    "predict": "predict run --data images --out predictions.csv",
    "inspect": "inspect images --json",
}


def write_images(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    for index in range(count):
        path = folder / str(index % 10) / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)).save(path)


def measure(arguments: str, folder: Path) -> dict[str, float]:
    small = ["--backbone", "digit-net", "--set", "backbone.width=8"] * arguments.startswith("train")
    started, peak = time.monotonic(), 0
    with subprocess.Popen(
        [sys.executable, "-m", "uda_cli", *arguments.split(), *small],
        cwd=folder,
        env=os.environ | {"UDA_CACHE_DIR": str(folder / "cache")},
        stdout=subprocess.DEVNULL,
    ) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int(re.findall(r"RssAnon:\s+(\d+)", status)[0]))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"uda {arguments} failed")
    return {"seconds": round(time.monotonic() - started, 1), "peak_mb": round(peak / 1024)}


if __name__ == "__main__":
    file = RESULTS / "scale.jsonl"
    file.touch()
    for count in COUNTS:
        if f'"images": {count},' not in file.read_text():
            with tempfile.TemporaryDirectory() as scratch:
                write_images(Path(scratch, "images"), count)
                rows = [
                    {"command": name, "images": count, **measure(arguments, Path(scratch))}
                    for name, arguments in COMMANDS.items()
                ]
            with file.open("a") as results:
                results.writelines(f"{json.dumps(row)}\n" for row in rows)
    print(file.read_text(), end="")
