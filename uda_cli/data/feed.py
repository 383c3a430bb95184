"""Makes the batch of any step from the seed and the step's number alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from uda_cli.data.augment import Augmenter, centre
from uda_cli.data.batch import Batch, Images
from uda_cli.data.outputs import Outputs
from uda_cli.data.sampler import ClassSampler, sample_uniformly
from uda_cli.model import distributed
from uda_cli.settings import Settings


@dataclass(frozen=True)
class Domain:
    """Some rows of a store. Like `Images`, it has no field for labels."""

    pixels: np.ndarray
    rows: np.ndarray
    frozen: np.ndarray | Outputs | None = None
    """The output of the encoder's frozen part, row for row with `pixels`."""

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, most: int) -> Self:
        """Rows are in the order of their hashes, so the first few are a fair sample."""
        return replace(self, rows=self.rows[:most])


@dataclass(frozen=True)
class Labelled:
    """Target images whose labels the user gave, and the share of each target batch they get."""

    rows: np.ndarray
    labels: np.ndarray
    share: float


class Feed:
    def __init__(
        self,
        source: Domain,
        labels: np.ndarray,
        target: Domain | None,
        settings: Settings,
        device: torch.device,
        told: Labelled | None = None,
    ) -> None:
        self.source, self.labels, self.target = source, labels, target
        self.train, self.device = settings.train, device
        self.sample_source = ClassSampler(labels, self.train.batch_size, self.train.balance)
        self.told = told
        if told:
            size = max(1, round(told.share * self.train.batch_size))
            self.sample_told = ClassSampler(told.labels, size, self.train.balance)
        self.augment = Augmenter(settings.augment, settings.images)
        self.centre = partial(centre, settings=settings.images)
        self.served = 0
        """How many images have been fetched so far."""

    def batch(self, step: int) -> Batch:
        """Also seeds torch, so that dropout and a method's own draws replay with the step."""
        random = np.random.default_rng([self.train.seed, step])
        torch.manual_seed(int(random.integers(2**62)) + distributed.rank())
        drawn = distributed.own_share(self.sample_source(random))
        target = None
        if self.target is not None:
            rows = sample_uniformly(random, len(self.target), self.train.batch_size)
            if self.told:
                labelled = self.told.rows[self.sample_told(random)]
                rows[: len(labelled)] = labelled
            target = self._images(self.target, distributed.own_share(rows), augment=True)
        return Batch(
            self._images(self.source, drawn, augment=True),
            self._to_device(self.labels[drawn]),
            torch.full((), min(1.0, step / self.train.steps), device=self.device),
            target,
        )

    def in_order(self, domain: Domain) -> Iterator[Images]:
        """Every image of a domain once, unaugmented."""
        size = 2 * self.train.batch_size
        for start in range(0, len(domain), size):
            index = np.arange(start, min(start + size, len(domain)))
            yield self._images(domain, index, augment=False)

    def _images(self, domain: Domain, index: np.ndarray, augment: bool) -> Images:
        def fetch(array: np.ndarray | Outputs) -> Tensor:
            if augment and (domain.frozen is None or array is domain.frozen):
                self.served += len(index)
            return self._to_device(array[domain.rows[index]])

        view = self.augment if augment and domain.frozen is None else self.centre
        cached = domain.frozen
        return Images(
            self._to_device(index),
            lambda: view(fetch(domain.pixels)),
            lambda: self.centre(self._to_device(domain.pixels[domain.rows[index]])),
            None if cached is None else lambda: fetch(cached).float(),
        )

    def _to_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.asarray(array)).to(self.device)
