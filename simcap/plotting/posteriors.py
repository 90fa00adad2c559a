"""The figures of the experiments on Gaussians and tempered posteriors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D

from simcap.plotting.mean_curves import curve, explain, label_x, log_y, select, sheet
from simcap.plotting.style import DASHED, GUIDE, PALETTE, THEORY, colours, log_ticks
from simcap.results.layout import Axis
from simcap.results.result import Result

_ESTIMATE: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 3}
_IDENTITIES = ("kl", "chi_squared", "squared_wasserstein", "renyi_integral", "powered_likelihood")


def draw_gaussian_identities(result: Result, figure: FigureBase) -> None:
    divergences, renyi, powered, errors, objective, distance = sheet(
        figure,
        [
            ["divergences", "Rényi's divergence", "the powered likelihood"],
            ["every estimate's error", "fitting by the α objective", "α = 0 finds the posterior"],
        ],
    )
    dimension, power = result.layout.axes["dimension"], result.layout.axes["alpha"]
    for metric, colour in zip(_IDENTITIES[:3], PALETTE, strict=False):
        summary, label = result.summary[metric], result.layout.metrics[metric].label
        _estimates(
            divergences, dimension, summary.mean, summary.stderr, summary.theory, colour, label
        )
    divergences.set_ylabel("divergence")
    log_y(divergences)
    shades, integral = colours(len(result["fit_alpha"])), result.summary["renyi_integral"]
    for i, alpha in enumerate(result["alpha"]):
        if alpha != 1:  # where the integral is 1 whatever the divergence
            mean, closed = (np.log(a[:, i]) / (alpha - 1) for a in (integral.mean, integral.theory))
            stderr = integral.stderr[:, i] / integral.mean[:, i] / abs(alpha - 1)
            _estimates(renyi, dimension, mean, stderr, closed, shades[i + 1], f"α = {alpha:g}")
    renyi.set_ylabel("divergence of order α")
    summary = result.summary["powered_likelihood"]
    _estimates(powered, power, summary.mean, summary.stderr, summary.theory, PALETTE[0], "")
    powered.set_ylabel("expected powered likelihood")

    for row, metric in enumerate(_IDENTITIES):
        summary = result.summary[metric]
        varies = np.isfinite(summary.theory) & (summary.stderr > 1e-12)
        z = (summary.mean - summary.theory)[varies] / summary.stderr[varies]
        errors.plot(row + np.linspace(-0.25, 0.25, len(z)), z, color=PALETTE[0], **_ESTIMATE)
    errors.axhline(0, **THEORY)
    errors.set_xticks(range(len(_IDENTITIES)), ["KL", "χ²", "W₂²", "Rényi", "powered"])
    reach = max(4, *np.abs(errors.get_ylim()))
    errors.set(ylabel="error, in standard errors", ylim=(-reach, reach))

    for i, (alpha, colour) in enumerate(zip(result["fit_alpha"], shades, strict=True)):
        curve(
            objective, result, "objective", {"fit_alpha": i}, color=colour, label=f"α = {alpha:g}"
        )
        curve(distance, result, "kl_to_posterior", {"fit_alpha": i}, color=colour)
    fitted = result.summary["objective"].mean[:, -1]
    if np.isfinite(fitted).all():  # the first steps would dwarf the rest
        objective.set_ylim(fitted.min() - np.ptp(fitted) - 1, fitted.max() + 1)
    log_y(distance)
    for ax in (divergences, renyi, objective):
        if ax.lines:
            ax.legend(ncols=1 + (ax is objective))
    key = {
        "Monte Carlo ± 2 standard errors": Line2D([], [], color=GUIDE, **_ESTIMATE),
        "closed form": Line2D([], [], **THEORY),
    }
    explain(figure, result, key)


def _estimates(
    ax: Axes,
    axis: Axis,
    mean: np.ndarray,
    stderr: np.ndarray,
    closed: np.ndarray,
    colour: Any,
    label: str,
) -> None:
    x, order = np.asarray(axis.values), np.argsort(axis.values)
    ax.errorbar(x, mean, 2 * stderr, color=colour, **_ESTIMATE)
    ax.plot([], [], color=colour, label=label, **_ESTIMATE)
    ax.plot(x[order], closed[order], **THEORY)
    label_x(ax, axis)


def draw_gibbs_posterior(result: Result, figure: FigureBase) -> None:
    trade, priors, objective, linear_trade, narrowing, tempered = sheet(
        figure,
        [
            ["finite class: the trade-off over λ", "priors compared", "λ = n minimises n·r + KL"],
            ["linear: the trade-off over λ", "toward a point mass", "Gibbs is tempered by λ/n"],
        ],
    )
    key = {}
    for i, (name, colour) in enumerate(zip(result["prior"], PALETTE, strict=False)):
        at = {"prior": i}
        _against(trade, result, "kl", "train_risk", at, color=colour, marker="o")
        key[f"prior: {name}"] = curve(priors, result, "bound", at, color=colour)
        curve(priors, result, "true_risk", at, color=colour, linestyle=DASHED)
        curve(objective, result, "excess_objective", at, color=colour)
    priors.set_ylabel("0–1 risk")
    lines = [Line2D([], [], color=GUIDE, linestyle=dashes) for dashes in ("-", DASHED)]
    priors.legend(lines, ["bound", "true risk"], loc="upper right", handlelength=1.5)
    key["linear model"] = curve(objective, result, "linear_excess_objective", {}, color=PALETTE[3])
    objective.set_ylim(-0.5, 12)

    look = {"color": PALETTE[3], "marker": "o"}
    _against(linear_trade, result, "linear_kl", "linear_train_loss", {}, **look)
    _against(narrowing, result, "linear_variance", "linear_kl", {}, label="KL", **look)
    _against(
        narrowing, result, "linear_variance", "linear_wasserstein", {}, color=PALETTE[4], label="W₂"
    )
    narrowing.set(xscale="log", ylabel="distance to the prior")
    log_ticks(narrowing.xaxis, *narrowing.get_xlim())
    narrowing.legend()
    for i, name in enumerate(result["reference"]):
        at = {"reference": i}
        curve(tempered, result, "distance", at, color=PALETTE[4 - i], label=f"to {name} posterior")
    log_y(tempered)
    tempered.legend(loc="center left")
    explain(figure, result, key)


def _against(ax: Axes, result: Result, x: str, y: str, at: dict[str, int], **look: Any) -> None:
    """One metric's mean against another's."""
    (_, across, _), (_, up, stderr) = select(result, x, **at), select(result, y, **at)
    ax.plot(across, up, markersize=2.5, **look)
    ax.fill_between(across, up - stderr, up + stderr, color=look["color"], alpha=0.25, linewidth=0)
    ax.set(xlabel=result.layout.metrics[x].label, ylabel=result.layout.metrics[y].label)


def draw_safe_bayes(result: Result, figure: FigureBase) -> None:
    parts = ("Bayes", "SafeBayes", "the η chosen", "the model chosen")
    axes = sheet(
        figure, [[f"{model} model: {part}" for part in parts] for model in result["model"]]
    )
    best, ceiling = result.manifest.settings["noise_var"], np.nanmax(result.summary["risk"].mean)
    key: dict[str, Any] = {}
    for model in range(len(result["model"])):
        *risks, eta, size = axes[len(parts) * model : len(parts) * (model + 1)]
        for method, ax in enumerate(risks):
            for i, name in enumerate(result["predictor"]):
                at = {"model": model, "method": method, "predictor": i}
                dashes = DASHED if name == "median" else "-"
                key[name] = curve(ax, result, "risk", at, color=PALETTE[i], linestyle=dashes)
            key["best possible"] = ax.axhline(best, **THEORY)
            ax.set_ylim(0.8 * best, 1.12 * ceiling)
            at, dashes = {"model": model, "method": method}, ("-", DASHED)[method]
            curve(
                size, result, "model_size", at, color=GUIDE, linestyle=dashes, label=parts[method]
            )
        curve(eta, result, "eta", {"model": model}, color=GUIDE, linestyle=DASHED)
        eta.set_ylim(0, 1.05)
        size.set_ylim(0, result.manifest.settings["max_features"])
        size.legend()
    explain(figure, result, key)
