"""Heat maps and slices of a risk over p, n, the ridge and the descent step."""

from itertools import combinations
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from simcap.plotting.curves import Curve, draw_curves
from simcap.plotting.legend import add_key, sample_sizes
from simcap.plotting.sheet import Sheet
from simcap.plotting.style import MARK, PALETTE, log_ticks, scientific
from simcap.results.layout import Axis
from simcap.results.result import Result
from simcap.results.statistics import Summary

_BEST: dict[str, tuple[str, dict[str, Any]]] = {
    "ridge": ("best ridge", {"color": PALETTE[1]}),
    "step": ("best stopping time", {"color": PALETTE[2]}),
}
# Means within this factor of the lowest are as good as it.
_TIE = 1.0001
# The colours end at this multiple of the lowest risk, so that the peak does not flatten the rest.
_COLOUR_RANGE = 100


class View(NamedTuple):
    """The risk along some axes, with the others held at the positions in ``held``."""

    metric: str
    along: tuple[str, ...]
    held: dict[str, int]
    summary: Summary

    @classmethod
    def of(cls, result: Result, *along: str) -> "View":
        metric = "descent_risk" if "step" in along else "risk"
        axes = result.layout.metrics[metric].axes
        held = {axis: _held(result, axis) for axis in axes if axis not in along}
        index = tuple(held.get(axis, slice(None)) for axis in axes)
        return cls(metric, along, held, Summary(*(s[index] for s in result.summary[metric])))

    def where(self, result: Result) -> str:
        return ", ".join(f"{axis} = {_short(result[axis][i])}" for axis, i in self.held.items())

    def best(self) -> np.ndarray:
        """The first position along the last axis at which the mean is as good as lowest."""
        mean = np.nan_to_num(self.summary.mean, nan=np.inf)
        return np.argmax(mean / _TIE <= mean.min(axis=-1, keepdims=True), axis=-1)

    def ends_best(self) -> np.ndarray:
        """Where the last position is as good as any, so that the grid holds no optimum."""
        mean = np.nan_to_num(self.summary.mean, nan=np.inf)
        return mean[..., -1] / _TIE <= mean.min(axis=-1)


def draw_landscape(result: Result, figure: FigureBase) -> None:
    """A map for each pair of axes, and under them slices."""
    axes = list(result.layout.axes)
    pairs = list(combinations(axes, 2))
    controls = [axis for axis in axes[1:] if axis in _BEST]
    compared = bool(controls) and axes[0] not in _BEST
    slices = pairs[:2] if len(pairs) > 1 else [pairs[0], pairs[0][::-1]]
    count = len(pairs) + len(slices) + compared
    columns = 2 if count == 4 else 3
    sheet = Sheet(result, figure, -(-count // columns), columns)
    page: Any = figure.get_figure(root=True)
    page.set_figwidth(1.25 * page.get_figwidth())

    maps = [View.of(result, *pair) for pair in pairs]
    norm = _shared_norm(maps)
    for view in maps:
        _draw_map(sheet, view, norm)
    bar = figure.colorbar(
        sheet.panels[-1].collections[0],
        ax=sheet.panels[: columns if len(maps) > 1 else 1],
        label="mean population risk",
        extend="max",
    )
    log_ticks(bar.ax.yaxis, norm.vmin, norm.vmax)
    for along, other in slices:
        _draw_slices(sheet, along, other)
    if compared:
        _draw_comparison(sheet, axes[0], controls)
    add_key(figure, sheet.key, sample_sizes([result]))


def _held(result: Result, axis: str) -> int:
    """The smallest ridge; the p or n at the threshold, which is mid-way if the other varies."""
    if axis == "ridge":
        return 0
    values, marks = result[axis], result.layout.axes[axis].marks
    target = next(iter(marks.values())) if marks else _middle(result["n" if axis == "p" else "p"])
    return int(np.argmin(np.abs(values - target)))


def _middle(values: np.ndarray) -> float:
    return values[(len(values) - 1) // 2]


def _shared_norm(maps: list[View]) -> Any:
    means = np.concatenate([view.summary.mean.ravel() for view in maps])
    means = means[np.isfinite(means) & (means > 0)]
    if not len(means):
        return LogNorm(1, 10)
    # A noise-free fit reaches rounding error, which should not take all the colours.
    low = max(means.min(), 1e-3 * np.quantile(means, 0.75))
    high = max(_COLOUR_RANGE * low, np.quantile(means, 0.75))
    return LogNorm(low, max(min(means.max(), high), 1.1 * low))


def _draw_map(sheet: Sheet, view: View, norm: Any) -> None:
    result, (across, up) = sheet.result, view.along
    ax = sheet.panel(", at ".join(filter(None, [f"{across} × {up}", view.where(result)])))
    x, y = (_place(ax, result.layout.axes[axis], side) for axis, side in ((across, "x"), (up, "y")))
    mean = np.clip(view.summary.mean.T, norm.vmin, 2 * norm.vmax)
    colours = matplotlib.colormaps["viridis"]
    ax.pcolormesh(x[1], y[1], mean, norm=norm, cmap=colours, rasterized=True)

    width = matplotlib.rcParams["lines.linewidth"]
    lines: list[tuple[Any, Any]] = []
    if (across, up) == ("p", "n"):
        ends = [max(x[1][0], y[1][0]), min(x[1][-1], y[1][-1])]
        lines.append((ends, ends))
    for position in result.layout.axes[across].marks.values():
        lines.append(([position] * 2, y[1][[0, -1]]))
    if across in ("p", "n") and (other := {"p": "n", "n": "p"}[across]) in view.held:
        lines.append(([result[other][view.held[other]]] * 2, y[1][[0, -1]]))
    for line in lines:
        ax.plot(*line, color="white", linewidth=0.7 * width, linestyle=MARK["linestyle"])
        sheet.key["p = n"] = Line2D([], [], **MARK)
    if up in _BEST:
        label, look = _BEST[up]
        best = np.where(view.ends_best(), np.nan, y[0][view.best()])
        outline = [withStroke(linewidth=1.85 * width, foreground="white")]
        gaps = np.pad(np.isnan(best), 1, constant_values=True)
        alone = (gaps[:-2] & gaps[2:]).tolist()
        ax.plot(x[0], best, marker=".", markevery=alone, path_effects=outline, **look)
        sheet.key[label] = Line2D([], [], **look)
    rows, columns = np.nonzero(~view.summary.mean_reliable.T)
    if len(rows):
        dots: dict[str, Any] = {"linestyle": "none", "marker": ".", "color": "black"}
        ax.plot(x[0][columns], y[0][rows], markersize=2 * width, markeredgewidth=0, **dots)
        sheet.key["on a map: mean unreliable"] = Line2D([], [], markersize=2 * width, **dots)
    ax.set(xlim=x[1][[0, -1]], ylim=y[1][[0, -1]])


def _place(ax: Axes, axis: Axis, side: str) -> tuple[np.ndarray, np.ndarray]:
    """Set up one side of a map, and give its cells' centres and edges.

    On a log axis a value of 0 sits a little below the others, under a tick of its own.
    """
    centres = np.array(axis.values, float)
    ax.set(**{f"{side}label": axis.label})
    if axis.scale != "log" or centres.max() == 0:
        return centres, _edges(centres)
    positive, ticks = centres[centres > 0], ax.xaxis if side == "x" else ax.yaxis
    ax.set(**{f"{side}scale": "log"})
    log_ticks(ticks, positive[0], positive[-1])
    if centres[0] == 0:
        centres[0] = positive[0] / max((positive[-1] / positive[0]) ** 0.06, 2)
        powers = np.arange(np.ceil(np.log10(2 * positive[0])), np.log10(positive[-1]) + 1e-9)
        shown = 10 ** powers[:: 1 + len(powers) // 5] if len(powers) else positive[-1:]
        ticks.set_ticks([centres[0], *shown], ["0", *map(scientific, shown)])
    return centres, np.exp(_edges(np.log(centres)))


def _edges(centres: np.ndarray) -> np.ndarray:
    if len(centres) == 1:
        return centres + np.array([-0.5, 0.5])
    middles = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([[2 * centres[0] - middles[0]], middles, [2 * centres[-1] - middles[-1]]])


def _draw_slices(sheet: Sheet, along: str, other: str) -> None:
    result = sheet.result
    view = View.of(result, along, other)
    position = [axis for axis in result.layout.axes if axis in view.along].index(other)
    values, theory = result[other], result.layout.theory.get(view.metric)
    curves = [
        Curve(
            f"{other} = {_short(values[i])}",
            result.layout.axes[along],
            Summary(*(s.take(i, axis=position) for s in view.summary)),
            theory.kind if theory else "exact",
        )
        for i in np.unique(np.linspace(0, len(values) - 1, 4).round().astype(int))
    ]
    _draw_curves(sheet, ", at ".join(filter(None, [f"by {other}", view.where(result)])), curves)


def _draw_comparison(sheet: Sheet, along: str, controls: list[str]) -> None:
    """The converged fit, beside the best ridge and the best stopping time at each capacity."""
    result, axis = sheet.result, sheet.result.layout.axes[along]
    plain, kind = View.of(result, along), result.layout.theory["risk"].kind
    label = f"ridge = {_short(result['ridge'][0])}" if "ridge" in controls else "converged"
    curves = [Curve(label, axis, plain.summary, kind)]
    for control in controls:
        view = View.of(result, along, control)
        best = Summary(*(s[np.arange(len(s)), view.best()] for s in view.summary))
        ridged = "ridge" in view.held and result["ridge"][0] > 0
        curves.append(Curve(_BEST[control][0] + f", {label}" * bool(ridged), axis, best, kind))
    title = {1: _BEST[controls[0]][0], 2: "early stopping and ridge"}[len(controls)]
    held = plain._replace(held={name: i for name, i in plain.held.items() if name != "ridge"})
    _draw_curves(sheet, ", at ".join(filter(None, [title, held.where(result)])), curves)
    if len(controls) == 2:  # the two nearly coincide, so the lower one is wider
        ax = sheet.panels[-1]
        for line in ax.findobj(Line2D):
            if line.get_color() == PALETTE[1]:
                line.set_linewidth(2.4 * line.get_linewidth())


def _draw_curves(sheet: Sheet, title: str, curves: list[Curve]) -> None:
    ax = sheet.panel(title)
    ax.set_ylabel("population risk")
    with matplotlib.rc_context({"legend.handlelength": 0.9, "legend.borderaxespad": 0}):
        sheet.key |= draw_curves(ax, curves, "log", spread=False)


def _short(value: np.generic) -> str:
    return f"{value:.2g}" if isinstance(value, np.floating) and value < 10 else f"{value:,.0f}"
