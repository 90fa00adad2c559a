"""Heat maps and slices of a risk over p, n, the ridge and the descent step."""

from itertools import combinations
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D

from simcap.plotting.curves import Curve, draw_curves
from simcap.plotting.landscape_maps import draw_map, shared_norm
from simcap.plotting.landscape_views import BEST, View, short
from simcap.plotting.legend import add_key, sample_sizes
from simcap.plotting.sheet import Sheet
from simcap.plotting.style import PALETTE, log_ticks
from simcap.results.result import Result
from simcap.results.statistics import Summary


def draw_landscape(result: Result, figure: FigureBase) -> None:
    """A map for each pair of axes, and under them slices."""
    axes = list(result.layout.axes)
    pairs = list(combinations(axes, 2))
    controls = [axis for axis in axes[1:] if axis in BEST]
    compared = bool(controls) and axes[0] not in BEST
    slices = pairs[:2] if len(pairs) > 1 else [pairs[0], pairs[0][::-1]]
    count = len(pairs) + len(slices) + compared
    columns = 2 if count == 4 else 3
    sheet = Sheet(result, figure, -(-count // columns), columns)
    page: Any = figure.get_figure(root=True)
    page.set_figwidth(1.25 * page.get_figwidth())

    maps = [View.of(result, *pair) for pair in pairs]
    norm = shared_norm(maps)
    for view in maps:
        draw_map(sheet, view, norm)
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


def _draw_slices(sheet: Sheet, along: str, other: str) -> None:
    result = sheet.result
    view = View.of(result, along, other)
    position = [axis for axis in result.layout.axes if axis in view.along].index(other)
    values, theory = result[other], result.layout.theory.get(view.metric)
    curves = [
        Curve(
            f"{other} = {short(values[i])}",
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
    label = f"ridge = {short(result['ridge'][0])}" if "ridge" in controls else "converged"
    curves = [Curve(label, axis, plain.summary, kind)]
    for control in controls:
        view = View.of(result, along, control)
        best = Summary(*(s[np.arange(len(s)), view.best()] for s in view.summary))
        ridged = "ridge" in view.held and result["ridge"][0] > 0
        curves.append(Curve(BEST[control][0] + f", {label}" * bool(ridged), axis, best, kind))
    title = {1: BEST[controls[0]][0], 2: "early stopping and ridge"}[len(controls)]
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
