"""One panel of a figure, in the form that suits its metrics' axes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from simcap.plotting.curves import Curve, draw_curves
from simcap.plotting.heat_maps import add_colour_bar, draw_map, trusted_norm
from simcap.plotting.histogram import draw_histogram
from simcap.plotting.legend import Key
from simcap.results.layout import Axis, Panel, Scale
from simcap.results.result import Result
from simcap.results.statistics import Summary

_MOST_CURVES = 8


class Cell(NamedTuple):
    """What one panel of a figure shows.

    Attributes:
        runs: of one experiment, overlaid under their labels.
        keys: those that tell the runs apart.
        peers: the labelled runs of all neighbouring panels, which share colours and a y range.
    """

    title: str
    runs: Mapping[str, Result]
    panel: Panel
    keys: Sequence[str] = ()
    peers: Sequence[tuple[str, Result]] = ()


def draw_panel(ax: Axes, cell: Cell, scale: Scale | None) -> Key:
    names, first = cell.panel.metrics, next(iter(cell.runs.values()))
    metric = first.layout.metrics[names[0]]
    scale = scale or metric.scale
    alone = list(cell.runs) == [""]
    if alone and len(names) == 1:
        if not metric.axes and metric.role == "measured":
            return draw_histogram(ax, first, names[0], scale)
        if is_map(first, names[0]):
            return _draw_map(ax, first, names[0], scale)
    label = cell.panel.label if cell.panel.label and len(names) > 1 else metric.label
    ax.set_ylabel("\n".join([label, *_plane(first, names[0])[2]]))
    if not metric.axes:
        return draw_curves(ax, _scalar_curves(cell), scale, spread=True)
    curves, peers = (
        [
            curve
            for label, result in runs
            for name in names
            for curve in _curves(result, name, [label], named=len(names) > 1)
        ]
        for runs in (cell.runs.items(), cell.peers)
    )
    return draw_curves(ax, curves, scale, spread=alone and len(curves) <= 3, peers=peers)


def is_map(result: Result, name: str) -> bool:
    axes = [result[axis] for axis in result.layout.metrics[name].axes[:2]]
    numeric = all(values.dtype.kind != "U" for values in axes)
    return len(axes) == 2 and numeric and min(map(len, axes)) > _MOST_CURVES


def _plane(result: Result, name: str) -> tuple[list[str], Summary, list[str]]:
    """The metric over at most two axes, at the last position of the others, and where that is."""
    axes = result.layout.metrics[name].axes
    index = (..., *(-1 for _ in axes[2:]))
    where = [f"{axis} = {_short(result[axis][-1])}" for axis in axes[2:]]
    return list(axes[:2]), result.summary[name].at(index), where


def _curves(result: Result, name: str, words: list[str], *, named: bool) -> list[Curve]:
    layout = result.layout
    axes, summary, _ = _plane(result, name)
    words = [*words, *([layout.metrics[name].label] if named else [])]
    kind = layout.theory_kind(name)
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
            summary.at(i if along else np.s_[:, i]),
            kind,
        )
        for i in np.linspace(0, len(values) - 1, shown).round().astype(int)
    ]


def _scalar_curves(cell: Cell) -> list[Curve]:
    """Scalar metrics, with the runs along the x axis."""
    runs = list(cell.runs.values())
    values = [run.manifest.settings.get(key) for run in runs for key in cell.keys]
    numbers = [value for value in values if isinstance(value, int | float)]
    if len(cell.keys) == 1 and len(set(numbers)) == len(runs):
        wide = min(numbers) > 0 and max(numbers) >= 50 * min(numbers)
        axis = Axis(numbers, cell.keys[0], "log" if wide else "linear")
    else:
        axis = Axis([label.replace(", ", "\n") for label in cell.runs])
    layout = runs[0].layout
    return [
        Curve(
            layout.metrics[name].label,
            axis,
            Summary(*map(np.array, zip(*(run.summary[name] for run in runs), strict=True))),
            layout.theory_kind(name),
        )
        for name in cell.panel.metrics
    ]


def _draw_map(ax: Axes, result: Result, name: str, scale: Scale) -> Key:
    axes, summary, where = _plane(result, name)
    across, up = (result.layout.axes[axis] for axis in axes)
    key = draw_map(ax, across, up, summary, trusted_norm(summary, scale))
    add_colour_bar([ax], ", ".join([f"mean {result.layout.metrics[name].label}", *where]))
    return key


def _position(axis: str, value: np.generic) -> str:
    return value if isinstance(value, str) else f"{axis} = {_short(value)}"


def _short(value: np.generic) -> str:
    return f"{value:.3g}" if isinstance(value, np.floating) else str(value)
