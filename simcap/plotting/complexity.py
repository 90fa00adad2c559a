"""The figure of effective_complexity."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from simcap.plotting.legend import Key
from simcap.plotting.mean_curves import curve, explain, label_x, sheet
from simcap.plotting.networks import cell_edges, draw_map, spread_over
from simcap.plotting.style import DASHED, GUIDE, MARK, PALETTE, colours, log_scale
from simcap.results.result import Result

# A colour and a hatching for each regime in order, and for none.
_LOOKS = ((PALETTE[0], "///"), (PALETTE[1], ""), (PALETTE[2], "..."), (GUIDE, "xx"))
_CURVES = 4


def draw_effective_complexity(
    result: Result,
    figure: FigureBase,
    title: str,
    shown: int,
    regimes: Mapping[str, np.ndarray],
    bound: tuple[str, float],
) -> None:
    """``regimes`` are masks over width and epoch, and ``bound`` is a metric with its ε."""
    n, epochs = result["n"][shown], result["epoch"]
    last = f", at epoch {epochs[-1]:,}" * (len(epochs) > 1)
    titles = [f"Test, n = {n:,}{last}", f"Fit by sample size{last}", "Effective model complexity"]
    key: Key = {}
    if last:
        grid = [[f"Test, n = {n:,}", titles[0]], titles[1:]]
        error_map, by_width, by_size, emc = sheet(figure, grid)
        key |= _draw_regime_map(error_map, result, shown, regimes)
    else:
        by_width, by_size, emc = sheet(figure, [titles])
    figure.suptitle(title, wrap=True)

    curve(by_width, result, "test_error", {"epoch": -1, "n": shown}, color="black", marker=".")
    edges = cell_edges(result["width"])
    for (name, cells), (colour, hatch) in zip(regimes.items(), _LOOKS, strict=True):
        look: dict = {
            "facecolor": (colour, 0.2),
            "edgecolor": (GUIDE, 0.5),
            "hatch": hatch,
            "lw": 0,
        }
        for i in np.flatnonzero(cells[:, -1]).tolist():
            by_width.axvspan(edges[i], edges[i + 1], zorder=0, **look)
        if cells.any():
            key[name] = Patch(**look)
    by_width.set_xlim(edges[0], edges[-1])

    picked = spread_over(len(result["width"]), _CURVES)
    for i, colour in zip(picked, colours(len(picked)), strict=True):
        look = {"color": colour, "marker": ".", "label": f"width {result['width'][i]}"}
        curve(by_size, result, bound[0], {"width": i, "epoch": -1}, **look)
    key[f"ε = {bound[1]:g}"] = by_size.axhline(bound[1], color=GUIDE, linestyle=DASHED, lw=0.8)
    by_size.legend()
    explain(figure, result, key | _draw_complexities(emc, result, n))


def _draw_regime_map(
    ax: Axes, result: Result, shown: int, regimes: Mapping[str, np.ndarray]
) -> Key:
    draw_map(ax, result, "test_error", shown)
    x, y = (cell_edges(result[axis]) for axis in ("width", "epoch"))
    for cells, (colour, hatch) in zip(regimes.values(), _LOOKS, strict=True):
        boxes = [
            [(x[i], y[j]), (x[i + 1], y[j]), (x[i + 1], y[j + 1]), (x[i], y[j + 1])]
            for i, j in np.argwhere(cells)
        ]
        if boxes:
            area = Path.make_compound_path_from_polys(np.array(boxes))
            look: dict = {"edgecolor": ("0.6", 0.8), "hatch": hatch, "hatch_linewidth": 0.5}
            ax.add_patch(PathPatch(area, facecolor=(colour, 0.0 if hatch else 0.45), lw=0, **look))
    reached = result.summary["emc"].mean >= result["n"][shown]
    # The edges between the cells that fit n points and those that do not.
    for i, j in np.argwhere(reached[1:] != reached[:-1]):
        ax.plot(x[[i + 1, i + 1]], y[[j, j + 1]], color=PALETTE[1], linewidth=1.6)
    for i, j in np.argwhere(reached[:, 1:] != reached[:, :-1]):
        ax.plot(x[[i, i + 1]], y[[j + 1, j + 1]], color=PALETTE[1], linewidth=1.6)
    return {"EMC = n": Line2D([], [], color=PALETTE[1], linewidth=1.6)}


def _draw_complexities(ax: Axes, result: Result, n: int) -> Key:
    widths, epochs, sizes, emc = (
        result["width"],
        result["epoch"],
        result["n"],
        result.summary["emc"],
    )
    picked, key = range(len(epochs) - 1, -1, -2)[:3], Key()
    for rank, (j, colour) in enumerate(zip(picked, colours(len(picked)), strict=True)):
        mean, label = emc.mean[:, j], f"epoch {epochs[j]:,}" if len(epochs) > 1 else None
        inside = np.where((mean > 0) & np.isfinite(mean), mean, np.nan)
        ax.errorbar(widths, inside, emc.stderr[:, j], color=colour, marker=".", label=label)
        for beyond, end, marker in ((mean == 0, 0, "v"), (np.isinf(mean), -1, "^")):
            look: dict = {"marker": marker, "linestyle": "none", "markerfacecolor": "none"}
            if beyond.any():
                height = sizes[end] * 1.1 ** (3 - rank if end else -1 - rank)  # not to overlap
                ax.plot(widths[beyond], np.full(beyond.sum(), height), color=colour, **look)
                side = "above" if end else "below"
                key[f"EMC {side} the grid of n"] = Line2D([], [], color=GUIDE, **look)
    least, below = (result.summary[name].mean[:, -1] for name in ("emc_at_least", "emc_below"))
    inside = (least > 0) & np.isfinite(below)
    if inside.any():
        pale: dict = {"color": colours(len(picked))[0], "alpha": 0.25, "linewidth": 5}
        ax.vlines(widths[inside], least[inside], below[inside] - 1, zorder=1, **pale)
        when = f" at epoch {epochs[-1]:,}" * (len(epochs) > 1)
        key[f"the grid's bracket{when}"] = Line2D([], [], solid_capstyle="butt", **pale)
    key[f"n = {n:,}"] = ax.axhline(n, **MARK)
    label_x(ax, result.layout.axes["width"])
    ax.set_ylabel("EMC ± 1 standard error")
    log_scale(ax, sizes[0] / 1.5, sizes[-1] * 1.5)
    if len(epochs) > 1:
        ax.legend()
    return key
