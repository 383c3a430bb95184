"""What RCG's prior does to the content code: its order, and the paper's Figures 4 and 5.

Usage: python benchmarks/ordering.py DATA [--work FOLDER], after `accuracy.py rcg`, whose runs it
reuses. All is measured on the target's test images, grouped by their true grades.
"""

import argparse
from pathlib import Path

import numpy as np
import runner
from accuracy import TABLES
from bench import Bench
from matplotlib import colormaps
from matplotlib.figure import Figure

from uda_cli.data.classes import labelled_items
from uda_cli.data.pool import list_pool
from uda_cli.evaluation.answers import answers
from uda_cli.report.embedding import flatten
from uda_cli.settings import InputSettings
from uda_cli.workflow import Run

PRIORS = {"rcg": "#d1600f", "Gaussian prior": "#2b7a4b"}
DRAWN = ("ODIR to DeepDRiD", "UTKFace to FG-NET")
IMAGES = Path(__file__).parents[1] / "docs" / "images"

Seen = tuple[np.ndarray, np.ndarray, np.ndarray]


def observe(bench: Bench, job: runner.Job) -> Seen:
    """Each test image's true grade, content code and probabilities."""
    predictor, codes = Run(bench.run(job), "cpu").opened.predictor, []
    predictor.head[0].register_forward_hook(lambda _, __, content: codes.append(content.numpy()))
    data = InputSettings(spec=bench.words(job.test))
    items, labels = labelled_items(list_pool(data, labelled=True), predictor.task)
    chances = predictor.probabilities(answers(predictor, items, data).logits).numpy()
    return np.array(labels), np.concatenate(codes), chances


def by_grade(true: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.stack([values[true == grade].mean(0) for grade in np.unique(true)])


def share_in_order(true: np.ndarray, content: np.ndarray) -> float:
    """Rising or falling, since nothing tells the Gaussian prior which way to go."""
    steps = np.diff(by_grade(true, content), axis=0)
    return float(((steps > 0).all(0) | (steps < 0).all(0)).mean())


def draw(seen: dict[tuple[str, str], Seen]) -> None:
    distributions, maps = (Figure(size, layout="constrained") for size in ((10, 4), (10, 3)))
    panels = iter(maps.subplots(1, 4))
    for task, row in zip(DRAWN, distributions.subfigures(2), strict=True):
        grades = np.unique(seen["rcg", task][0])
        row.suptitle(task, size=10)
        bars = row.subplots(1, len(grades), sharey=True)
        for side, (model, colour) in zip((-0.2, 0.2), PRIORS.items(), strict=True):
            true, content, chances = seen[model, task]
            for grade, axes, mean in zip(grades, bars, by_grade(true, chances), strict=True):
                axes.bar(grades + side, mean, 0.4, color=colour, label=model)
                axes.set(xticks=grades, xlabel=f"true grade {grade}")
            panel = next(panels)
            palette = colormaps["viridis"].resampled(len(grades))
            dots = panel.scatter(*flatten(content).T, 5, true, cmap=palette)
            panel.set_title(f"{task}\n{model}", size=10)
            panel.set_axis_off()
        panel.legend(*dots.legend_elements(), title="grade", fontsize=7, bbox_to_anchor=(1, 1))
    bars[-1].legend(fontsize=7, frameon=False)
    IMAGES.mkdir(exist_ok=True)
    distributions.savefig(IMAGES / "rcg-predictions.png", dpi=90)
    maps.savefig(IMAGES / "rcg-content.png", dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("runs/benchmarks"))
    asked = parser.parse_args()
    bench, seen = Bench(asked.data.absolute(), asked.work.absolute()), {}
    jobs = [job for job in TABLES["rcg"] if job.model in PRIORS]
    for job in jobs:
        if not runner.row_of(job, runner.recorded("ordering")):
            true, content, _ = observe(bench, job)
            runner.append("ordering", job.key | {"in_order": share_in_order(true, content)})
        if job.task in DRAWN and job.seed == 0:
            seen[job.model, job.task] = observe(bench, job)
    shares = runner.values_of(jobs, runner.recorded("ordering"), lambda row: row["in_order"])
    print(runner.table("Dimensions in order, %", shares))
    draw(seen)
