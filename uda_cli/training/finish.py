"""From a trainer that has taken its last step to a predictor and its held-out score."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from uda_cli.data.feed import Domain
from uda_cli.evaluation.metrics import score
from uda_cli.model.predictor import Predictor
from uda_cli.settings import Settings
from uda_cli.training.decision import stretched_cuts
from uda_cli.training.hardware import exact_inference
from uda_cli.training.inputs import Inputs
from uda_cli.training.loop import check_weights
from uda_cli.training.trainer import Trainer

_SOURCE_SAMPLE, _TARGET_SAMPLE = 400, 2000


def finish(
    trainer: Trainer, inputs: Inputs, settings: Settings
) -> tuple[Predictor, dict[str, Any] | None]:
    method, needs_cuts = trainer.method, settings.task.favour == "qwk"
    trainer.finish()
    check_weights(trainer)
    predictor = Predictor(method.encoder, method.head, settings.task, settings.images)
    trainer.hardware.place(predictor).eval()

    def probabilities(domain: Domain, most: int | None = None) -> Tensor:
        # Rows are in the order of their hashes, so the first few are a fair sample.
        batches = trainer.feed.in_order(replace(domain, rows=domain.rows[:most]))
        with exact_inference():
            return torch.cat([predictor.probabilities(images.inputs) for images in batches])

    finished = {name: value.clone() for name, value in method.named_buffers()}
    if method.per_domain_norm:  # Source images are judged under the source's own statistics.
        trainer.measure_norms(lambda batch: batch.source.inputs)
    held_out = probabilities(inputs.held_out) if len(inputs.held_out) else None
    on_source = probabilities(inputs.source, _SOURCE_SAMPLE) if needs_cuts else None
    for name, value in method.named_buffers():
        value.copy_(finished[name])

    if on_source is not None:
        on_target = probabilities(inputs.target, _TARGET_SAMPLE) if inputs.target else on_source
        cuts = stretched_cuts(on_source.cpu().double().numpy(), on_target.cpu().double().numpy())
        predictor.cuts = torch.tensor(cuts).float().to(on_source.device)
    if held_out is None:
        return predictor, None
    predicted = predictor.decide(held_out).cpu().numpy()
    return predictor, score(inputs.held_out_labels, predicted, settings.task)
