"""One panel of a figure, in the form that suits its metrics' axes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D

from simcap.plotting.curves import Curve, Key, draw_curves, label_x_axis
from simcap.plotting.style import GUIDE, PALETTE, log_ticks
from simcap.results.layout import Axis, Panel, Scale
from simcap.results.result import Result
from simcap.results.statistics import Summary

_MOST_CURVES = 8


class Cell(NamedTuple):
    """What one panel of a figure shows.

    Attributes:
        runs: of one experiment, overlaid under their labels.
        peers: the runs in neighbouring panels, with which this one shares its y range.
    """

    title: str
    runs: Mapping[str, Result]
    panel: Panel
    peers: Sequence[Result] = ()


def draw_panel(ax: Axes, cell: Cell, scale: Scale | None) -> Key:
    _, runs, panel, _ = cell
    first = next(iter(runs.values()))
    metric = first.layout.metrics[panel.metrics[0]]
    scale = scale or metric.scale
    alone = len(runs) == 1
    if alone and len(panel.metrics) == 1:
        if not metric.axes and metric.role == "measured":
            return _draw_histogram(ax, first, panel.metrics[0])
        if is_map(first, panel.metrics[0]):
            return _draw_map(ax, first, panel.metrics[0], scale)
    ax.set_ylabel(panel.label if panel.label and len(panel.metrics) > 1 else metric.label)
    if not metric.axes:
        return draw_curves(ax, _scalar_curves(runs, panel), scale, spread=True)
    curves = [
        curve
        for label, result in runs.items()
        for name in panel.metrics
        for curve in _curves(result, name, [label], named=len(panel.metrics) > 1)
    ]
    peers = [c for run in cell.peers for c in _curves(run, panel.metrics[0], [], named=False)]
    return draw_curves(ax, curves, scale, spread=alone and len(curves) <= 3, peers=peers)


def is_map(result: Result, name: str) -> bool:
    axes = [result[axis] for axis in result.layout.metrics[name].axes[:2]]
    numeric = all(values.dtype.kind != "U" for values in axes)
    return len(axes) == 2 and numeric and min(map(len, axes)) > _MOST_CURVES


def _plane(result: Result, name: str) -> tuple[list[str], Summary, list[str]]:
    """The metric over at most two axes, at the last position of the others, and where that is."""
    axes = result.layout.metrics[name].axes
    index: Any = (..., *(-1 for _ in axes[2:]))
    where = [f"{axis} = {_short(result[axis][-1])}" for axis in axes[2:]]
    return list(axes[:2]), Summary(*(values[index] for values in result.summary[name])), where


def _curves(result: Result, name: str, words: list[str], *, named: bool) -> list[Curve]:
    layout = result.layout
    axes, summary, where = _plane(result, name)
    words = [*words, *([layout.metrics[name].label] if named else []), *where]
    kind = layout.theory[name].kind if name in layout.theory else "exact"
    if len(axes) == 1:
        return [Curve(", ".join(filter(None, words)), layout.axes[axes[0]], summary, kind)]

    # The longer numeric axis runs along x, and the other picks the curves.
    along = max((0, 1), key=lambda i: (result[axes[i]].dtype.kind != "U", len(result[axes[i]])))
    other, values = axes[1 - along], result[axes[1 - along]]
    shown = len(values) if values.dtype.kind == "U" else min(len(values), _MOST_CURVES)
    return [
        Curve(
            ", ".join(filter(None, [*words, _position(other, values[i])])),
            layout.axes[axes[along]],
            Summary(*(statistic.take(i, axis=1 - along) for statistic in summary)),
            kind,
        )
        for i in np.linspace(0, len(values) - 1, shown).round().astype(int)
    ]


def _scalar_curves(runs: Mapping[str, Result], panel: Panel) -> list[Curve]:
    """Scalar metrics, with the runs along the x axis."""
    layout = next(iter(runs.values())).layout
    return [
        Curve(
            layout.metrics[name].label,
            Axis([label.replace(", ", "\n") for label in runs]),
            Summary(*map(np.array, zip(*(r.summary[name] for r in runs.values()), strict=True))),
            layout.theory[name].kind if name in layout.theory else "exact",
        )
        for name in panel.metrics
    ]


def _draw_histogram(ax: Axes, result: Result, name: str) -> Key:
    values, summary = result[name].astype(float), result.summary[name]
    weights = np.ones(len(values)) if result.weights is None else result.weights * len(values)
    kept = np.isfinite(values) & np.isfinite(weights)
    ax.hist(values[kept], bins=30, weights=weights[kept], color=PALETTE[0], alpha=0.4)
    ax.set(xlabel=result.layout.metrics[name].label, ylabel="replicates")
    lines = {
        "mean" if summary.mean_reliable else "mean (unreliable)": (summary.mean, PALETTE[0], "-"),
        "theory": (summary.theory, "black", ":"),
    }
    return {
        label: ax.axvline(float(value), color=colour, linestyle=dashes)
        for label, (value, colour, dashes) in lines.items()
        if np.isfinite(value)
    }


def _draw_map(ax: Axes, result: Result, name: str, scale: Scale) -> Key:
    axes, summary, where = _plane(result, name)
    orders = [np.argsort(result[axis]) for axis in axes]
    x, y = (result[axis][order] for axis, order in zip(axes, orders, strict=True))
    mean, reliable = (a[np.ix_(*orders)].T for a in (summary.mean, summary.mean_reliable))
    positive = mean[np.isfinite(mean) & (mean > 0)]
    norm = LogNorm() if scale == "log" and len(positive) else None
    mesh = ax.pcolormesh(x, y, np.ma.masked_invalid(mean), norm=norm, rasterized=True)
    label = ", ".join([f"mean {result.layout.metrics[name].label}", *where])
    bar = ax.figure.colorbar(mesh, ax=ax, label=label)
    if norm:
        log_ticks(bar.ax.yaxis, positive.min(), positive.max())

    horizontal, vertical = (result.layout.axes[axis] for axis in axes)
    key = label_x_axis(ax, [horizontal])
    ax.set_ylabel(vertical.label)
    if vertical.scale == "log" and y.max() > 0:
        ax.set_yscale("log")
        log_ticks(ax.yaxis, y[y > 0].min(), y.max())
    if reliable.all():
        return key
    rows, columns = np.nonzero(~reliable)
    ax.plot(x[columns], y[rows], "x", color="white", markersize=2, markeredgewidth=0.5)
    return key | {"mean unreliable": Line2D([], [], linestyle="none", marker="x", color=GUIDE)}


def _position(axis: str, value: np.generic) -> str:
    return value if isinstance(value, str) else f"{axis} = {_short(value)}"


def _short(value: np.generic) -> str:
    return f"{value:.3g}" if isinstance(value, np.floating) else str(value)
