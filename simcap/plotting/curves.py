"""Curves over one axis: the mean, its uncertainty, the median and the theory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from simcap.plotting.legend import Key
from simcap.plotting.style import (
    ASYMPTOTIC,
    DASHED,
    DOUBTED,
    GUIDE,
    MARK,
    THEORY,
    colours,
    log_ticks,
    scientific,
)
from simcap.results.layout import Axis, Scale
from simcap.results.statistics import Summary

_MEDIAN: dict[str, Any] = {"linestyle": DASHED, "linewidth": 0.9}
_OFF_SCALE: dict[str, Any] = {**DOUBTED, "marker": "^"}
_NEAR_ZERO: dict[str, Any] = {"linestyle": "none", "marker": "v"}
_THEORY_NAMES = {"exact": "exact theory", "asymptotic": "asymptotic theory", "bound": "bound"}


@dataclass(frozen=True)
class Curve:
    label: str
    axis: Axis
    summary: Summary
    theory_kind: str = "exact"


def draw_curves(
    ax: Axes, curves: Sequence[Curve], scale: Scale, *, spread: bool, peers: Sequence[Curve] = ()
) -> Key:
    """Draw the curves, with the y axis and colours that the ``peers`` would get beside them.

    ``spread`` adds each curve's median and 5–95% band.
    """
    names = [str(v) for curve in curves if _is_text(curve.axis) for v in curve.axis.values]
    categories = list(dict.fromkeys(names))
    limits = _limits([*curves, *peers], scale, spread)
    ax.set_yscale(scale if limits else "linear")
    if limits:
        ax.set_ylim(limits)
        if scale == "log":
            log_ticks(ax.yaxis, *limits)

    key: Key = {}
    lines = []
    labels = list(dict.fromkeys(curve.label for curve in (*peers, *curves)))
    for curve in curves:
        colour = colours(len(labels))[labels.index(curve.label)]
        x = np.asarray(curve.axis.values)
        if _is_text(curve.axis):
            x = np.array([categories.index(str(name)) for name in x])
        order = np.argsort(x)
        summary = Summary(*(values[order] for values in curve.summary))
        lines.append(_draw_curve(ax, x[order], summary, colour, curve.theory_kind, spread, key))
    key |= label_x_axis(ax, [curve.axis for curve in curves], categories)
    if len(labels) > 1:
        # A long legend would cover the curves.
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(curves) > 6 else {}
        ax.legend(lines, [curve.label for curve in curves], ncols=1 + len(curves) // 13, **place)
    return key


def label_x_axis(ax: Axes, axes: Sequence[Axis], categories: Sequence[str] = ()) -> Key:
    ax.set_xlabel(axes[0].label)
    if categories:
        ax.set_xticks(range(len(categories)), categories, parse_math=False)
        return {}
    x = np.concatenate([axis.values for axis in axes])
    if axes[0].scale == "log" and x.max() > 0:
        ax.set_xscale("log")
        log_ticks(ax.xaxis, x[x > 0].min(), x.max())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=x.dtype.kind in "iu", steps=[1, 2, 5]))
    marks = {mark for axis in axes for mark in axis.marks.items() if x.min() <= mark[1] <= x.max()}
    for _, position in marks:
        ax.axvline(position, zorder=0.5, **MARK)
    texts = {text for text, _ in marks}
    if len(texts) == 1:
        return {texts.pop(): Line2D([], [], **MARK)}
    for text, position in marks:
        ax.annotate(
            text,
            (position, 0),
            xycoords=ax.get_xaxis_transform(),
            xytext=(2, 4),
            textcoords="offset points",
            rotation=90,
            color=GUIDE,
            fontsize="small",
        )
    return {}


def _draw_curve(
    ax: Axes, x: np.ndarray, s: Summary, colour: Any, theory_kind: str, spread: bool, key: Key
) -> Line2D:
    bottom, top = ax.get_ylim()
    faint = _unresolved(s) & (ax.get_yscale() == "log")
    if faint.any():
        ax.plot(x[faint], (s.mean + 2 * s.stderr)[faint], color=colour, **_NEAR_ZERO)
        key["near 0; drawn at 2 standard errors"] = Line2D([], [], color=GUIDE, **_NEAR_ZERO)
        s = s._replace(mean=np.where(faint, np.nan, s.mean))
    (line,) = ax.plot(x, s.mean, color=colour, marker="o" if len(x) <= 25 else "", markersize=2.5)
    key["mean"] = Line2D([], [], color=GUIDE)
    if np.isfinite(s.stderr).any():
        low, high = np.maximum(s.mean - s.stderr, bottom), s.mean + s.stderr
        ax.fill_between(x, low, np.maximum(high, low), color=colour, alpha=0.35, linewidth=0)
        key["± 1 standard error"] = Patch(color=GUIDE, alpha=0.45, linewidth=0)
    if spread and (s.q05 < s.q95).any():
        ax.plot(x, s.median, color=colour, **_MEDIAN)
        ax.fill_between(x, s.q05, s.q95, color=colour, alpha=0.12, linewidth=0)
        key["median"] = Line2D([], [], color=GUIDE, **_MEDIAN)
        key["5–95% of replicates"] = Patch(color=GUIDE, alpha=0.18, linewidth=0)
    if np.isfinite(s.theory).any():
        # A line through isolated values would not show.
        sparse = not np.isfinite(s.theory[1:] + s.theory[:-1]).any()
        look, marker = (ASYMPTOTIC, "+") if theory_kind == "asymptotic" else (THEORY, "x")
        if sparse:
            look = {**look, "linestyle": "none", "marker": marker}
        ax.plot(x, s.theory, zorder=3, **look)
        key[_THEORY_NAMES[theory_kind] + ", where known" * sparse] = Line2D([], [], **look)
    doubted = ~s.mean_reliable & (bottom <= s.mean) & (s.mean <= top)
    if doubted.any():
        ax.plot(x[doubted], s.mean[doubted], color=colour, zorder=4, clip_on=False, **DOUBTED)
        key["mean unreliable"] = Line2D([], [], color=GUIDE, **DOUBTED)
    beyond = s.mean > top
    if beyond.any():
        edge = np.full(beyond.sum(), top)
        ax.plot(x[beyond], edge, color=colour, clip_on=False, zorder=4, **_OFF_SCALE)
        key["unreliable, off the scale"] = Line2D([], [], color=GUIDE, **_OFF_SCALE)
        if spread:
            peak = np.nanargmax(s.mean)
            ax.annotate(
                scientific(s.mean[peak]),
                (x[peak], top),
                xytext=(7, -7),
                textcoords="offset points",
                color=colour,
                fontsize="small",
            )
    return line


def _limits(curves: Sequence[Curve], scale: Scale, spread: bool) -> tuple[float, float] | None:
    """The range of what can be trusted, so that one wild mean does not flatten the rest."""

    def drawable(*arrays: np.ndarray) -> np.ndarray:
        values = np.concatenate(arrays)
        return values[np.isfinite(values) & ((values > 0) | (scale == "linear"))]

    def shown(s: Summary) -> np.ndarray:
        return np.where(_unresolved(s) & (scale == "log"), s.mean + 2 * s.stderr, s.mean)

    def without_zeros(s: Summary) -> Summary:
        """Where theory says zero, what was measured is rounding error."""
        return Summary(*(values[(s.theory != 0) | (scale == "linear")] for values in s))

    def steady(s: Summary) -> np.ndarray:
        bands = (s.q05, s.q95) if spread else ()
        with np.errstate(invalid="ignore"):
            trusted = (shown(s), s.mean + s.stderr, s.theory, *bands)
        return drawable(s.median, *(values[s.mean_reliable] for values in trusted))

    summaries = [without_zeros(curve.summary) for curve in curves]
    each = list(map(steady, summaries))
    means = drawable(*map(shown, summaries))
    values = drawable(*each) if any(map(len, each)) else means
    if not len(values):
        return None
    low, high = min(values.min(), means.min(initial=np.inf)), values.max()
    highest = means.max(initial=high)
    if scale == "linear":
        high = highest if highest - low < 3 * (high - low) else high
        margin = 0.06 * (high - low or abs(high) or 1)
        return low - margin, high + margin
    high = highest if highest < 10 * high else 2 * high
    if len(each[0]):  # a companion that falls to rounding error should not take the first along
        low = max(low, each[0].min() * 1e-4)
    margin = max(10 ** (0.05 * (np.log10(high) - np.log10(low))), 1.02)
    return low / margin, high * margin


def _unresolved(s: Summary) -> np.ndarray:
    """Where a statistic across replicates, which has no median, cannot be told from zero.

    A heavy tail can bring a mean down to its own error, but only cancelling terms take it lower.
    """
    cancels = np.isnan(s.median) & (s.mean < 0.7 * s.stderr)
    return cancels.any() & np.isnan(s.median) & (s.mean < 2 * s.stderr)


def _is_text(axis: Axis) -> bool:
    return np.asarray(axis.values).dtype.kind == "U"
