"""The figures of mlp_width and deep_double_descent."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D

from simcap.plotting.heat_maps import add_colour_bar, draw_map
from simcap.plotting.legend import Key
from simcap.plotting.sheet import Sheet
from simcap.plotting.style import DASHED, PALETTE, colours
from simcap.results.result import Result

_HURTS: dict = {"color": "black", "marker": "^", "linestyle": "none", "markerfacecolor": "none"}
_CURVES_BY_EPOCH = 4


def draw_mlp_width(result: Result, figure: FigureBase, title: str) -> None:
    titles = ["Test error", "Test loss"], ["Training error", "Training loss"]
    sheet = Sheet.titled(result, figure, *titles, height=0.8)
    figure.suptitle(title, wrap=True)
    key: Key = {}
    for ax, name in zip(
        sheet.panels, ("test_error", "test_mse", "train_error", "train_mse"), strict=True
    ):
        key["weights reused from the width before"] = sheet.mean(
            ax, name, {"weights": 0}, color=PALETTE[0], marker="o", markersize=2.5
        )
        key["fresh weights"] = sheet.mean(
            ax, name, {"weights": 1}, color=PALETTE[1], linestyle=DASHED
        )
        ax.set_ylim(bottom=0)
    sheet.finish(key)


def draw_deep_double_descent(
    result: Result,
    figure: FigureBase,
    title: str,
    shown: int,
    hurts: Mapping[str, Mapping[tuple[int, int], np.ndarray]],
) -> None:
    """``shown`` is the main sample size's position. ``hurts`` marks widths by pair of sizes."""
    n, epochs, widths = result["n"][shown], result["epoch"][-1], result["width"]
    titles = [
        [f"{what}, n = {n:,}" for what in ("Test error", "Training error", "By epoch")],
        [f"{what} at epoch {epochs:,}" for what in ("Test error", "Test loss", "Training error")],
    ]
    sheet = Sheet.titled(result, figure, *titles)
    test, train, by_epoch, *by_width = sheet.panels
    figure.suptitle(title, wrap=True)
    draw_epoch_map(sheet, test, "test_error", shown)
    draw_epoch_map(sheet, train, "train_error", shown)

    key, sizes = Key(), result["n"].tolist()
    for ax, name in zip(by_width, ("test_error", "test_loss", "train_error"), strict=True):
        for i, colour in enumerate(colours(len(sizes))):
            look = {"color": colour, "marker": "o", "markersize": 2.5, "label": f"n = {sizes[i]:,}"}
            sheet.mean(ax, name, {"epoch": -1, "n": i}, **look)
        for (_, more), marked in hurts.get(name, {}).items():
            if marked.any():
                means = result.summary[name].mean[:, -1, sizes.index(more)]
                ax.plot(widths[marked], means[marked], markersize=7, **_HURTS)
                key["more data hurts, beyond Monte Carlo error"] = Line2D([], [], **_HURTS)

    picked = spread_over(len(widths), _CURVES_BY_EPOCH)
    for i, colour in zip(picked, colours(len(picked)), strict=True):
        look = {"color": colour, "marker": "o", "markersize": 2, "label": f"width {widths[i]}"}
        sheet.mean(by_epoch, "test_error", {"width": i, "n": shown}, **look)
    by_epoch.legend(ncols=2)
    by_epoch.set_ylim(top=1.2 * by_epoch.get_ylim()[1])
    sheet.finish(key)


def draw_epoch_map(sheet: Sheet, ax: Axes, name: str, shown: int) -> None:
    """A metric's mean over width and epoch, at one sample size."""
    layout, summary = sheet.result.layout, sheet.select(name, {"n": shown})[1]
    means = np.ma.masked_invalid(summary.mean)
    norm = Normalize(0, 1)
    if means[:, -1].count():  # untrained networks would otherwise take up most of the colours
        norm = Normalize(means.min(), max(np.quantile(means.compressed(), 0.7), means[:, -1].max()))
    sheet.key |= draw_map(ax, layout.axes["width"], layout.axes["epoch"], summary, norm)
    add_colour_bar([ax], layout.metrics[name].label)


def spread_over(count: int, most: int) -> list[int]:
    """A few positions, leaving out the first where there are more."""
    return sorted({int(i) for i in np.linspace(count - 1, 0, most + 1)[:-1].round()})
