"""Time and peak memory of each command, on small and large inputs. Linux only.

Usage: python benchmarks/commands.py

Each is a process of its own, so its time includes starting Python. Memory is the peak of its own
(anonymous) pages. Mapped pages of the cache are left out: the system reclaims them at will.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import runner
from PIL import Image

RESULTS = "commands"
COUNTS = (100, 10_000, 100_000)
SIDE = 64
TRAIN = "train --source images --target images --steps 20 --method dlarec --backbone digit-net"
TRAIN += " --image-size 32 --set backbone.width=8"
COMMANDS = {
    "train, 20 steps, empty cache": f"{TRAIN} --out run",
    "train again": f"{TRAIN} --out again",
    "train again, no figures": f"{TRAIN} --out plain --set report.figures=false",
    "eval, with its report": "eval run --data images",
    "predict": "predict run --data images --out predictions.csv",
    "predict one image": "predict run --data one --out one.csv",
    "suggest": "suggest run --out to-label.csv",
    "calibrate": "calibrate run --mix 1,1,1,1,1,1,1,1,1,1 --out calibrated",
    "export-recon": "export-recon run --out pictures",
    "export-onnx": "export-onnx run --out model.onnx",
    "inspect": "inspect images --json",
    "list-plugins": "list-plugins",
}
# These answer alike however large the data is, or do the work of another.
SMALL_ONLY = ("predict one image", "export-onnx", "list-plugins", "train again, no figures")


def write_images(folder: Path, count: int) -> None:
    random = np.random.default_rng(0)
    for index in range(count):
        path = folder / str(index % 10) / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)).save(path)


def measure(arguments: str, folder: Path) -> dict[str, float]:
    started, peak = time.monotonic(), 0
    with subprocess.Popen(
        [sys.executable, "-m", "uda_cli", *arguments.split()],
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


def cell(command: str, count: int) -> str:
    rows = runner.rows_with(RESULTS, {"command": command, "images": count})
    return "".join(f"{row['seconds']} s, {row['peak_mb']} MB" for row in rows)


if __name__ == "__main__":
    for count in COUNTS:
        if not runner.rows_with(RESULTS, {"images": count}):
            with tempfile.TemporaryDirectory() as scratch:
                write_images(Path(scratch, "images"), count)
                write_images(Path(scratch, "one"), 1)
                rows = [
                    {"command": name, "images": count, **measure(arguments, Path(scratch))}
                    for name, arguments in COMMANDS.items()
                    if count == COUNTS[0] or name not in SMALL_ONLY
                ]
            for row in rows:
                runner.append(RESULTS, row)
    lines = ([name, *(cell(name, count) for count in COUNTS)] for name in COMMANDS)
    print(runner.markdown(["Images", *(f"{count:,}" for count in COUNTS)], lines))
