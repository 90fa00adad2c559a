"""Curves over one axis: the mean, its uncertainty, the median and the theory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simcap.extrapolation import Band
from simcap.plotting.forecast import draw_forecast
from simcap.plotting.legend import Key
from simcap.plotting.limits import trusted_range, unresolved
from simcap.plotting.look import Look, checked_limits
from simcap.plotting.scales import label_x_axis, log_ticks, scientific
from simcap.plotting.style import DASHED, DOUBTED, GUIDE, THEORIES, colours, thickness, wrapped
from simcap.results.layout import Axis, Scale
from simcap.results.statistics import Summary

_MEDIAN: dict[str, Any] = {"linestyle": DASHED, "linewidth": 0.9}
_OFF_SCALE: dict[str, Any] = {**DOUBTED, "marker": "^"}
_BELOW_SCALE: dict[str, Any] = {**DOUBTED, "marker": "v"}
_NEAR_ZERO: dict[str, Any] = {"linestyle": "none", "marker": "v"}
_RING: dict[str, Any] = {**DOUBTED, "marker": "s", "markerfacecolor": "none", "markersize": 7}
_LONE_THEORY = {"exact": "x", "asymptotic": "+", "forecast": "+", "bound": "_"}


@dataclass(frozen=True)
class Curve:
    """``ringed`` names a mask of points that are to stand out. None is the next free colour."""

    label: str
    axis: Axis
    summary: Summary
    theory_kind: str = "exact"
    ringed: tuple[str, np.ndarray] | None = None
    colour: Any = None
    forecast: Band | None = None


def draw_curves(
    ax: Axes,
    curves: Sequence[Curve],
    scale: Scale,
    *,
    spread: bool,
    peers: Sequence[Curve] = (),
    look: Look | None = None,
) -> Key:
    """Draw the curves, with the y axis and colours that the ``peers`` would get beside them.

    ``spread`` adds each curve's median and 5–95% band. Lines already there stay in view.
    """
    look, others = look or Look(), list(ax.lines)
    spread = spread and (look.median or look.bands)
    names = [str(v) for curve in curves if _is_text(curve.axis) for v in curve.axis.values]
    categories = list(dict.fromkeys(names))
    forecasts = [curve.forecast for curve in curves if curve.forecast]
    _scale_y(ax, [curve.summary for curve in (*curves, *peers)], forecasts, scale, spread, look)

    key: Key = {}
    lines = []
    labels = list(dict.fromkeys(curve.label for curve in (*peers, *curves)))
    taken = [line.get_color() for line in others] + [curve.colour for curve in curves]
    palette = [*look.colours, *_free_colours(len(labels), [*taken, *look.colours])]
    chosen = [curve.label for curve in curves if curve.colour is not None]
    unchosen = [label for label in labels if label not in chosen]
    for curve in curves:
        rank, x, width = labels.index(curve.label), np.asarray(curve.axis.values), 0.0
        if _is_text(curve.axis):
            x = np.array([categories.index(str(name)) for name in x])
        if _is_unordered(curve.axis):  # the curves stand side by side within each category
            width = 0.7 / len(labels)
            x = x + width * (rank - (len(labels) - 1) / 2)
        colour = palette[unchosen.index(curve.label)] if curve.colour is None else curve.colour
        ordered = replace(curve, summary=curve.summary.at(np.argsort(x)), colour=colour)
        lines.append(_draw_curve(ax, np.sort(x), width, ordered, spread, look, key))
        if curve.ringed and curve.ringed[1].any():
            text, mask = curve.ringed
            ax.plot(x[mask], curve.summary.mean[mask], color=colour, **_RING)
            key[text] = Line2D([], [], color=GUIDE, **_RING)
        if curve.forecast:
            key |= draw_forecast(ax, curve.forecast, colour)
    # On a linear axis a forecast would leave the measured sizes no room.
    reaches = [Axis(band.n, curves[0].axis.label, "log") for band in forecasts]
    key |= label_x_axis(ax, [*reaches, *(curve.axis for curve in curves)], categories)
    for line, curve in zip(lines, curves, strict=True):
        line.set_label(wrapped(curve.label))
    lines = [line for line in others if not str(line.get_label()).startswith("_")] + lines
    if look.legend and (len(labels) > 1 or len(lines) > len(curves) or look.label):
        texts = [str(line.get_label()) for line in lines]
        long = len(texts) > 6 or any("\n" in text for text in texts)  # it would cover the curves
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if long else {}
        ax.legend(lines, texts, ncols=1 + len(curves) // 13, **place)
    return key


def _scale_y(
    ax: Axes, curves: list[Summary], forecasts: list[Band], scale: Scale, spread: bool, look: Look
) -> None:
    limits: Any = trusted_range(curves, scale, spread and look.bands)
    ax.set_yscale(scale if limits else "linear")
    if not limits:
        return
    for band in forecasts:
        ends = np.append(band.low, band.high)
        ends = ends[ends > 0] if scale == "log" else ends
        limits = ends.min(initial=limits[0]), ends.max(initial=limits[1])
    if ax.lines:
        ax.relim()
        low, high = ax.dataLim.intervaly
        low = ax.dataLim.minposy if scale == "log" else low
        limits = min(limits[0], low), max(limits[1], high)
    ax.set_ylim(limits)
    # Before the curves, whose marks sit at the edges.
    limits = ax.set_ylim(checked_limits("y", look.ylim or limits, scale))
    if scale == "log":
        log_ticks(ax.yaxis, *sorted(limits))


def _free_colours(count: int, taken: list[Any]) -> list[Any]:
    used = {to_hex(colour) for colour in taken if colour is not None}
    return [colour for colour in colours(count + len(used)) if to_hex(colour) not in used]


def _draw_curve(
    ax: Axes, x: np.ndarray, width: float, curve: Curve, spread: bool, look: Look, key: Key
) -> Line2D:
    """With a ``width``, each position gets a level that wide, and is not joined to the next."""
    s, colour, (bottom, top) = curve.summary, curve.colour, ax.get_ylim()
    faint = unresolved(s) & (ax.get_yscale() == "log")
    if faint.any():
        ax.plot(x[faint], (s.mean + 2 * s.stderr)[faint], color=colour, **_NEAR_ZERO)
        key["near 0; drawn at 2 standard errors"] = Line2D([], [], color=GUIDE, **_NEAR_ZERO)
        s = s._replace(mean=np.where(faint, np.nan, s.mean))
    places, levels = _levels(x, s, width) if width else (x, s)
    line = _draw_lines(ax, places, replace(curve, summary=levels), spread, look, key)
    doubted = ~s.mean_reliable & (bottom <= s.mean) & (s.mean <= top)
    mark_doubted(ax, x[doubted], s.mean[doubted], key, color=colour, zorder=4, clip_on=False)
    if width and (below := s.mean < bottom).any():  # no line leads the eye there
        ax.plot(x[below], np.full(below.sum(), bottom), color=colour, clip_on=False, **_BELOW_SCALE)
        key["0, or below the scale"] = Line2D([], [], color=GUIDE, **_BELOW_SCALE)
    beyond = s.mean > top
    if beyond.any() and not look.ylim:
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


def draw_mean(
    ax: Axes, x: np.ndarray, s: Summary, key: Key, floor: float = -np.inf, **look: Any
) -> Line2D:
    """The mean in a band of one standard error, which stops at the ``floor``."""
    (line,) = ax.plot(x, s.mean, **look)
    if np.isfinite(s.stderr).any():
        low, high = (np.maximum(s.mean + sign * s.stderr, floor) for sign in (-1, 1))
        ax.fill_between(x, low, high, color=line.get_color(), alpha=0.3, linewidth=0)
        key["± 1 standard error"] = Patch(color=GUIDE, alpha=0.4, linewidth=0)
    return line


def mark_doubted(ax: Axes, x: np.ndarray, means: np.ndarray, key: Key, **look: Any) -> None:
    """A hollow marker on each of these unreliable means."""
    if len(x):
        ax.plot(x, means, **DOUBTED, **look)
        key["mean unreliable"] = Line2D([], [], color=GUIDE, **DOUBTED)


def _levels(x: np.ndarray, s: Summary, width: float) -> tuple[np.ndarray, Summary]:
    ends = np.add.outer(x, [-0.45 * width, 0.45 * width, np.nan])
    return ends.ravel(), s.at(np.arange(len(x)).repeat(3))


def _draw_lines(
    ax: Axes, x: np.ndarray, curve: Curve, spread: bool, look: Look, key: Key
) -> Line2D:
    s, colour = curve.summary, curve.colour
    has_dots = len(x) <= 25 and np.isfinite(x).all()
    marker = {"marker": "o" if has_dots else "", "ms": 2.5 * thickness()}
    key["mean"] = Line2D([], [], color=GUIDE)
    banded = s if look.bands else s._replace(stderr=np.full(len(x), np.nan))
    line = draw_mean(ax, x, banded, key, ax.get_ylim()[0], color=colour, **marker)
    spread = spread and bool((s.q05 < s.q95).any())
    if spread and look.median:
        ax.plot(x, s.median, color=colour, **_MEDIAN)
        key["median"] = Line2D([], [], color=GUIDE, **_MEDIAN)
    if spread and look.bands:
        ax.fill_between(x, s.q05, s.q95, color=colour, alpha=0.12, linewidth=0)
        key["5–95% of replicates"] = Patch(color=GUIDE, alpha=0.18, linewidth=0)
    if np.isfinite(s.theory).any():
        name, stroke = THEORIES[curve.theory_kind]
        if not np.isfinite(s.theory[1:] + s.theory[:-1]).any():  # a line would not show
            name += ", where known"
            stroke = {**stroke, "linestyle": "none", "marker": _LONE_THEORY[curve.theory_kind]}
        ax.plot(x, s.theory, zorder=3, **stroke)
        key[name] = Line2D([], [], **stroke)
    return line


def _is_text(axis: Axis) -> bool:
    return np.asarray(axis.values).dtype.kind == "U"


def _is_unordered(axis: Axis) -> bool:
    """Names with numbers behind them, such as leaves × trees, lie along a path."""
    return _is_text(axis) and all(
        np.asarray(c).dtype.kind == "U" for c in axis.coordinates.values()
    )
