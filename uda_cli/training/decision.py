"""Fits the rule that turns an ordinal model's probabilities into a grade, without target labels."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from uda_cli.data.feed import Domain, Feed
from uda_cli.model.predictor import Predictor
from uda_cli.training.hardware import exact_inference

_SOURCE_SAMPLE, _TARGET_SAMPLE = 400, 2000


def apply(predictor: Predictor, feed: Feed, domain: Domain) -> tuple[Tensor, Tensor]:
    """The class and the probabilities of every image of a domain."""
    with exact_inference():
        answers = [predictor.from_inputs(images.inputs) for images in feed.in_order(domain)]
    decisions, probabilities = zip(*answers, strict=True)
    return torch.cat(decisions).cpu(), torch.cat(probabilities).cpu()


def fit_cuts(predictor: Predictor, feed: Feed, target: Domain | None) -> None:
    def probabilities(domain: Domain, most: int) -> np.ndarray:
        # Rows are in the order of their hashes, so the first few are a fair sample.
        return apply(predictor, feed, replace(domain, rows=domain.rows[:most]))[1].double().numpy()

    on_source = probabilities(feed.source, _SOURCE_SAMPLE)
    on_target = probabilities(target, _TARGET_SAMPLE) if target else on_source
    predictor.cuts = torch.tensor(stretched_cuts(on_source, on_target)).to(predictor.cuts)


def stretched_cuts(on_source: np.ndarray, on_target: np.ndarray) -> np.ndarray:
    """Cuts that round the expected grade, once it is stretched about the target's mean.

    An unsure model's expected grades huddle in the middle, and QWK rewards predictions that spread
    as the true grades do. So they are stretched to the spread that the probabilities imply. Both
    domains measure it, since a target of nearly one grade would alone ask for a wild stretch.
    """
    grades = np.arange(on_source.shape[1])
    domains = (on_source, on_target)
    mix = np.mean([rows.mean(0) for rows in domains], 0)
    implied = mix @ (grades - mix @ grades) ** 2
    achieved = np.mean([np.mean((rows @ grades - mix @ grades) ** 2) for rows in domains])
    centre = np.mean(on_target @ grades)
    shrinkage = np.sqrt(achieved / implied) if implied else 1.0
    return centre + (grades[1:] - 0.5 - centre) * shrinkage
