"""Heat maps of a landscape of risks, on one scale of colours."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from simcap.plotting.landscape_views import BEST, View
from simcap.plotting.sheet import Sheet
from simcap.plotting.style import MARK, log_ticks, scientific
from simcap.results.layout import Axis

# The colours end at this multiple of the lowest risk, so that the peak does not flatten the rest.
_COLOUR_RANGE = 100


def shared_norm(maps: list[View]) -> Any:
    means = np.concatenate([view.summary.mean.ravel() for view in maps])
    means = means[np.isfinite(means) & (means > 0)]
    if not len(means):
        return LogNorm(1, 10)
    # A noise-free fit reaches rounding error, which should not take all the colours.
    low = max(means.min(), 1e-3 * np.quantile(means, 0.75))
    high = max(_COLOUR_RANGE * low, np.quantile(means, 0.75))
    return LogNorm(low, max(min(means.max(), high), 1.1 * low))


def draw_map(sheet: Sheet, view: View, norm: Any) -> None:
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
    if up in BEST:
        label, look = BEST[up]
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
