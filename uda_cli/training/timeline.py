"""Divides a run's steps among a method's stages and their rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from uda_cli.errors import InputError
from uda_cli.model.method import Stage


@dataclass(frozen=True)
class Span:
    """The steps of one round."""

    stage: Stage
    round: int
    rounds: int
    steps: range


def timeline(stages: Sequence[Stage], steps: int) -> list[Span]:
    """Every stage with a share gets a step, and no stage has more rounds than steps."""
    stages = [stage for stage in stages if stage.share > 0]
    if steps < len(stages):
        raise InputError(
            f"This method has {len(stages)} stages. Give --steps {len(stages)} or more."
        )
    shares = list(accumulate(stage.share for stage in stages))
    edges = [0]
    for index, share in enumerate(shares):
        latest = steps - (len(stages) - 1 - index)
        edges.append(min(latest, max(edges[-1] + 1, round(steps * share / shares[-1]))))
    spans = []
    for stage, (start, stop) in zip(stages, pairwise(edges), strict=True):
        rounds = min(stage.rounds, stop - start)
        cuts = [start + (stop - start) * index // rounds for index in range(rounds + 1)]
        spans += [Span(stage, i, rounds, range(*cut)) for i, cut in enumerate(pairwise(cuts))]
    return spans
