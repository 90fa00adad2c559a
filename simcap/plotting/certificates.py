"""The figures of the experiments that set bounds beside true risks."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simcap.plotting.mean_curves import curve, explain, sheet
from simcap.plotting.style import DASHED, GUIDE, PALETTE, THEORY, VACUOUS
from simcap.results.result import Result

# An inequality looks the same in every figure. Those for one predictor are dashed.
_LOOKS: dict[str, dict[str, Any]] = {
    "McAllester": {"color": PALETTE[4]},
    "linear": {"color": PALETTE[2]},
    "Catoni": {"color": PALETTE[5]},
    "Seeger–Maurer": {"color": PALETTE[0]},
    "χ²": {"color": PALETTE[3]},
    "single draw": {"color": PALETTE[0], "linestyle": DASHED},
    "margin": {"color": PALETTE[2], "linestyle": DASHED},
    "Wasserstein": {"color": PALETTE[3], "linestyle": DASHED},
    "unsound": {"color": PALETTE[1], "marker": "x", "markersize": 5},
}
_CHANCE = 0.5


def draw_pac_bayes_bounds(result: Result, figure: FigureBase) -> None:
    sizes, ratios = result["n"], result["kl_per_point"]
    n, ratio = (int(np.argsort(values)[(len(values) - 1) // 2]) for values in (sizes, ratios))
    by_n, by_kl = f"KL/n = {ratios[ratio]:g}", f"n = {sizes[n]}"
    columns = [
        ("slack", by_n, {"kl_per_point": ratio}),
        ("slack", by_kl, {"n": n}),
        ("violated", by_n, {"kl_per_point": ratio}),
        ("violated", by_kl, {"n": n}),
    ]
    titles = [[f"{name}, {words}" for _, words, _ in columns] for name in result["problem"]]
    key: dict[str, Artist] = {}
    delta, applies = result.manifest.settings["delta"], result.layout.applies("slack")
    for position, ax in enumerate(sheet(figure, titles)):
        problem, column = divmod(position, len(columns))
        metric, _, at = columns[column]
        for i, name in enumerate(result["inequality"]):
            if applies[i, 0, 0, problem]:
                place = {"inequality": i, "problem": problem, **at}
                key[name] = curve(ax, result, metric, place, **_LOOKS[name])
        if metric == "slack":
            ax.axhline(0, color=GUIDE, linewidth=0.5, zorder=0)
        else:
            # Linear up to one violation, so that a rate of exactly 0 can be shown.
            least = min(1 / result.replicates, 0.001)
            ax.set_yscale("symlog", linthresh=least, linscale=0.4)
            ticks = [0, 0.001, 0.01, 0.1, 1]
            ax.set(ylim=(-least / 3, 1.4), yticks=ticks, yticklabels=[f"{t:g}" for t in ticks])
            ax.minorticks_off()
            allowed = ax.axhline(delta, **THEORY)
    explain(figure, result, key | {f"δ = {delta:g}": allowed})


def draw_certified_double_descent(result: Result, figure: FigureBase) -> None:
    titles = [["the minimum-norm fit", "the Gaussian posterior around it", "one draw from it"]]
    axes, vacuous = sheet(figure, titles, height=1.2), result.summary["bound"].mean >= _CHANCE
    for position, (ax, predictor) in enumerate(zip(axes, result["predictor"], strict=True)):
        own = np.flatnonzero(result["covers"] == predictor)
        for i in own.tolist():
            name = result["inequality"][i]
            curve(ax, result, "bound", {"inequality": i}, **_LOOKS[name])
        at = {"predictor": position}
        curve(ax, result, "true_risk", at, color=PALETTE[1], linewidth=2)
        curve(ax, result, "train_risk", at, color=GUIDE, linewidth=0.8)
        _shade_vacuous(ax)
        ax.set_ylabel("0–1 risk")
        everywhere = vacuous[own].all(axis=0)
        ax.fill_between(result["p"], -0.05, -0.025, where=everywhere, color="black", linewidth=0)

    key: dict[str, Artist] = {
        name: Line2D([], [], **_LOOKS[name]) for name in result["inequality"]
    } | {
        "true risk": Line2D([], [], color=PALETTE[1], linewidth=2),
        "training risk": Line2D([], [], color=GUIDE, linewidth=0.8),
        "vacuous: no better than chance": Patch(**VACUOUS),
        "all bounds vacuous, on average": Line2D([], [], color="black", linewidth=4),
    }
    explain(figure, result, key)


def draw_uniform_convergence(result: Result, figure: FigureBase) -> None:
    errors, limits = sheet(figure, [["the network's errors", "bounds on its true error"]])
    shown = {
        errors: {"swapped_error": PALETTE[1], "test_error": PALETTE[0], "train_error": GUIDE},
        limits: {
            "pac_bayes_bound": PALETTE[3],
            "two_sided_gap": PALETTE[4],
            "holdout_bound": PALETTE[2],
            "test_error": PALETTE[0],
        },
    }
    key: dict[str, Artist] = {}
    for ax, colours in shown.items():
        for metric, colour in colours.items():
            label = result.layout.metrics[metric].label
            key[label] = curve(ax, result, metric, {}, color=colour, marker="o")
        _shade_vacuous(ax)
        ax.set_ylabel("0–1 error")
    if (short := result.summary["margin_share"].q05 < 0.99).any():
        sizes = ", ".join(map(str, result["n"][short]))
        errors.set_xlabel(f"{errors.get_xlabel()}\n(stopped short of the margin at {sizes})")
    explain(figure, result, key | {"no better than chance": Patch(**VACUOUS)})


def _shade_vacuous(ax: Axes) -> None:
    ax.axhspan(_CHANCE, 1.03, **VACUOUS)
    ax.set_ylim(-0.05, 1.03)
