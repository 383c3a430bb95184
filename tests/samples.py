"""Small made-up images, and ways to look at a run."""

import csv
import tomllib
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

TINY = ["--steps", "4", "--set", "train.batch_size=6", "--set", "report.figures=false"]


def noise(seed, level=128, side=16):
    pixels = np.random.default_rng(seed).normal(level, 20, (side, side, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def save(image, path, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def class_folders(root, classes="012", each=4, seed=0):
    return [
        save(noise([seed, level, n], 60 + 50 * level), Path(root, name, f"{level}-{n}.png"))
        for level, name in enumerate(classes)
        for n in range(each)
    ]


def write_table(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def views_table(site, seed, views="abc"):
    rows = [
        (save(noise([seed, n, ord(view)]), f"{site}/{n}{view}.png").name, n % 3, f"s{n}", view)
        for n in range(6)
        for view in views
    ]
    return write_table(f"{site}/labels.csv", "image,label,subject,view", rows)


def read_table(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def saved_settings(run):
    return tomllib.loads(Path(run, "settings.toml").read_text(encoding="utf-8"))


def same_weights(one, other, but=()):
    first, second = (load_file(Path(run, "model.safetensors")) for run in (one, other))
    return first.keys() == second.keys() and all(
        np.array_equal(first[k], second[k]) for k in first if k not in but
    )
