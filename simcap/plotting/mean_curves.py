"""Parts for the figures that experiments lay out themselves: lettered panels of mean curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simcap.plotting.curves import label_x_axis
from simcap.plotting.legend import add_key, sample_sizes
from simcap.plotting.style import DOUBTED, GUIDE, MARK, lettered, log_scale
from simcap.results.layout import Axis
from simcap.results.result import Result

_DOUBT = "mean unreliable"


def sheet(figure: FigureBase, titles: Sequence[Sequence[str]], height: float = 1.0) -> list[Axes]:
    """A panel per title, row by row. The figure arrives two panels wide, and is resized."""
    rows, columns = len(titles), len(titles[0])
    page: Any = figure.get_figure(root=True)
    page.set_size_inches(page.get_size_inches() * [columns / 2, height * (0.85 * rows + 0.2)])
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for position, (ax, title) in enumerate(zip(axes, np.ravel(titles), strict=True)):
        ax.set_title(lettered(position, str(title)))
    return axes


def select(result: Result, metric: str, **at: int) -> tuple[str, np.ndarray, np.ndarray]:
    """The one axis that ``at`` leaves free, and the mean and standard error along it."""
    axes, summary = result.layout.metrics[metric].axes, result.summary[metric]
    (along,) = (axis for axis in axes if axis not in at)
    index = _index(result, metric, at)
    return along, summary.mean[index], summary.stderr[index]


def curve(ax: Axes, result: Result, metric: str, at: Mapping[str, int], **look: Any) -> Line2D:
    """Draw a mean with its band of one standard error. The first curve labels the axes."""
    along, mean, stderr = select(result, metric, **at)
    order = np.argsort(result[along])
    x, mean, stderr = result[along][order], mean[order], stderr[order]
    first = not ax.get_xlabel()
    (line,) = ax.plot(x, mean, **look)
    ax.fill_between(x, mean - stderr, mean + stderr, color=line.get_color(), alpha=0.25, lw=0)
    doubted = ~result.summary[metric].mean_reliable[_index(result, metric, at)][order]
    if doubted.any():
        ax.plot(x[doubted], mean[doubted], color=line.get_color(), gid=_DOUBT, **DOUBTED)
    if first:
        label_x(ax, result.layout.axes[along])
        ax.set_ylabel(result.layout.metrics[metric].label)
    return line


def label_x(ax: Axes, axis: Axis) -> None:
    """A short log axis ticks its own values."""
    label_x_axis(ax, [axis])
    if axis.scale == "log" and len(axis.values) <= 6:
        ax.set_xticks(axis.values, [f"{value:g}" for value in axis.values])


def log_y(ax: Axes) -> None:
    """Make the finished panel's y axis logarithmic, if it has anything positive to show."""
    values = np.concatenate([line.get_ydata() for line in ax.lines if _shows_data(line)])
    values = values[np.isfinite(values) & (values > 0)]
    if len(values):
        margin = max((values.max() / values.min()) ** 0.05, 1.05)
        log_scale(ax, values.min() / margin, values.max() * margin)


def explain(figure: FigureBase, result: Result, key: Mapping[str, Artist]) -> None:
    """The legend under the figure, headed by the number of replicates."""
    marks = (name for axis in result.layout.axes.values() for name in axis.marks)
    key = {**key, **{name: Line2D([], [], **MARK) for name in marks}}
    key["band: ± 1 standard error"] = Patch(color=GUIDE, alpha=0.3, linewidth=0)
    if any(line.get_gid() == _DOUBT for line in figure.findobj(Line2D)):
        key[_DOUBT] = Line2D([], [], color=GUIDE, **DOUBTED)
    add_key(figure, key, f"means of {sample_sizes([result])}")


def _index(result: Result, metric: str, at: Mapping[str, int]) -> tuple[int | slice, ...]:
    return tuple(at.get(axis, slice(None)) for axis in result.layout.metrics[metric].axes)


def _shows_data(line: Line2D) -> bool:
    return line.axes is not None and line.get_transform() is line.axes.transData
