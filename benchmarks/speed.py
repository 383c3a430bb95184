"""DANN's time per step in TLlib and in uda, side by side. Run it on an idle machine.

PEER is a clone of github.com/thuml/Transfer-Learning-Library, whose requirements are installed.
DATA holds office31/, digits/ and fundus/full-size/, with JPEG files of 4288 x 2848 pixels.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import runner
import torch
from PIL import Image

from uda_cli.data.pool import list_pool
from uda_cli.hardware import choose_hardware
from uda_cli.settings import InputSettings

RESULTS = "speed"
ENVIRONMENT = dict(os.environ)  # Before uda asks torch for huge pages, which TLlib would inherit.


@dataclass(frozen=True)
class Case:
    images: str
    networks: tuple[str, str]
    """On a CPU, and on a GPU."""
    batch: int
    steps: tuple[int, int]


CASES = {
    "Office-31": Case("office", ("resnet50", "resnet50"), 32, (2, 200)),
    "4288 x 2848 photographs": Case("photographs", ("resnet18", "resnet50"), 32, (3, 40)),
    "digits": Case("digits", ("lenet", "lenet"), 128, (100, 2000)),
}


def write_images(kind: str, data: Path, folder: Path) -> None:
    """Class folders under source/ and target/, which both sides read."""
    if kind == "photographs":
        files = sorted((data / "fundus/full-size").glob("*.jpg"))
        # More than TLlib's loaders can decode ahead of the timed steps.
        for number, file in enumerate(islice(cycle(files), 640)):
            path = folder / ("source", "target")[number % 2] / str(number % 5) / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            # Bytes after its end make each copy an image of its own, which has to be decoded.
            path.write_bytes(file.read_bytes() + str(number).encode())
        return
    specs = {
        "office": (f"office31:{data}/office31@amazon", f"office31:{data}/office31@webcam"),
        "digits": (f"mnist:{data}/digits@test", f"usps:{data}/digits@train"),
    }
    for domain, spec in zip(("source", "target"), specs[kind], strict=True):
        for number, item in enumerate(list_pool(InputSettings(spec=[spec]), labelled=True).items):
            (home := folder / domain / str(item.label)).mkdir(parents=True, exist_ok=True)
            if isinstance(image := item.images[0], Path):
                (home / f"{number}.jpg").write_bytes(image.read_bytes())
            else:
                Image.fromarray(image.pixels).save(home / f"{number}.png")


def run_side(script: str, folder: Path, job: dict) -> dict[str, float]:
    """In a process of its own and from an empty cache, for its start-up and its peak memory."""
    pages = {"THP_MEM_ALLOC_ENABLE": "1"} if job["huge_pages"] else {}
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        done = subprocess.run(
            [sys.executable, Path(__file__).with_name(script), json.dumps(job)],
            cwd=folder,
            env=ENVIRONMENT | pages | {"UDA_CACHE_DIR": cache},
            stdout=subprocess.PIPE,
            check=True,
        )
    return json.loads(done.stdout.splitlines()[-1])


def measure(case: Case, peer: Path, folder: Path, on_gpu: bool, pages: bool) -> runner.Row:
    job = {"network": case.networks[on_gpu], "batch": case.batch, "steps": case.steps[on_gpu]}
    job |= {"peer": str(peer), "warm_up": 20 if on_gpu or case.images == "digits" else 1}
    job["huge_pages"] = pages
    # Two loaders are TLlib's default. Beside a GPU the cores are free, so it may do better with 8.
    tries = [run_side("speed_peer.py", folder, job | {"workers": n}) for n in (2, 8)[: 1 + on_gpu]]
    sides = {"peer": min(tries, key=lambda each: each["step"])}
    sides["uda"] = run_side("speed_uda.py", folder, job)
    return {"network": job["network"]} | {
        f"{side}_{name}": value for side, found in sides.items() for name, value in found.items()
    }


def table(rows: list[runner.Row]) -> str:
    lines = []
    for case in dict.fromkeys(row["case"] for row in rows):
        own = [row for row in rows if row["case"] == case]
        mid = {
            k: statistics.median(row[k] for row in own)
            for k in own[0]
            if k.startswith(("peer_", "uda_"))
        }
        ratios = sorted(row["peer_step"] / row["uda_step"] for row in own)
        lines.append(
            [
                f"{own[0]['network']}, {case}",
                *(f"{1000 * mid[f'{side}_step']:,.1f}" for side in ("peer", "uda")),
                f"{statistics.median(ratios):.1f} ({ratios[0]:.1f} to {ratios[-1]:.1f})",
                f"{mid['peer_start']:.0f} / {mid['uda_start']:.0f}",
                f"{mid['uda_decode']:.1f}",
                f"{mid['peer_mb']:,.0f} / {mid['uda_mb']:,.0f}",
            ]
        )
    heading = ["DANN", "TLlib, ms", "uda, ms", "Ratio", "Start-up, s", "Decoding, s", "Peak, MB"]
    return runner.markdown(heading, lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--huge-pages", action="store_true", help="give TLlib huge pages too")
    asked = parser.parse_args()
    hardware = choose_hardware("cuda" if torch.cuda.is_available() else "cpu", "auto", fast=True)
    on_gpu = hardware.device.type == "cuda"
    name = torch.cuda.get_device_name() if on_gpu else torch.cpu.get_capabilities()["cpu_name"]
    here = {"hardware": name, "precision": hardware.precision, "huge_pages": asked.huge_pages}
    for title in asked.case or CASES:
        wanted = [here | {"case": title, "repeat": repeat} for repeat in range(asked.repeats)]
        if missing := [key for key in wanted if not runner.rows_with(RESULTS, key)]:
            with tempfile.TemporaryDirectory() as scratch:
                write_images(CASES[title].images, asked.data.absolute(), Path(scratch))
                for key in missing:
                    found = measure(
                        CASES[title], asked.peer.absolute(), Path(scratch), on_gpu, asked.huge_pages
                    )
                    runner.append(RESULTS, key | found)
    print(f"{name}, {hardware.precision}. Pairs are TLlib / uda.\n")
    print(table(runner.rows_with(RESULTS, here)))
