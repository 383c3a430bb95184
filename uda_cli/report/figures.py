"""The report's charts, each as an SVG file's bytes."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec
from warnings import catch_warnings, filterwarnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

P = ParamSpec("P")

_SOURCE, _TARGET = "#7a8691", "#d1600f"
_MOST_NAMED, _NAME_LENGTH = 40, 24
_STYLE: Any = {
    "text.parse_math": False,  # A class may be called $5.
    "svg.fonttype": "none",  # The browser draws the text, in any script.
    "svg.hashsalt": "uda",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def _as_svg(draw: Callable[P, Figure]) -> Callable[P, bytes]:
    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> bytes:
        with matplotlib.rc_context(_STYLE), catch_warnings():
            filterwarnings("ignore", "Glyph .* missing")
            draw(*args, **kwargs).savefig(
                file := io.BytesIO(), format="svg", metadata={"Date": None}
            )
        return file.getvalue()

    return drawn


@_as_svg
def curves(log: Sequence[dict[str, Any]]) -> Figure:
    series = defaultdict(list)
    for row in log:
        for name in row.keys() - {"step", "stage"}:
            series[name].append((row["step"], row[name]))
    columns = min(3, len(series))
    rows = -(-len(series) // columns)
    figure = Figure((8, 2 * rows))
    for place, name in enumerate(sorted(series), 1):
        axes = figure.add_subplot(rows, columns, place, title=name.replace("_", " "), xlabel="step")
        axes.plot(*zip(*series[name], strict=True), color=_TARGET, linewidth=1)
        axes.set_xlim(0, log[-1]["step"])
    return figure


@_as_svg
def class_mix(classes: Sequence[str], source: Sequence[int], predicted: Sequence[int]) -> Figure:
    figure = Figure((8, 2.8))
    axes = figure.add_subplot(ylabel="share of images")
    bars = (("source, as labelled", source, _SOURCE), ("target, as predicted", predicted, _TARGET))
    for side, (label, counts, colour) in zip((-0.2, 0.2), bars, strict=True):
        shares = np.array(counts) / sum(counts)
        if len(classes) <= _MOST_NAMED:
            axes.bar(np.arange(len(classes)) + side, shares, 0.4, color=colour, label=label)
        else:
            axes.plot(shares, color=colour, label=label, linewidth=1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _name_ticks(axes.xaxis, classes)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@_as_svg
def confusion(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> Figure:
    """Coloured by the share of each true class."""
    table, side = np.array(counts), 4 if len(classes) <= 12 else 8
    shares = table / table.sum(1, keepdims=True).clip(min=1)
    figure = Figure((side, side * 0.9))
    axes = figure.add_subplot(xlabel="predicted", ylabel="true")
    axes.imshow(shares, "Oranges", vmin=0, vmax=1, interpolation="nearest")
    for row, column in np.argwhere(table) if len(classes) <= _MOST_NAMED else ():
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, table[row, column], ha="center", va="center", c=colour, size=8)
    _name_ticks(axes.xaxis, classes)
    _name_ticks(axes.yaxis, classes)
    return figure


@_as_svg
def reliability(bins: Sequence[dict[str, float]]) -> Figure:
    figure = Figure((4, 3.6))
    axes = figure.add_subplot(xlabel="confidence", ylabel="share correct", aspect=1)
    counts, x, y = (np.array([b[key] for b in bins]) for key in ("n", "confidence", "accuracy"))
    axes.plot([0, 1], [0, 1], color=_SOURCE, linestyle="--", linewidth=1)
    axes.scatter(x, y, 10 + 300 * counts / counts.sum(), _TARGET, clip_on=False, zorder=3)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return figure


@_as_svg
def feature_map(classes: Sequence[str], points: dict[str, Any], ordinal: bool) -> Figure:
    figure = Figure((8, 3.8))
    by_domain, by_class = figure.subplots(1, 2)
    x, y, numbers = (np.array(points[key]) for key in ("x", "y", "classes"))
    in_source = np.arange(len(x)) < points["source_count"]
    palette = matplotlib.colormaps["viridis" if ordinal else "turbo"].resampled(len(classes))
    palette = matplotlib.colormaps["tab10"] if len(classes) <= 10 and not ordinal else palette
    domains = (("source", in_source, _SOURCE, "o"), ("target", ~in_source, _TARGET, "x"))
    for name, inside, colour, marker in domains:
        if inside.any():
            look: dict[str, Any] = {"s": 10, "marker": marker, "linewidths": 0.8}
            by_domain.scatter(x[inside], y[inside], c=colour, label=name, **look)
            by_class.scatter(x[inside], y[inside], c=palette(numbers[inside]), **look)
    by_domain.legend(loc="upper center", ncols=2, bbox_to_anchor=(0.5, 0))
    if len(classes) <= 12:
        keys = [by_class.scatter([], [], 14, [palette(n)]) for n in range(len(classes))]
        by_class.legend(keys, map(_short, classes), loc="center left", bbox_to_anchor=(1, 0.5))
    for axes, title in ((by_domain, "by site"), (by_class, "by class")):
        axes.set(title=title, xticks=[], yticks=[], frame_on=False)
    return figure


@_as_svg
def comparison(values: dict[str, list[float]], measure: str) -> Figure:
    """Each seed as a dot and their mean as a bar, beside a line at the first method's mean."""
    figure = Figure((7, 1 + 0.28 * len(values)))
    axes = figure.add_subplot(xlabel=measure, ylim=(len(values) - 0.5, -0.5))
    for place, seeds in enumerate(values.values()):
        if seeds:
            axes.scatter(seeds, [place] * len(seeds), 14, _SOURCE)
            axes.scatter(np.mean(seeds), place, 160, _TARGET, marker="|", linewidths=2)
        if seeds and not place:
            axes.axvline(float(np.mean(seeds)), color=_SOURCE, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(values)), list(values))
    return figure


def _name_ticks(axis: Any, classes: Sequence[str]) -> None:
    if len(classes) <= _MOST_NAMED:
        names = list(map(_short, classes))
        crowded = axis.axis_name == "x" and len(names) * max(map(len, names)) > 40
        axis.set_ticks(range(len(names)), names, rotation=90 * crowded)


def _short(name: str) -> str:
    """Without control characters, which would make the SVG unreadable."""
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= _NAME_LENGTH else name[: _NAME_LENGTH - 1] + "…"
