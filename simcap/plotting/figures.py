"""Whole figures: of one run, of a sweep, or of several runs compared."""

import io
import math
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simcap.errors import InputError
from simcap.plotting.arrangement import arrange
from simcap.plotting.legend import Key, add_key, sample_sizes
from simcap.plotting.panels import draw_panel
from simcap.plotting.style import OWN_FIGURE_PANELS, PANEL_INCHES, Style, styled, wrapped
from simcap.results.files import replacing, user_path
from simcap.results.layout import Scale
from simcap.results.result import Result
from simcap.results.store import FIGURES, load
from simcap.results.sweep import is_sweep, load_sweep

Source = Result | str | os.PathLike[str]
Draw = Callable[[Result, Any], None]


def plot(
    *sources: Source,
    metric: str | None = None,
    panels: Sequence[str] | None = None,
    scale: Scale | None = None,
    size: tuple[float, float] | None = None,
    style: Style = "paper",
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
    draw: Draw | None = None,
) -> Figure:
    """Draw results, run folders or sweep folders, without simulating anything.

    One run gets all of its panels. Several are compared on their first metric: runs of one
    experiment are overlaid, and different experiments get lettered panels.

    Args:
        metric: draw this metric only.
        panels: the keys whose values get a panel each. By default the first key that varies is
            overlaid and the others make panels; ``[]`` overlays everything.
        scale: of the y axis, ``linear`` or ``log``.
        size: of the figure, in inches.
        ax: your own axes, to draw in them in place of a new figure. One takes the first panel,
            and several take a panel each.
        draw: an experiment's ``draw`` method, to get that experiment's own figure of one run.

    Returns:
        The figure. Its ``axes`` are the panels, in reading order.
    """
    results = [result for source in sources for result in _results(source)]
    if not results:
        raise InputError("there is nothing to plot; give a result, or a run or sweep folder")
    if draw is not None:
        if len(results) > 1 or any(each is not None for each in (metric, panels, scale, ax)):
            raise InputError("draw= makes the whole figure of one run; give it only size and style")
        figure = own_figure(results[0], draw, style)
        figure.set_size_inches(size or tuple(figure.get_size_inches()))
        return figure
    cells = arrange(results, metric, [] if isinstance(ax, Axes) and panels is None else panels)
    with styled(style):
        if ax is not None:
            given = list(np.ravel(np.array(ax, object)))
            for axes, cell in zip(given, cells, strict=False):
                draw_panel(axes, cell, scale)
            return given[0].get_figure(root=True)
        rows = math.ceil(len(cells) / 3)
        columns = math.ceil(len(cells) / rows)
        width, height = PANEL_INCHES[style]
        natural = (width * max(columns, 1.4), height * (rows + 0.15))
        figure = Figure(figsize=size or natural, layout="constrained")
        key: Key = {}
        for i, cell in enumerate(cells):
            axes = figure.add_subplot(rows, columns, i + 1)
            letter = f"({ascii_lowercase[i]}) " if 1 < len(cells) <= 26 else ""
            axes.set_title(letter + wrapped(cell.title))
            key |= draw_panel(axes, cell, scale)
        if size is None:
            figure.set_figwidth(natural[0] + columns * max(map(_overhang, figure.axes)))
        add_key(figure, key, sample_sizes(results))
    return figure


def own_figure(result: Result, draw: Draw, style: Style = "paper") -> Figure:
    """The figure that an experiment's `draw` method fills."""
    with styled(style):
        figure = Figure(
            figsize=tuple(OWN_FIGURE_PANELS * PANEL_INCHES[style]), layout="constrained"
        )
        draw(result, figure)
    return figure


def save_run_figure(result: Result, draw: Draw | None = None) -> None:
    assert result.folder is not None
    save(plot(result, draw=draw), [result.folder / name for name in FIGURES])


def warm_up() -> None:
    """Load the fonts and file writers, which the first figure would otherwise wait for."""
    with styled():
        figure = Figure(figsize=(1, 1))
        figure.text(0, 0, "0")
        for name in FIGURES:
            figure.savefig(io.BytesIO(), format=Path(name).suffix[1:])


def save(figure: Figure, paths: Iterable[Path], style: Style = "paper") -> None:
    with styled(style):
        # Laid out once for all formats; savefig would do it twice for each.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        for path in paths:
            with replacing(path) as file:
                figure.savefig(file, format=path.suffix[1:])


def _overhang(ax: Axes) -> float:
    """The inches that a legend beside the panel needs."""
    legend = ax.get_legend()
    if legend is None or legend.get_bbox_to_anchor().width > 0:
        return 0.0
    return legend.get_window_extent().width / ax.figure.dpi


def _results(source: Source) -> list[Result]:
    if isinstance(source, Result):
        return [source]
    if is_sweep(user_path(source)):
        return list(load_sweep(source).results.values())
    return [load(source)]
