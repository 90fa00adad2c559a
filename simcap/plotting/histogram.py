"""A metric with no axes: the distribution of its replicates."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from simcap.plotting.legend import Key
from simcap.plotting.scales import log_ticks
from simcap.plotting.style import DASHED, PALETTE, THEORIES
from simcap.results.layout import Scale
from simcap.results.result import Result

_BINS = 30


def draw_histogram(ax: Axes, result: Result, name: str, scale: Scale) -> Key:
    values, s = result[name].astype(float), result.summary[name]
    weights = np.ones(len(values)) if result.weights is None else result.weights * len(values)
    kept = np.isfinite(values) & np.isfinite(weights)
    left_out = "" if kept.all() else f" ({np.count_nonzero(~kept)} not finite)"
    ax.set(xlabel=result.layout.metrics[name].label, ylabel=f"replicates{left_out}")
    if not kept.any():
        return {}
    low, high = values[kept].min(), values[kept].max()
    if high - low <= 1e-9 * abs(high):  # constant, up to rounding
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    log = scale == "log" and low > 0
    if log:
        ax.set_xscale("log")
        log_ticks(ax.xaxis, low, high)
    edges = (np.geomspace if log else np.linspace)(low, high, _BINS + 1)
    ax.hist(values[kept], edges.tolist(), weights=weights[kept], color=PALETTE[0], alpha=0.25)

    key: Key = {}
    doubted = ("mean, unreliable", {"color": PALETTE[1]})
    lines: list[tuple[np.ndarray, tuple[str, dict[str, Any]]]] = [
        (s.mean, ("mean", {"color": PALETTE[0]}) if s.mean_reliable else doubted),
        (s.median, ("median", {"color": PALETTE[0], "linestyle": DASHED})),
        (s.theory, THEORIES[result.layout.theory_kind(name)]),
    ]
    for value, (label, look) in lines:
        if np.isfinite(value):
            key[label] = ax.axvline(float(value), **look)
    if np.isfinite(s.stderr):
        band = (max(float(s.mean - s.stderr), low), float(s.mean + s.stderr))
        key["± 1 standard error"] = ax.axvspan(*band, color=PALETTE[0], alpha=0.35, linewidth=0)
    return key
