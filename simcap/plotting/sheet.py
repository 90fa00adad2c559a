"""A lettered grid of panels with one legend, for the experiments that draw their own figure."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simcap.plotting.curves import label_x_axis
from simcap.plotting.legend import Key, add_key, sample_sizes
from simcap.plotting.style import (
    GUIDE,
    OWN_FIGURE_PANELS,
    PALETTE,
    THEORY,
    colours,
    lettered,
    log_scale,
)
from simcap.results.result import Result


class Sheet:
    """Add panels in reading order, draw in them, and `finish`.

    Curves show the median, because a convergence curve's mean is that of its slowest replicate.
    """

    def __init__(
        self, result: Result, figure: FigureBase, rows: int, columns: int, height: float = 1.0
    ) -> None:
        self.result, self.figure, self.key = result, figure, Key()
        self.grid = figure.add_gridspec(rows, columns)
        self.panels: list[Axes] = []
        root = figure.get_figure(root=True)
        assert root is not None
        width, tall = root.get_size_inches() / OWN_FIGURE_PANELS
        root.set_size_inches(width * (0.7 * columns + 0.6), tall * (height * rows + 0.15))

    def panel(self, title: str, place: Any = None) -> Axes:
        ax = self.figure.add_subplot(self.grid[len(self.panels)] if place is None else place)
        ax.set_title(lettered(len(self.panels), title))
        self.panels.append(ax)
        return ax

    def curves(
        self, ax: Axes, name: str, labels: list[str] | None = None, at: tuple[Any, ...] = (...,)
    ) -> None:
        """The metric along its last axis, one curve per label, after indexing it with ``at``."""
        layout, summary = self.result.layout, self.result.summary[name]
        metric = layout.metrics[name]
        kept = [axis for i, axis in enumerate(metric.axes) if not _picks_one(at, i)]
        x = self.result[kept[-1]]
        order = np.argsort(x)
        low, median, high = (
            _drawable(np.atleast_2d(values[at])[:, order], metric.scale)
            for values in (summary.q05, summary.median, summary.q95)
        )
        for i, colour in enumerate(colours(len(median))):
            look = {"color": colour, "marker": "o" if len(x) <= 12 else "", "markersize": 2.5}
            ax.plot(x[order], median[i], label=labels[i] if labels else None, **look)
            ax.fill_between(x[order], low[i], high[i], color=colour, alpha=0.15, linewidth=0)
        self.key["median"] = Line2D([], [], color=GUIDE)
        self.key["5–95% of replicates"] = Patch(color=GUIDE, alpha=0.2, linewidth=0)
        ax.update_datalim(np.column_stack([x, x]), updatey=False)  # even where all have diverged
        ax.set_ylabel(metric.label)
        self.key |= label_x_axis(ax, [layout.axes[kept[-1]]])
        if metric.scale == "log" and np.isfinite(median).any():
            bottom, top = np.nanmin([low, median]), np.nanmax([high, median])
            margin = max((top / bottom) ** 0.04, 1.1)
            log_scale(ax, bottom / margin, top * margin)

    def theory(self, ax: Axes, x: np.ndarray, values: np.ndarray, label: str) -> None:
        """Dotted lines, one per row of ``values``, that leave the panel's range as it is."""
        order, limits = np.argsort(x), ax.get_ylim()
        values = _drawable(np.atleast_2d(values), ax.get_yscale())
        ax.plot(x[order], values[:, order].T, zorder=3, **THEORY)
        ax.set_ylim(limits)
        self.key[label] = Line2D([], [], **THEORY)

    def warn_of_divergence(self) -> None:
        """Head the figure with how many descents diverged, if any did, and the step-size limit."""
        diverged, limit = self.result["diverged"], self.result["step_limit"].min()
        if diverged.any():
            self.figure.suptitle(
                f"{np.count_nonzero(diverged)} of {diverged.size} descents diverged. Lower lr: "
                f"the step-size limit of gradient descent is {limit:.3g}.",
                color=PALETTE[1],
            )

    def finish(self) -> None:
        for ax in self.panels:
            if ax.get_legend() is None and ax.get_legend_handles_labels()[0]:
                ax.legend(handlelength=1.2)
        add_key(self.figure, self.key, sample_sizes([self.result]))


def _picks_one(at: tuple[Any, ...], position: int) -> bool:
    return position < len(at) and isinstance(at[position], int)


def _drawable(values: np.ndarray, scale: str) -> np.ndarray:
    """NaN for what the axis cannot hold, or would overflow in placing its ticks."""
    fits = (np.abs(values) < 1e100) & ((values > 1e-100) | (scale == "linear"))
    return np.where(fits, values, np.nan)
