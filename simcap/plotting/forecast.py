"""A learning curve's continuation, drawn so that it cannot be taken for a measurement."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simcap.extrapolation import Band, CannotExtrapolate, forecast_band, read_curve
from simcap.plotting.legend import Key
from simcap.plotting.style import GUIDE
from simcap.results.result import Result

_REACH = 16
_HATCHED: dict = {"facecolor": "none", "hatch": "////", "linewidth": 0, "alpha": 0.6}


def forecast_of(result: Result) -> Band | None:
    """The best setting's band from the largest size on, or None if there is no honest one."""
    try:
        curve = read_curve(result)
        return forecast_band(curve, curve.n[-1] * np.geomspace(1, _REACH, 17))
    except CannotExtrapolate:
        return None


def draw_forecast(ax: Axes, band: Band, colour: Any) -> Key:
    ax.fill_between(band.n, band.low, band.high, edgecolor=colour, **_HATCHED)
    ax.plot(band.n, band.median, color=colour, linestyle=":")
    return {
        "forecast, not measured": Line2D([], [], color=GUIDE, linestyle=":"),
        "its 90% interval": Patch(edgecolor=GUIDE, **_HATCHED),
    }
