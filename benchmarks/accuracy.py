"""Regenerates the tables of docs/results.md, running only what has no row yet.

Usage: python benchmarks/accuracy.py TABLE DATA [--task NAME]... [--model NAME]... [--seed N]...

DATA holds digits/ (MNIST and USPS), svhn/, and fundus/odir/ and fundus/deepdrid/, each of those two
with a labels.csv of image, label, subject and split. Delete the rows that a change outdates.
"""

import argparse
from pathlib import Path

import runner
from runner import Job

SEEDS = (0, 1, 2)
MNIST, USPS, SVHN = "mnist:$D/digits", "usps:$D/digits", "svhn:$D/svhn"
ODIR, DEEPDRID = "$D/fundus/odir/labels.csv", "$D/fundus/deepdrid/labels.csv"


def jobs(tasks: dict[str, tuple[str, str]], shared: str, models: dict[str, str]) -> list[Job]:
    """Each adapts on the target's training part and is scored on its test part."""
    return [
        Job(
            task,
            model,
            seed,
            f"--source {source}@train --target {target}@train {shared}{flags}",
            f"{target}@test",
        )
        for seed in SEEDS
        for task, (source, target) in tasks.items()
        for model, flags in models.items()
    ]


DEMO = "--source demo-digits@source --target demo-digits@target --steps 300 --method"
TABLES = {
    "demo": [
        Job("font to handwriting", method, seed, f"{DEMO} {method}", "demo-digits@test")
        for seed in SEEDS
        for method in ("source-only", "dlarec")
    ],
    "digits": jobs(
        {
            "MNIST to USPS": (MNIST, USPS),
            "USPS to MNIST": (USPS, MNIST),
            "SVHN to MNIST": (SVHN, MNIST),
        },
        "--method ",
        {
            "source-only": "source-only",
            "dlarec": "dlarec",
            "dlarec, CORAL": "dlarec --set method.discrepancy=coral",
        },
    ),
    "fundus": jobs(
        {"ODIR to DeepDRiD": (ODIR, DEEPDRID)},
        "--ordinal --preset fundus --backbone resnet18 --image-size 128 --steps 600 --method ",
        {
            "source-only": "source-only",
            "rcg": "rcg",
            "rcg, joint batch norm": "rcg --set method.batch_norm=joint",
        },
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--task", action="append")
    parser.add_argument("--model", action="append")
    parser.add_argument("--seed", action="append", type=int)
    parser.add_argument("--keep", type=Path, help="a folder to keep the runs in")
    asked = parser.parse_args()
    every = TABLES[asked.table]
    for job in every:
        filters = ((job.task, asked.task), (job.model, asked.model), (job.seed, asked.seed))
        if all(wanted is None or value in wanted for value, wanted in filters):
            runner.run(asked.table, job, asked.data, asked.keep)
    rows = runner.rows_for(asked.table, every)
    for measure in ("accuracy", "qwk", "mae"):
        if any(row[measure] is not None for row in rows):
            print(runner.table(rows, every, measure), end="\n\n")
