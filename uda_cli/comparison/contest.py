"""Trains and scores each method at each seed, on settings that are resolved once for all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from uda_cli import choices, console, library
from uda_cli.choices import Choices
from uda_cli.comparison.entrants import Entrant
from uda_cli.data.classes import labelled_items
from uda_cli.data.pool import list_pool
from uda_cli.errors import InputError, Interrupted, brief
from uda_cli.files import write_whole
from uda_cli.runs.folder import RunFolder
from uda_cli.runs.reopening import data_input
from uda_cli.runs.told import told_from
from uda_cli.settings import InputSettings
from uda_cli.training.plan import make_plan

_AGREEMENT_SAMPLE = 2000


@dataclass
class Result:
    method: str
    seed: int
    scores: dict[str, float | None] = field(default_factory=dict)
    seconds: float | None = None
    collapsed: bool | None = None
    told: str = ""
    error: str = ""


@dataclass
class Contest:
    entrants: Sequence[Entrant]
    shared: Choices
    test: InputSettings
    out: Path
    _guesses: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)
    _fingerprints: dict[str, str] = field(default_factory=dict)

    def results(self, seeds: int) -> list[Result]:
        """Seed by seed, so that a comparison that is stopped early has every method once."""
        first = self.shared["train.seed"]
        results = [
            self._attempt(entrant, seed)
            for seed in range(first, first + seeds)
            for entrant in self.entrants
        ]
        for result in results:
            if (own := self._guesses.get((result.method, result.seed))) is not None:
                others = [g for (title, _), g in self._guesses.items() if title != result.method]
                result.scores["agreement"] = float(np.mean(own == others)) if others else None
        return results

    def _attempt(self, entrant: Entrant, seed: int) -> Result:
        console.say(f"\n{entrant.title}, seed {seed}", "bold")
        try:
            return self._measure(self._trained(entrant, seed), Result(entrant.title, seed))
        except Interrupted:
            raise Interrupted("Stopped. The same command continues the comparison.") from None
        except Exception as error:  # A plugin may fail in any way, and must not stop the others.
            if entrant is self.entrants[0]:
                raise
            console.warn(f"{entrant.title} failed: {error}")
            return Result(entrant.title, seed, error=brief(error) or type(error).__name__)

    def _trained(self, entrant: Entrant, seed: int) -> library.Run:
        folder = RunFolder(self.out / "runs" / f"{entrant.folder}-seed{seed}")
        settings = entrant.choices(self.shared) | {"train.seed": seed}
        started = folder.model.exists() or folder.checkpoint.exists()
        return library.train(out=folder.path, settings=settings, resume=started)

    def _measure(self, run: library.Run, result: Result) -> Result:
        record = run.folder.read_report()
        for name, value in record["data_fingerprints"].items():
            compared = name.startswith("source") or (record["adapted"] and not record["told"])
            if compared and self._fingerprints.setdefault(name, value) != value:
                raise InputError(
                    f"The {name} have changed since the comparison began. Choose another --out."
                )
        result.seconds, result.told = (
            record["seconds"],
            "; ".join(map(str, told_from(record["told"]))),
        )
        result.collapsed = bool(record["guard"] and record["guard"]["collapsed"])
        if self.test.spec:
            scores = run.evaluate(settings=choices.dotted({"data": self.test.model_dump()}))
            if scores["overlap"]["used_as_labels"]:
                raise InputError("--test shares subjects with --target-labels. Keep the two apart.")
            result.scores = _main_scores(scores, "")
        else:
            result.scores = _main_scores(record["held_out_source"], "source_")
            self._guesses[result.method, result.seed] = _guesses(run)
        return result


def resolve(
    chosen: Choices, entrants: Sequence[Entrant], test: InputSettings, out: Path
) -> Choices:
    """Every setting but the method's, made concrete. To continue, they must be the same."""
    knowledge = {k: v for k, v in chosen.items() if k not in entrants[0].choices(chosen)}
    plan = make_plan(entrants[0].choices(chosen), beside=[each.name for each in entrants])
    if test.spec:  # Its faults should show now, and not after the first run.
        pool = list_pool(test, labelled=True, views=plan.settings.task.views)
        if not labelled_items(pool, plan.settings.task)[0]:
            raise InputError(
                f"{pool.name} has no labels to score against. Name others, or no --test."
            )
    tables = plan.settings.tables()
    del tables["method"]
    shared, file = choices.dotted(tables), out / "shared.toml"
    before = choices.from_file(file) if file.exists() else shared
    if changed := [key for key in shared | before if shared.get(key) != before.get(key)]:
        key = changed[0]
        raise InputError(
            f"{out} holds a comparison with {key} = {before.get(key)}, not {shared.get(key)}. "
            "Give the same settings to continue it, or choose another --out."
        )
    write_whole(file, tomli_w.dumps(tables).encode())
    return shared | knowledge


def _main_scores(scores: dict[str, Any] | None, prefix: str) -> dict[str, float | None]:
    return {f"{prefix}{key}": scores[key] for key in ("accuracy", "qwk", "mae")} if scores else {}


def _guesses(run: library.Run) -> np.ndarray:
    from uda_cli.evaluation.answers import answers

    predictor, data = run.opened.predictor, data_input(run.folder, [], {})
    items = list_pool(data, labelled=False, views=predictor.task.views).items
    sample = items[:: -(-len(items) // _AGREEMENT_SAMPLE)]
    rule = predictor.rule_on_cpu()
    return rule.decide(answers(predictor, sample, data).logits).numpy()
