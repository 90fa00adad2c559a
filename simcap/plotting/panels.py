"""One panel of a figure, in the form that suits its metrics' axes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize

from simcap.errors import InputError
from simcap.extrapolation.reading import best_line
from simcap.plotting.curves import Curve, draw_curves
from simcap.plotting.forecast import forecast_of
from simcap.plotting.heat_maps import add_colour_bar, draw_map, trusted_norm
from simcap.plotting.histogram import draw_histogram
from simcap.plotting.legend import Key
from simcap.plotting.look import Look, listed
from simcap.plotting.scales import log_ticks
from simcap.plotting.style import LINE, PALETTE, colours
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

    @property
    def first(self) -> Result:
        return next(iter(self.runs.values()))

    @property
    def scale(self) -> Scale:
        return self.first.layout.metrics[self.panel.metrics[0]].scale

    @property
    def has_curves(self) -> bool:
        """Whether it is neither a histogram nor a map."""
        name, *others = self.panel.metrics
        metric = self.first.layout.metrics[name]
        if list(self.runs) != [""] or others or self.panel.along:
            return True
        return not is_map(self.first, name) if metric.axes else metric.role != "measured"


def draw_panel(ax: Axes, cell: Cell, look: Look | None = None, *, brief: bool = False) -> Key:
    """Draw the cell. A ``brief`` one has no medians, and only the bands of its standard errors."""
    look, name = look or Look(), cell.panel.metrics[0]
    scale = look.scale or cell.scale
    if not cell.has_curves:
        draw = _draw_map if is_map(cell.first, name) else draw_histogram
        return draw(ax, cell.first, name, scale)
    curves, ylabel = curves_of(cell, look)
    ax.set_ylabel(ylabel)
    if not cell.first.layout.metrics[name].axes:
        return draw_curves(ax, curves, scale, spread=not brief, look=look)
    peers = [] if look.label else _cuts(cell.peers, cell.panel)
    if len(curves) == len(cell.runs) and not look.colours and (shades := _shades(ax, cell, look)):
        curves = [replace(c, colour=shade) for c, shade in zip(curves, shades, strict=True)]
        look = replace(look, legend=False)
    spread = len(cell.runs) == 1 and not cell.keys and len(curves) <= 3 and not brief
    # Estimates that can be negative, as of a squared bias, have no band on a log axis.
    spread &= scale == "linear" or not any((curve.summary.q05 < 0).any() for curve in curves)
    return draw_curves(ax, curves, scale, spread=spread, peers=peers, look=look)


def curves_of(cell: Cell, look: Look) -> tuple[list[Curve], str]:
    """The cell's curves under the look's labels, and the label of their y axis."""
    names, metric = cell.panel.metrics, cell.first.layout.metrics[cell.panel.metrics[0]]
    lines = [(cell.panel.label or "value") if len(names) > 1 else metric.label]
    if not metric.axes:
        curves = _scalar_curves(cell)
    else:
        curves = _cuts(list(cell.runs.items()), cell.panel)
        lines += [] if cell.panel.along else _plane(cell.first, names[0])[2]
    if isinstance(look.label, list | tuple):
        if len(look.label) != len(curves):
            raise InputError(
                f"label has {len(look.label)} texts; give one for each run, or for each of the "
                f"{len(curves)} curves of a panel"
            )
        curves = [replace(c, label=str(t)) for c, t in zip(curves, listed(look.label), strict=True)]
    return curves, "\n".join(lines)


def is_map(result: Result, name: str) -> bool:
    axes = [result[axis] for axis in result.layout.metrics[name].axes[:2]]
    numeric = all(values.dtype.kind != "U" for values in axes)
    return len(axes) == 2 and numeric and min(map(len, axes)) > _MOST_CURVES


def longest_axis(result: Result, axes: Sequence[str]) -> str:
    """The axis that best runs across a panel: the longest, with numbers before names."""
    return max(axes, key=lambda axis: (result[axis].dtype.kind != "U", len(result[axis])))


def position(axis: str, value: Any) -> str:
    """A place along an axis, in words."""
    return value if isinstance(value, str) else f"{axis} = {_short(value)}"


def _plane(result: Result, name: str) -> tuple[list[str], Summary, list[str]]:
    """The metric over at most two axes, at the last position of the others, and where that is."""
    axes = result.layout.metrics[name].axes
    index = (..., *(-1 for _ in axes[2:]))
    where = [f"{axis} = {_short(result[axis][-1])}" for axis in axes[2:]]
    return list(axes[:2]), result.summary[name].at(index), where


def _cuts(runs: Sequence[tuple[str, Result]], panel: Panel) -> list[Curve]:
    """A curve for each run, metric and value of a second axis."""
    notes = [_held_in_words(result, panel) for _, result in runs]
    shared = len(set(notes)) == 1
    curves = []
    for (label, result), note in zip(runs, notes, strict=True):
        for name in panel.metrics:
            named = result.layout.metrics[name].label * (len(panel.metrics) > 1)
            for curve in _curves(result, name, panel):
                words = ", ".join(filter(None, [label, note * (not shared), named, curve.label]))
                across = ", at ".join(filter(None, [curve.axis.label, note * shared]))
                across = across.replace(", at ", ",\nat ") if len(across) > LINE else across
                curves.append(replace(curve, label=words, axis=replace(curve.axis, label=across)))
    return curves


def _held(result: Result, panel: Panel) -> dict[str, int]:
    """The position of each axis that neither runs across the panel nor picks its curves."""
    axes = result.layout.metrics[panel.metrics[0]].axes
    if not panel.along:
        return dict.fromkeys(axes[2:], -1)
    best: dict[str, Any] = result.best_cell(panel.metrics[0])
    if panel.continued:  # the setting that is forecast is the best at the largest size
        judge = result.layout.names("measured")[0]
        line = best_line(result, judge, bool(result.layout.metrics[judge].higher_is_better))
        best = dict(zip(axes, line, strict=True))
    return {axis: best[axis] for axis in axes if axis not in (panel.along, panel.by)}


def _held_in_words(result: Result, panel: Panel) -> str:
    held = _held(result, panel) if panel.along else {}
    return ", ".join(f"{a} = {_short(result[a][i])}" for a, i in held.items() if len(result[a]) > 1)


def _curves(result: Result, name: str, panel: Panel) -> list[Curve]:
    layout, held = result.layout, _held(result, panel)
    axes = layout.metrics[name].axes
    free = [axis for axis in axes if axis not in held]
    along = panel.along or longest_axis(result, free)

    def curve(label: str, places: dict[str, int]) -> Curve:
        index = tuple(places.get(axis, slice(None)) for axis in axes)
        rings = result.summary.get(panel.ringed) if name == panel.metrics[0] else None
        ringed = rings and (layout.metrics[panel.ringed].label, rings.mean[index] > 0.5)
        summary = result.summary[name].at(index)
        return Curve(label, layout.axes[along], summary, layout.theory_kind(name), ringed or None)

    if others := set(free) - {along}:
        by = min(others)
        values = result[by]
        count = len(values) if values.dtype.kind == "U" else min(len(values), _MOST_CURVES)
        shown = np.linspace(0, len(values) - 1, count).round().astype(int)
        return [curve(position(by, values[i]), held | {by: i}) for i in shown]
    continued = panel.continued and name == layout.names("measured")[0]
    return [replace(curve("", held), forecast=forecast_of(result) if continued else None)]


def _numbers(runs: Sequence[Result], keys: Sequence[str]) -> Axis | None:
    """The runs' values as an axis, if one numeric key tells them apart."""
    values: list[Any] = [run.manifest.settings.get(key) for run in runs for key in keys]
    if len(keys) != 1 or not all(isinstance(value, int | float) for value in values):
        return None
    wide = min(values) > 0 and max(values) >= 50 * min(values)
    return Axis(values, keys[0], "log" if wide else "linear")


def _shades(ax: Axes, cell: Cell, look: Look) -> list[Any]:
    """The runs' colours on a new colour bar, if they stand for too many numbers to list."""
    axis = _numbers([run for _, run in cell.peers], cell.keys)
    if axis is None or len(set(axis.values)) <= len(PALETTE) or look.label:
        return []
    ends = min(axis.values), max(axis.values)
    norm = (LogNorm if axis.scale == "log" else Normalize)(*ends)
    shades = ScalarMappable(norm, ListedColormap(colours(256)))
    if look.legend:
        bar = ax.figure.colorbar(shades, ax=ax, label=axis.label)
        if axis.scale == "log":
            log_ticks(bar.ax.yaxis, *ends)
    return [shades.to_rgba(run.manifest.settings[axis.label]) for run in cell.runs.values()]


def _scalar_curves(cell: Cell) -> list[Curve]:
    """Scalar metrics, with the runs along the x axis."""
    runs, layout = list(cell.runs.values()), cell.first.layout
    axis = _numbers(runs, cell.keys)
    if axis is None or len(set(axis.values)) < len(runs):
        axis = Axis([label.replace(", ", "\n") for label in cell.runs])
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


def _short(value: Any) -> str:
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, np.floating) else str(value)
