"""A comparison's results as Markdown, CSV, LaTeX and a plot."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev

from uda_cli.cells import escape_cell
from uda_cli.comparison.contest import Result
from uda_cli.files import write_whole
from uda_cli.report.figures import comparison

_HEADINGS = {
    "qwk": "QWK x 100",
    "accuracy": "accuracy, %",
    "mae": "MAE x 100",
    "source_qwk": "source QWK x 100",
    "source_accuracy": "source accuracy, %",
    "source_mae": "source MAE x 100",
    "agreement": "agreement, %",
}
WEAK_EVIDENCE = (
    "This is weak evidence. Without labelled target images it can show a collapse, but not which "
    "method is best: methods can agree and be wrong together. Pass --test to find out."
)


class Summary:
    def __init__(self, results: Sequence[Result], favour: str, tested: bool) -> None:
        self.results, self.tested = results, tested
        self.methods: dict[str, list[Result]] = defaultdict(list)
        for result in results:
            self.methods[result.method].append(result)
        self.measures = [
            key for key in _HEADINGS if any(r.scores.get(key) is not None for r in results)
        ]
        self.main = favour if favour in self.measures else next(iter(self.measures), "")

    def rows(self) -> list[list[str]]:
        """The heading first. A figure is the mean ± the standard deviation over the seeds."""
        gain = [f"gain in {_HEADINGS[self.main]}"] if self.tested else []
        rows = [
            [
                "method",
                *map(_HEADINGS.__getitem__, self.measures),
                *gain,
                "seconds",
                "seeds",
                "notes",
            ]
        ]
        for method, results in self.methods.items():
            done = [result for result in results if not result.error]
            cells = [spread(list(self._values(method, key).values())) for key in self.measures]
            cells += [self._gain(method)] if self.tested else []
            seconds = f"{mean(result.seconds or 0 for result in done):.0f}" if done else ""
            rows.append([method, *cells, seconds, str(len(done)), _notes(results)])
        return rows

    def caption(self) -> str:
        told = any(result.told for result in self.results)
        scored = "Final weights, scored on the test set." if self.tested else WEAK_EVIDENCE
        caveats = dict.fromkeys(text for result in self.results for text in result.caveats)
        scored = " ".join([scored, *caveats])
        knowledge = "Rows without a note were" if told else "Every method was"
        return (
            f"{scored} Mean ± standard deviation over seeds. "
            f"{knowledge} told nothing about the target."
        )

    def write(self, out: Path) -> None:
        texts = {"md": self._markdown(), "tex": self._latex(), "csv": self._csv()}
        for suffix, text in texts.items():
            write_whole(out / f"results.{suffix}", text.encode())
        if self.main:
            values = {}
            for method, results in self.methods.items():
                told = " (told about the target)" * any(result.told for result in results)
                values[method + told] = list(self._values(method, self.main).values())
            write_whole(out / "results.svg", comparison(values, _HEADINGS[self.main]))

    def _values(self, method: str, key: str) -> dict[int, float]:
        scores = {result.seed: result.scores.get(key) for result in self.methods[method]}
        return {seed: 100 * value for seed, value in scores.items() if value is not None}

    def _gain(self, method: str) -> str:
        """Against the baseline at the same seeds. For MAE, a fall counts as a gain."""
        baseline = next(iter(self.methods))
        ours, theirs = (self._values(each, self.main) for each in (method, baseline))
        gains = [ours[seed] - theirs[seed] for seed in ours.keys() & theirs.keys()]
        sign = -1 if self.main == "mae" else 1
        return f"{sign * mean(gains):+.1f}" if gains and method != baseline else ""

    def _markdown(self) -> str:
        heading, *body = (
            [re.sub(r"([\\|*_`<\[])", r"\\\1", c) for c in row] for row in self.rows()
        )
        rule = ["---", *["--:"] * (len(heading) - 2), "---"]
        lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *body)]
        return "\n".join([*lines, "", self.caption(), ""])

    def _latex(self) -> str:
        heading, *body = (" & ".join(map(_as_latex, row)) + r" \\" for row in self.rows())
        columns = "l" + "r" * (len(self.rows()[0]) - 2) + "l"
        lines = [r"% Needs \usepackage{booktabs}.", r"\begin{table}", r"\centering"]
        lines += [rf"\caption{{{_as_latex(self.caption())}}}", rf"\begin{{tabular}}{{{columns}}}"]
        lines += [r"\toprule", heading, r"\midrule", *body, r"\bottomrule"]
        return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])

    def _csv(self) -> str:
        """A row for each run, with scores as fractions."""
        table = csv.writer(text := io.StringIO())
        table.writerow(["method", "seed", *self.measures, "seconds", "collapsed", "told", "error"])
        for each in self.results:
            scores = [each.scores.get(key) for key in self.measures]
            rest = [each.seconds, each.collapsed, each.told, escape_cell(each.error)]
            table.writerow([escape_cell(each.method), each.seed, *scores, *rest])
        return text.getvalue()


def spread(values: Sequence[float]) -> str:
    spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
    return f"{mean(values):.1f}{spread}" if values else ""


def _notes(results: Sequence[Result]) -> str:
    notes = [f"told {told}" for told in {result.told for result in results} if told]
    if collapses := sum(bool(result.collapsed) for result in results):
        notes.append(f"collapsed on the source in {collapses}")
    if errors := [result.error for result in results if result.error]:
        notes.append(f"failed in {len(errors)}: {errors[0].partition('. ')[0][:100]}")
    return "; ".join(notes)


def _as_latex(text: str) -> str:
    named = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"}
    named |= {"<": "textless", ">": "textgreater", "|": "textbar", "±": "textpm"}
    plain = {letter: f"\\{letter}" for letter in "&%$#_{}"}
    return text.translate(str.maketrans({k: f"\\{v}{{}}" for k, v in named.items()} | plain))
