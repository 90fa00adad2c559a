"""The figures of the experiments on Gaussians and tempered posteriors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D

from simcap.plotting.scales import log_scale_around, log_ticks
from simcap.plotting.sheet import Sheet
from simcap.plotting.style import DASHED, GUIDE, PALETTE, THEORY, colours
from simcap.results.result import Result
from simcap.results.statistics import Summary

_ESTIMATE: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 3}
_IDENTITIES = ("kl", "chi_squared", "squared_wasserstein", "renyi_integral", "powered_likelihood")


def draw_gaussian_identities(result: Result, figure: FigureBase) -> None:
    sheet = Sheet.titled(
        result,
        figure,
        ["divergences", "Rényi's divergence", "the powered likelihood"],
        ["every estimate's error", "fitting by the α objective", "α = 0 finds the posterior"],
    )
    divergences, renyi, powered, errors, objective, distance = sheet.panels
    for metric, colour in zip(_IDENTITIES[:3], PALETTE, strict=False):
        label = result.layout.metrics[metric].label
        _estimates(sheet, divergences, "dimension", result.summary[metric], colour, label)
    divergences.set_ylabel("divergence")
    log_scale_around(divergences, *(result.summary[metric].mean for metric in _IDENTITIES[:3]))
    shades, integral = colours(len(result["fit_alpha"])), result.summary["renyi_integral"]
    for i, alpha in enumerate(result["alpha"]):
        if alpha != 1:  # where the integral is 1 whatever the divergence
            s = integral.at(np.s_[:, i])
            mean, closed = np.log([s.mean, s.theory]) / (alpha - 1)
            s = s._replace(mean=mean, stderr=s.stderr / s.mean / abs(alpha - 1), theory=closed)
            _estimates(sheet, renyi, "dimension", s, shades[i + 1], f"α = {alpha:g}")
    renyi.set_ylabel("divergence of order α")
    _estimates(sheet, powered, "alpha", result.summary["powered_likelihood"], PALETTE[0], "")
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
        sheet.mean(objective, "objective", {"fit_alpha": i}, color=colour, label=f"α = {alpha:g}")
        sheet.mean(distance, "kl_to_posterior", {"fit_alpha": i}, color=colour)
    fitted = result.summary["objective"].mean[:, -1]
    if np.isfinite(fitted).all():  # the first steps would dwarf the rest
        objective.set_ylim(fitted.min() - np.ptp(fitted) - 1, fitted.max() + 1)
    log_scale_around(distance, result.summary["kl_to_posterior"].mean)
    objective.legend(ncols=2)
    key = {
        "Monte Carlo ± 2 standard errors": Line2D([], [], color=GUIDE, **_ESTIMATE),
        "closed form": Line2D([], [], **THEORY),
    }
    sheet.finish(key)


def _estimates(sheet: Sheet, ax: Axes, along: str, s: Summary, colour: Any, label: str) -> None:
    x = sheet.result[along]
    ax.errorbar(x, s.mean, 2 * s.stderr, color=colour, **_ESTIMATE)
    ax.plot([], [], color=colour, label=label, **_ESTIMATE)
    ax.plot(np.sort(x), s.theory[np.argsort(x)], **THEORY)
    sheet.label_x(ax, along)


def draw_gibbs_posterior(result: Result, figure: FigureBase) -> None:
    sheet = Sheet.titled(
        result,
        figure,
        ["finite class: the trade-off over λ", "priors compared", "λ = n minimises n·r + KL"],
        ["linear: the trade-off over λ", "toward a point mass", "Gibbs is tempered by λ/n"],
    )
    trade, priors, objective, linear_trade, narrowing, tempered = sheet.panels
    key = {}
    for i, (name, colour) in enumerate(zip(result["prior"], PALETTE, strict=False)):
        at = {"prior": i}
        _against(sheet, trade, "kl", "train_risk", at, color=colour, marker="o")
        key[f"prior: {name}"] = sheet.mean(priors, "bound", at, color=colour)
        sheet.mean(priors, "true_risk", at, color=colour, linestyle=DASHED)
        sheet.mean(objective, "excess_objective", at, color=colour)
    priors.set_ylabel("0–1 risk")
    lines = [Line2D([], [], color=GUIDE, linestyle=dashes) for dashes in ("-", DASHED)]
    priors.legend(lines, ["bound", "true risk"], loc="upper right", handlelength=1.5)
    key["linear model"] = sheet.mean(objective, "linear_excess_objective", {}, color=PALETTE[3])
    objective.set_ylim(-0.5, 12)

    look = {"color": PALETTE[3], "marker": "o"}
    _against(sheet, linear_trade, "linear_kl", "linear_train_loss", {}, **look)
    _against(sheet, narrowing, "linear_variance", "linear_kl", {}, label="KL", **look)
    _against(
        sheet, narrowing, "linear_variance", "linear_wasserstein", {}, color=PALETTE[4], label="W₂"
    )
    narrowing.set(xscale="log", ylabel="distance to the prior")
    log_ticks(narrowing.xaxis, *narrowing.get_xlim())
    for i, name in enumerate(result["reference"]):
        at = {"reference": i}
        sheet.mean(tempered, "distance", at, color=PALETTE[4 - i], label=str(name))
    log_scale_around(tempered, result.summary["distance"].mean)
    tempered.legend(loc="center left", title="to the posterior")
    sheet.finish(key)


def _against(sheet: Sheet, ax: Axes, x: str, y: str, at: dict[str, int], **look: Any) -> None:
    """One metric's mean against another's."""
    across, up = (sheet.select(name, at)[1] for name in (x, y))
    sheet.mean_at(ax, across.mean, up, markersize=2.5, **look)
    metrics = sheet.result.layout.metrics
    ax.set(xlabel=metrics[x].label, ylabel=metrics[y].label)


def draw_safe_bayes(result: Result, figure: FigureBase) -> None:
    parts = ("Bayes", "SafeBayes", "the η chosen", "the model chosen")
    titles = ([f"{model} model: {part}" for part in parts] for model in result["model"])
    sheet = Sheet.titled(result, figure, *titles)
    best, ceiling = result.manifest.settings["noise_var"], np.nanmax(result.summary["risk"].mean)
    key: dict[str, Any] = {}
    for model in range(len(result["model"])):
        *risks, eta, size = sheet.panels[len(parts) * model : len(parts) * (model + 1)]
        for method, ax in enumerate(risks):
            for i, name in enumerate(result["predictor"]):
                at = {"model": model, "method": method, "predictor": i}
                dashes = DASHED if name == "median" else "-"
                key[name] = sheet.mean(ax, "risk", at, color=PALETTE[i], linestyle=dashes)
            key["best possible"] = ax.axhline(best, **THEORY)
            ax.set_ylim(0.8 * best, 1.12 * ceiling)
            at, dashes = {"model": model, "method": method}, ("-", DASHED)[method]
            sheet.mean(size, "model_size", at, color=GUIDE, linestyle=dashes, label=parts[method])
        sheet.mean(eta, "eta", {"model": model}, color=GUIDE, linestyle=DASHED)
        eta.set_ylim(0, 1.05)
        size.set_ylim(0, result.manifest.settings["max_features"])
        size.legend()
    sheet.finish(key)
