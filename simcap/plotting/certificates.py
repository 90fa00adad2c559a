"""The figures of the experiments that set bounds beside true risks."""

from typing import Any

import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D

from simcap.plotting.legend import Key
from simcap.plotting.sheet import Sheet
from simcap.plotting.style import BOUND, DASHED, GUIDE, PALETTE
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
_RISKS = (-0.05, 1.03)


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
    key: Key = {}
    delta, applies = result.manifest.settings["delta"], result.layout.applies("slack")
    sheet = Sheet.titled(result, figure, *titles)
    for position, ax in enumerate(sheet.panels):
        problem, column = divmod(position, len(columns))
        metric, _, at = columns[column]
        for i, name in enumerate(result["inequality"]):
            if applies[i, 0, 0, problem]:
                place = {"inequality": i, "problem": problem, **at}
                key[name] = sheet.mean(ax, metric, place, **_LOOKS[name])
        if metric == "slack":
            ax.axhline(0, color=GUIDE, linewidth=0.5, zorder=0)
        else:
            # Linear up to one violation, so that a rate of exactly 0 can be shown.
            least = min(1 / result.replicates, 0.001)
            ax.set_yscale("symlog", linthresh=least, linscale=0.4)
            ticks = [0, 0.001, 0.01, 0.1, 1]
            ax.set(ylim=(-least / 3, 1.4), yticks=ticks, yticklabels=[f"{t:g}" for t in ticks])
            ax.minorticks_off()
            allowed = ax.axhline(delta, **BOUND)
    sheet.finish(key | {f"δ = {delta:g}": allowed})


def draw_certified_double_descent(result: Result, figure: FigureBase) -> None:
    titles = ["the minimum-norm fit", "the Gaussian posterior around it", "one draw from it"]
    sheet = Sheet.titled(result, figure, titles, height=1.25)
    key: Key = {name: Line2D([], [], **_LOOKS[name]) for name in result["inequality"]}
    vacuous = result.summary["bound"].mean >= _CHANCE
    for position, (ax, predictor) in enumerate(zip(sheet.panels, result["predictor"], strict=True)):
        own = np.flatnonzero(result["covers"] == predictor)
        for i in own.tolist():
            name = result["inequality"][i]
            sheet.mean(ax, "bound", {"inequality": i}, **_LOOKS[name])
        at = {"predictor": position}
        key["true risk"] = sheet.mean(ax, "true_risk", at, color=PALETTE[1], linewidth=2)
        key["training risk"] = sheet.mean(ax, "train_risk", at, color=GUIDE, linewidth=0.8)
        ax.set(ylabel="0–1 risk", ylim=_RISKS)
        sheet.shade_vacuous(ax, _CHANCE)
        everywhere = vacuous[own].all(axis=0)
        ax.fill_between(result["p"], -0.05, -0.025, where=everywhere, color="black", linewidth=0)
    sheet.key["all bounds vacuous, on average"] = Line2D([], [], color="black", linewidth=4)
    sheet.finish(key)


def draw_uniform_convergence(result: Result, figure: FigureBase) -> None:
    sheet = Sheet.titled(result, figure, ["the network's errors", "bounds on its true error"])
    errors, limits = sheet.panels
    shown = {
        errors: {"swapped_error": PALETTE[1], "test_error": PALETTE[0], "train_error": GUIDE},
        limits: {
            "pac_bayes_bound": PALETTE[3],
            "two_sided_gap": PALETTE[4],
            "holdout_bound": PALETTE[2],
            "test_error": PALETTE[0],
        },
    }
    key: Key = {}
    for ax, colours in shown.items():
        for metric, colour in colours.items():
            label = result.layout.metrics[metric].label
            key[label] = sheet.mean(ax, metric, {}, color=colour, marker="o")
        ax.set(ylabel="0–1 error", ylim=_RISKS)
        sheet.shade_vacuous(ax, _CHANCE)
    if (short := result.summary["margin_share"].q05 < 0.99).any():
        sizes = ", ".join(map(str, result["n"][short]))
        errors.set_xlabel(f"{errors.get_xlabel()}\n(stopped short of the margin at {sizes})")
    sheet.finish(key)
