"""The figures of mlp_width and deep_double_descent."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D

from simcap.plotting.legend import Key
from simcap.plotting.mean_curves import curve, explain, label_x, select, sheet
from simcap.plotting.style import DASHED, PALETTE, colours, log_ticks
from simcap.results.result import Result

_HURTS: dict = {"color": "black", "marker": "^", "linestyle": "none", "markerfacecolor": "none"}
_CURVES_BY_EPOCH = 4


def draw_mlp_width(result: Result, figure: FigureBase, title: str) -> None:
    panels = sheet(figure, [["Test error", "Test loss"], ["Training error", "Training loss"]], 0.8)
    figure.suptitle(title, wrap=True)
    key: Key = {}
    for ax, name in zip(
        panels, ("test_error", "test_mse", "train_error", "train_mse"), strict=True
    ):
        key["weights reused from the width before"] = curve(
            ax, result, name, {"weights": 0}, color=PALETTE[0], marker="o", markersize=2.5
        )
        key["fresh weights"] = curve(
            ax, result, name, {"weights": 1}, color=PALETTE[1], linestyle=DASHED
        )
        ax.set_ylim(bottom=0)
    explain(figure, result, key)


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
    test, train, by_epoch, *by_width = sheet(figure, titles)
    figure.suptitle(title, wrap=True)
    draw_map(test, result, "test_error", shown)
    draw_map(train, result, "train_error", shown)

    key, sizes = Key(), result["n"].tolist()
    for ax, name in zip(by_width, ("test_error", "test_loss", "train_error"), strict=True):
        for i, colour in enumerate(colours(len(sizes))):
            look = {"color": colour, "marker": "o", "markersize": 2.5, "label": f"n = {sizes[i]:,}"}
            curve(ax, result, name, {"epoch": -1, "n": i}, **look)
        for (_, more), marked in hurts.get(name, {}).items():
            if marked.any():
                means = select(result, name, epoch=-1, n=sizes.index(more))[1]
                ax.plot(widths[marked], means[marked], markersize=7, **_HURTS)
                key["more data hurts, beyond Monte Carlo error"] = Line2D([], [], **_HURTS)
        ax.legend()

    picked = spread_over(len(widths), _CURVES_BY_EPOCH)
    for i, colour in zip(picked, colours(len(picked)), strict=True):
        look = {"color": colour, "marker": "o", "markersize": 2, "label": f"width {widths[i]}"}
        curve(by_epoch, result, "test_error", {"width": i, "n": shown}, **look)
    by_epoch.legend(ncols=2)
    by_epoch.set_ylim(top=1.2 * by_epoch.get_ylim()[1])
    explain(figure, result, key)


def draw_map(ax: Axes, result: Result, name: str, shown: int) -> None:
    """A metric's mean over width and epoch, at one sample size."""
    mean = np.ma.masked_invalid(result.summary[name].mean[..., shown].T)
    x, y = (cell_edges(result[axis]) for axis in ("width", "epoch"))
    # Untrained networks would otherwise take up most of the colours.
    top = max(np.quantile(mean.compressed(), 0.7), mean[-1].max()) if mean[-1].count() else None
    mesh = ax.pcolormesh(x, y, mean, vmax=top, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=result.layout.metrics[name].label, extend="max")
    label_x(ax, result.layout.axes["width"])
    ax.set(ylabel="epoch", yscale="log", xlim=x[[0, -1]], ylim=y[[0, -1]])
    log_ticks(ax.yaxis, y[0], y[-1])


def cell_edges(values: np.ndarray) -> np.ndarray:
    """Halfway between increasing values, on a log axis."""
    values = values.astype(float)
    return np.array([values[0] / 1.2, *np.sqrt(values[1:] * values[:-1]), values[-1] * 1.2])


def spread_over(count: int, most: int) -> list[int]:
    """A few positions, leaving out the first where there are more."""
    return sorted({int(i) for i in np.linspace(count - 1, 0, most + 1)[:-1].round()})
