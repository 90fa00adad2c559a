"""The one look that all figures share."""

from contextlib import AbstractContextManager
from string import ascii_lowercase
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

Style = Literal["paper", "slides"]

# Okabe and Ito's palette, which stays distinct under colour blindness. Black is kept for theory.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
GUIDE = "0.45"
DASHED = (0, (3, 1.5))
THEORY: dict[str, Any] = {"color": "black", "linestyle": (0, (1, 1.6))}
ASYMPTOTIC: dict[str, Any] = {**THEORY, "linestyle": (0, (5, 2.5))}
MARK: dict[str, Any] = {"color": GUIDE, "linewidth": 0.6, "linestyle": (0, (8, 2, 1, 2))}
DOUBTED: dict[str, Any] = {"linestyle": "none", "marker": "o", "markerfacecolor": "white"}
# The shade over errors that are no better than chance.
VACUOUS: dict[str, Any] = {"color": "0.92", "linewidth": 0, "zorder": 0}
PANEL_INCHES = {"paper": (3.4, 2.8), "slides": (5.6, 4.6)}
# The width and height, in panels, of the figure that an experiment's `draw` is given.
OWN_FIGURE_PANELS = np.array([2, 1.15])

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def styled(style: Style = "paper") -> AbstractContextManager[None]:
    size, width = {"paper": (8.5, 1.3), "slides": (15, 2.4)}[style]
    settings: dict[Any, Any] = {
        "font.size": size,
        "axes.titlesize": "medium",
        "axes.titlelocation": "left",
        "axes.titley": 1.0,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=PALETTE),
        "legend.frameon": False,
        "legend.columnspacing": 1.2,
        "legend.handletextpad": 0.5,
        "legend.fontsize": 0.9 * size,
        "legend.title_fontsize": 0.9 * size,
        "lines.linewidth": width,
        "lines.markersize": 3 * width,
        "savefig.dpi": 200,
        "pdf.fonttype": 42,  # journals refuse Type 3
        "text.parse_math": False,  # users' dollar signs stay text
    }
    return matplotlib.rc_context(settings)


def lettered(position: int, title: str) -> str:
    """A panel's title. A first word gets a capital, and a symbol such as p does not."""
    word = title[:2].isascii() and title[:2].isalpha()
    return f"({ascii_lowercase[position]}) {title[0].upper() + title[1:] if word else title}"


def colours(count: int) -> list[Any]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return list(matplotlib.colormaps["viridis"](np.linspace(0, 0.9, count)))


def log_scale(ax: Axes, low: float, high: float) -> None:
    ax.set_ylim(low, high)
    ax.set_yscale("log")
    log_ticks(ax.yaxis, low, high)


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """Ticks for a log axis in plain text, which draws far faster than mathtext."""
    decades = np.log10(high) - np.log10(low)
    if decades < 0.7:
        axis.set_major_locator(MaxNLocator(5))
    else:
        between = (1, 3) if isinstance(axis, XAxis) and decades > 1.3 else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=between if decades < 3 else (1,), numticks=8))
    axis.set_minor_locator(NullLocator())
    plain = low > 1e-4 and high < 1e5
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}" if plain else scientific(x)))


def scientific(value: float) -> str:
    if value == 0 or not np.isfinite(value):
        return f"{value:g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if mantissa == "1.0" else f"{mantissa.removesuffix('.0')}×{power}"
