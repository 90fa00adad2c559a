"""The figures of the experiments that certify a Gaussian posterior."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simcap.plotting.legend import add_key, sample_sizes
from simcap.plotting.mean_curves import curve, explain, log_y, sheet
from simcap.plotting.style import GUIDE, PALETTE, THEORY, VACUOUS
from simcap.results.result import Result

_TEST: dict[str, Any] = {"color": "black", "marker": "D", "linestyle": "none"}
_PREDICTORS = {
    "gibbs": "the\nposterior",
    "single_draw": "one\ndraw",
    "holdout": "prior's mean,\nheld out",
}


def draw_certify(result: Result, figure: FigureBase) -> None:
    risks, divergence, claims = sheet(
        figure, [["minimising the bound", "what it spends", "the certificate"]], height=1.1
    )
    key: dict[str, Artist] = {}
    look = {"marker": "o" if len(result["epoch"]) <= 12 else "", "markersize": 2.5}
    for metric, colour in (("estimated_bound", PALETTE[1]), ("noisy_error", PALETTE[0])):
        label = result.layout.metrics[metric].label
        key[label] = curve(risks, result, metric, {}, color=colour, **look)
    risks.set(ylabel="0–1 error", ylim=(0, None))
    curve(divergence, result, "kl", {}, color=GUIDE, **look)
    divergence.set_ylim(bottom=0)
    for ax in (risks, divergence):
        ax.locator_params("x", integer=True, min_n_ticks=1)

    error, sampling, bound, test = (
        result.summary[name].mean
        for name in ("train_error", "sampling_correction", "bound", "test_error")
    )
    places = np.arange(len(bound))
    for label, top, colour in (
        ("complexity and confidence", bound, PALETTE[5]),
        ("Monte Carlo correction", error + sampling, PALETTE[4]),
        ("error on the bound's points", error, PALETTE[0]),
    ):
        key[label] = claims.bar(places, top, 0.6, color=colour)[0]
    digits = [f"{np.ceil(value * 1e4) / 1e4:.4f}" for value in bound]
    claims.bar_label(claims.containers[0], digits, padding=2)  # type: ignore[arg-type]
    (key["test error"],) = claims.plot(places, test, **_TEST)
    claims.set_xticks(places, [_PREDICTORS[name] for name in result["claim"]])
    claims.set(ylabel="0–1 error", ylim=(0, 1.12 * max(*bound, *test)))
    for ax in (risks, claims):
        key |= _shade_vacuous(ax, result)
    _explain(figure, result, key)


def draw_flat_minima(result: Result, figure: FigureBase) -> None:
    titles = [["error under noise", "the price of small noise", "the bound"]]
    errors, divergence, limits = sheet(figure, titles, height=1.1)
    key: dict[str, Artist] = {}
    for i, name in enumerate(result["minimum"]):
        for ax, metric in ((errors, "noisy_error"), (divergence, "kl"), (limits, "bound")):
            key[name] = curve(ax, result, metric, {"minimum": i}, color=PALETTE[i], marker="o")
    log_y(divergence)
    limits.axhline(result.summary["test_error"].mean[0], **THEORY)
    key["test error of flat and sharp, without noise"] = Line2D([], [], **THEORY)
    for ax in (errors, limits):
        ax.set_ylim(-0.02, 1.03)
        key |= _shade_vacuous(ax, result)
    _explain(figure, result, key)


def _shade_vacuous(ax: Axes, result: Result) -> dict[str, Artist]:
    chance, limits = result["chance"][0], ax.get_ylim()
    if chance >= limits[1]:
        return {}
    ax.axhspan(chance, limits[1], **VACUOUS)
    ax.set_ylim(limits)
    return {"no better than chance": Patch(**VACUOUS)}


def _explain(figure: FigureBase, result: Result, key: dict[str, Artist]) -> None:
    if result.replicates > 1:
        explain(figure, result, key)
    else:
        add_key(figure, key, sample_sizes([result]))
