"""Makes a new run from a finished one, with its decisions fitted to what a site knows."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from scipy.stats import ks_2samp

from uda_cli import console
from uda_cli.calibration.fit import cross_validated, fit_to_labels, fit_to_mix
from uda_cli.calibration.suggest import ranking
from uda_cli.data.classes import labelled_items
from uda_cli.data.pool import Item, list_pool
from uda_cli.data.prepare import Identified
from uda_cli.errors import InputError, listed
from uda_cli.evaluation.answers import Answers, answers, subject_numbers
from uda_cli.evaluation.assessment import Graded, assess
from uda_cli.evaluation.intervals import FEWEST_SUBJECTS
from uda_cli.evaluation.wording import headline
from uda_cli.files import write_whole
from uda_cli.mix import describe_mix, shares_of
from uda_cli.model.rule import Rule
from uda_cli.report.page import publish
from uda_cli.runs import weights
from uda_cli.runs.folder import RunFolder, reading
from uda_cli.runs.opened import OpenedRun
from uda_cli.runs.reopening import data_input
from uda_cli.runs.seen import Seen, identified, told_hashes
from uda_cli.settings import InputSettings
from uda_cli.told import Told, describe_told

_FEWEST_SITE_IMAGES = 10


def calibrate_to_mix(run: OpenedRun, mix: list[float], data: InputSettings, out: RunFolder) -> None:
    task = run.predictor.task
    shares = shares_of(mix, task.classes, "--mix")
    console.say(f"Mix: {describe_mix(shares, task.classes)}")
    _, site = _site(run, data)
    rule = fit_to_mix(site.logits, torch.tensor(shares), task)
    _save(run, rule, Told("calibration", mix=shares), run.seen, site, None, out)


def calibrate_to_labels(
    run: OpenedRun, table: InputSettings, dropped: list[str], data: InputSettings, out: RunFolder
) -> None:
    task = run.predictor.task.dropping(dropped)
    pool = list_pool(table, labelled=True, views=task.views, for_training=True)
    items, numbers = labelled_items(pool, task)
    if len(items) < FEWEST_SUBJECTS:
        raise InputError(
            f"{pool.name} has {len(items)} labelled images. Fill in the label column for at least "
            f"{FEWEST_SUBJECTS}, and better for 50."
        )
    given = answers(run.predictor, items, table, "labels")
    labels = torch.tensor(numbers)[given.indices]
    if lacking := [name for index, name in enumerate(task.classes) if index not in labels]:
        console.say(f"No image is labelled {listed(lacking)}. The model can still predict that.")
    site_items, site = _site(run, data)

    def fit(usable: torch.Tensor) -> Rule:
        return fit_to_labels(given.logits[usable], labels[usable], site.logits, task)

    pairs, site_pairs = (
        given.identified(items),
        site.identified(site_items),
    )
    site_pairs += _other_records(run, data)
    at_site = {image: key for image, key in site_pairs if key}
    _warn_if_unlike(run.predictor.rule_on_cpu(), given.logits, site.logits)
    subjects = subject_numbers([(image, at_site.get(image) or key) for image, key in pairs])
    estimate = None
    if not (run.seen.labelled_images | run.seen.trained_on_told).isdisjoint(given.identities):
        console.warn(
            "The run was trained on some of these labels, so they cannot estimate how well it "
            "does, and will make it too sure of itself. Label other images: see `uda suggest`."
        )
    elif subjects.max() + 1 >= FEWEST_SUBJECTS:
        decisions, chances = cross_validated(given.logits, subjects, fit)
        graded = Graded(labels.numpy(), decisions.numpy(), chances.double().numpy(), subjects)
        estimate = assess(graded, task)
        console.say(f"Cross-validated on these labels, with 95 % intervals: {headline(estimate)}.")

    images, people = told_hashes(pairs, site_pairs)
    seen = replace(
        run.seen,
        told_images=run.seen.told_images | images,
        told_subjects=run.seen.told_subjects | people,
    )
    rule = fit(torch.ones(len(labels), dtype=torch.bool))
    _save(run, rule, Told("calibration", labels=len(labels)), seen, site, estimate, out)


def _site(run: OpenedRun, data: InputSettings) -> tuple[list[Item], Answers]:
    pool = list_pool(data, labelled=False, views=run.predictor.task.views, for_training=True)
    if len(pool.items) < _FEWEST_SITE_IMAGES:
        raise InputError(
            f"{pool.name} has {len(pool.items)} images, too few to stand for a site. Name at least "
            f"{_FEWEST_SITE_IMAGES} with --data, and better some hundreds."
        )
    return pool.items, answers(run.predictor, pool.items, data)


def _other_records(run: OpenedRun, data: InputSettings) -> Identified:
    """The run's own target, if `data` is something else: the labels may well come from there."""
    with suppress(InputError):  # It may be gone, or there may have been none.
        if (target := data_input(run.folder, [], {})) != data:
            return identified(
                list_pool(target, labelled=False, views=run.predictor.task.views).items
            )
    return []


def _warn_if_unlike(rule: Rule, labelled: torch.Tensor, site: torch.Tensor) -> None:
    ranks = ranking(rule, torch.cat([labelled, site])).argsort()
    if ks_2samp(*np.split(ranks, [len(labelled)]), method="asymp").pvalue < 0.01:
        console.warn(
            "The labelled images do not look like a fair sample of the site, so the fit and its "
            "estimate will lean towards them. Label those that `uda suggest` picks, or give --mix."
        )


def _save(
    run: OpenedRun,
    rule: Rule,
    told: Told,
    seen: Seen,
    site: Answers,
    estimate: dict[str, Any] | None,
    out: RunFolder,
) -> None:
    """The fit starts from the raw logits, so it replaces any earlier calibration."""
    source, record = run.folder, run.folder.read_report()
    copies = {out.log: source.log, out.settings: source.settings}
    copies |= {out.method: source.method} if source.method.exists() else {}
    contents = {}
    for copy, original in copies.items():
        with reading(original):
            contents[copy] = original.read_bytes()
    for earlier in run.predictor.told:
        if earlier.during == "calibration":
            console.warn(
                f"This replaces the run's earlier fit to {earlier}. To add to earlier labels, "
                "give every table, each with its own --labels."
            )
    every = [*(each for each in run.predictor.told if each.during == "training"), told]
    decisions = rule.decide(site.logits).numpy()
    record |= {
        "told": [asdict(each) for each in every],
        "predicted_counts": np.bincount(decisions, minlength=len(rule.task.classes)).tolist(),
        "cross_validated": estimate,
        "evaluations": {},
    }
    with out.writing():
        for copy, content in contents.items():
            write_whole(copy, content)
        replace(seen, adapted_images=seen.adapted_images | set(site.identities)).save(out)
        publish(out, record)
        weights.save_with_rule(out, source, rule, every)
    console.say(describe_told(every))
