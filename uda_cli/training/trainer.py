"""The step that every method takes: hooks, losses, gradients, optimiser and weight average."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from uda_cli import distributed
from uda_cli.data.batch import Batch
from uda_cli.data.feed import Domain, Draw, Feed, Labelled
from uda_cli.data.preload import PreloadedFeed
from uda_cli.hardware import Hardware
from uda_cli.model.encoder import training_norms
from uda_cli.model.method import Losses, Method, Round, Stage, Update
from uda_cli.registry import METHODS
from uda_cli.settings import Settings, TrainSettings
from uda_cli.training.graphs import Replayed
from uda_cli.training.optimiser import build_optimiser, rate_factor, set_rates
from uda_cli.training.timeline import Span, timeline


class Trainer:
    def __init__(
        self, method: Method[Any], feed: Feed, train: TrainSettings, hardware: Hardware
    ) -> None:
        self.method = hardware.place(method).train()
        self.feed, self.train, self.hardware = feed, train, hardware
        self.spans = timeline(method.stages(), train.steps)
        self.optimiser = build_optimiser(method, train)
        self.scaler = torch.GradScaler(
            hardware.device.type, enabled=hardware.precision == "float16"
        )
        self.weights = [weight for weight in method.parameters() if weight.requires_grad]
        self.average = [weight.detach().clone() for weight in self.weights]
        # For the guard: the average at the end of the first stage, or a third into the only one.
        self.early = [value.clone() for value in self.average if feed.target is not None]
        first = [span for span in self.spans if span.stage is self.spans[0].stage][-1].steps.stop
        self.early_steps = first if first < train.steps else -(-train.steps // 3)
        self._statistics = [
            value for norm in training_norms(method) for value in norm.buffers() if value.ndim
        ]
        self._replayed: tuple[Stage, Replayed] | None = None
        if train.compile:
            method.encoder.compile_for_training()

    @classmethod
    def feeding(
        cls,
        method: Method[Any],
        source: tuple[Domain, np.ndarray],
        target: tuple[Domain | None, Labelled | None],
        settings: Settings,
        hardware: Hardware,
    ) -> Self:
        """Each domain comes with its labels. A method that does not adapt gets no target."""
        images, told = target
        if not (METHODS.get(settings.method.name).needs.target and method.adapts):
            images = None
        kind = PreloadedFeed if settings.train.preloads else Feed
        feed = kind(*source, images, settings, hardware.device, told)
        return cls(method, feed, settings.train, hardware)

    def span_at(self, step: int) -> Span:
        return next(span for span in self.spans if step in span.steps)

    def step(self, step: int) -> Losses:
        """Train on one batch. Nothing is read back from the device."""
        span = self.span_at(step)
        if step == span.steps.start:
            torch.manual_seed(self.train.seed + step)
            self._open(span)
        set_rates(self.optimiser, span.stage.rate * rate_factor(step, self.train))
        losses = self._work(span.stage)(self.feed.draw(step))
        # A plain mean until the horizon is reached, so that the first weights do not linger.
        horizon = max(1.0, min(step + 1, self.train.average * self.train.steps))
        get_ema_multi_avg_fn(1 - 1 / horizon)(self.average, self.weights, step)
        if step + 1 == self.early_steps and self.early:
            torch._foreach_copy_(self.early, self.average)
        return losses

    def release(self) -> None:
        """Free a captured step. While one lives, NCCL's process group cannot end."""
        if self._replayed:
            self._replayed[1].graph.reset()
        self._replayed = None

    @torch.no_grad()
    def finish(self, *, early: bool = False, for_source: bool = False, batches: int = 24) -> None:
        """Adopt the averaged weights, and measure batch-norm statistics that match them.

        Where each domain has statistics of its own, they are the target's unless `for_source`.
        """
        torch._foreach_copy_(list[Tensor](self.weights), self.early if early else self.average)
        apart = self.method.per_domain_norm
        if self.feed.target is None or (early and self.method.falls_back) or (apart and for_source):
            self.measure_norms(lambda batch: batch.source.inputs, batches)
        else:
            self.measure_norms(
                lambda batch: batch.target.inputs if apart else batch.inputs, batches
            )

    @torch.no_grad()
    def measure_norms(self, inputs: Callable[[Batch], Tensor], batches: int) -> None:
        """Replace the trainable batch-norm statistics, and leave the method in evaluation mode."""
        self.method.train()
        momenta = {m: m.momentum for m in training_norms(self.method.encoder, self.method.head)}
        self.method.eval()
        for count in range(min(batches, self.train.steps) if momenta else 0):
            for norm in momenta:
                norm.train().momentum = 1 / (count + 1)
            with self.hardware.autocast():
                self.method(inputs(self.feed.batch(self.train.steps + count)))
        for norm, momentum in momenta.items():
            norm.eval().momentum = momentum
        distributed.average(self._statistics)

    def state(self) -> dict[str, Tensor]:
        """All that a later step depends on, beside the settings and the data."""
        tensors = {f"method.{name}": value for name, value in self.method.state_dict().items()}
        tensors |= {f"average.{index}": value for index, value in enumerate(self.average)}
        tensors |= {f"early.{index}": value for index, value in enumerate(self.early)}
        for index, weight in enumerate(self.weights):
            moments = self.optimiser.state.get(weight, {})
            tensors |= {f"optimiser.{index}.{name}": value for name, value in moments.items()}
        scaling = self.scaler.state_dict()
        tensors |= {f"scaler.{name}": torch.tensor(value) for name, value in scaling.items()}
        return tensors

    @torch.no_grad()
    def restore(self, tensors: dict[str, Tensor]) -> None:
        for name, value in self.state().items():
            value.copy_(tensors[name])
        for name, value in tensors.items():
            if name.startswith("optimiser."):
                _, index, moment = name.split(".")
                weight = self.weights[int(index)]
                # Fused optimisers need each moment laid out in memory as its weight is.
                like = torch.empty_like(weight) if moment != "step" else value.to(weight.device)
                self.optimiser.state[weight][moment] = like.copy_(value).clone()
        scaling = {name: tensors[f"scaler.{name}"].item() for name in self.scaler.state_dict()}
        self.scaler.load_state_dict(scaling)

    def _open(self, span: Span) -> None:
        with torch.no_grad():
            if span.round == 0 and span.stage.on_start:
                span.stage.on_start()
            if span.stage.on_round:
                span.stage.on_round(Round(span.round, span.rounds, self._over_target))

    def _work(self, stage: Stage) -> Callable[[Draw], Losses]:
        work = partial(self._learn, stage)
        if not self.train.graphs:
            return work
        if self._replayed is None or self._replayed[0] is not stage:
            self.release()
            self._replayed = stage, Replayed(work)
        return self._replayed[1]

    def _learn(self, stage: Stage, drawn: Draw) -> Losses:
        batch = self.feed.assemble(drawn)
        losses: Losses = {}
        for update in stage.updates:
            for _ in range(update.repeat):
                losses |= self._apply(update, batch)
        distributed.average(self._statistics)
        return losses

    def _apply(self, update: Update, batch: Batch) -> Losses:
        moved = self.weights
        if update.moves is not None:
            named = {weight for module in update.moves for weight in module.parameters()}
            moved = [weight for weight in self.weights if weight in named]
        with self.hardware.autocast():
            losses = {name: loss.float() for name, loss in update.losses(batch).items()}
        # Weights outside the update keep a gradient of None, so momentum cannot move them.
        self.scaler.scale(torch.stack(list(losses.values())).sum()).backward(inputs=moved)
        distributed.average([weight.grad for weight in moved if weight.grad is not None])
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad(set_to_none=True)
        return {name: loss.detach() for name, loss in losses.items()}

    def _over_target(self, function: Callable[[Tensor], Tensor], most: int | None = None) -> Tensor:
        assert self.feed.target is not None, "the method declares Needs(target=False)"
        target, processes = self.feed.target.first(most), distributed.processes()
        # The shares must be equal, so the last repeats a few images, whose outputs are cut off.
        padded = np.resize(target.rows, -(-len(target) // processes) * processes)
        own = replace(target, rows=padded[distributed.own_share(len(padded))])
        live = [weight.clone() for weight in self.weights]
        self.finish(batches=8)
        with self.hardware.autocast():
            outputs = [function(images.inputs) for images in self.feed.in_order(own)]
        torch._foreach_copy_(list[Tensor](self.weights), live)
        self.method.train()
        return distributed.gather(torch.cat(outputs).float())[: len(target)]
