"""Fit the weights of `simcap.extrapolate` to LCDB's curves, by quantile regression."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize

from benchmarks.lcdb import SEVEN_SIZES, Tasks, tasks
from simcap.extrapolation import CannotExtrapolate, LearningCurve
from simcap.extrapolation.blend import (
    FITTED_LEVEL,
    Constants,
    Weights,
    stretch,
    weighted_sum,
)
from simcap.extrapolation.losses import Losses
from simcap.extrapolation.refusals import require_past_any_peak
from simcap.extrapolation.terms import terms

# The sizes that are seen, in octaves, and the reach. One set of weights has to serve them all.
_DESIGNS = (
    (SEVEN_SIZES, 2),
    (SEVEN_SIZES, 4),
    (SEVEN_SIZES, 16),
    (SEVEN_SIZES, 64),
    ((-3, -2, -1, 0), 4),
    ((-4, -3, -2, -1, 0), 16),
    ((-2, -1.375, -0.625, 0), 8),
    ((-3.375, -1.625, -0.875, -0.375, 0), 32),
    ((-5, -4, -3, -2, -1, 0), 1.2),
)
_LEVELS = (0.5, 0.8, 0.95, 0.99)


def training_tasks() -> list[Tasks]:
    """The tasks of every design, without the curves that would be refused."""
    every = [tasks(octaves, reach) for octaves, reach in _DESIGNS]
    return [each.where(_answered(each)) for each in every]


def fit_constants(training: Sequence[Tasks]) -> Constants:
    return Constants(_fit_weights(training, True), _fit_weights(training, False))


def quantile_regression(
    named: Mapping[str, np.ndarray], target: np.ndarray, quantile: float, positive: bool = False
) -> dict[str, float]:
    """The weights with the least pinball loss, whose corner is rounded off so that L-BFGS works."""
    design = np.stack(list(named.values()), axis=1)
    scale = np.sqrt(np.mean(design**2, axis=0)) / np.abs(target).mean()
    design, target = design / scale / np.abs(target).mean(), target / np.abs(target).mean()

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        residual = target - design @ weights
        size = np.hypot(residual, 1e-3)
        slope = residual / size / 2 + quantile - 0.5
        return np.mean(size / 2 + (quantile - 0.5) * residual), -(slope @ design) / len(target)

    bounds = [(0 if positive else None, None)] * len(named)
    options = {"ftol": 1e-12, "gtol": 1e-8}
    found = minimize(
        loss_and_gradient, np.zeros(len(named)), jac=True, bounds=bounds, options=options
    )
    return {name: round(float(w), 4) for name, w in zip(named, found.x / scale, strict=True)}


def _answered(each: Tasks) -> np.ndarray:
    answered = np.ones(len(each.n), bool)
    for i, (n, test, stderr, train) in enumerate(zip(*each[1:5], strict=True)):
        try:
            require_past_any_peak(LearningCurve("error", n, test, stderr, stderr, train, False, 0))
        except CannotExtrapolate:
            answered[i] = False
    return answered


def _fit_weights(training: Sequence[Tasks], with_train: bool) -> Weights:
    found = [
        terms(Losses(t.n, t.test, t.stderr, t.train if with_train else None), t.to[:, None])
        for t in training
    ]
    change = _joined([each.change for each in found])
    spread = _joined([each.spread for each in found])
    last = np.concatenate([t.test[:, -1] for t in training])
    floor = np.concatenate([each.floor[:, 0] for each in found])
    truth = np.concatenate([t.truth for t in training])

    median = quantile_regression(change, truth - last, 0.5)
    miss = truth - np.maximum(last + weighted_sum(median, change), floor)
    # In units of each curve's own error, or the curves with high errors would decide the widths.
    unit = np.maximum(last, 0.01)
    relative = {name: term / unit for name, term in spread.items()}
    below, above = (
        quantile_regression(relative, side / unit, (1 + FITTED_LEVEL) / 2, positive=True)
        for side in (-miss, miss)
    )
    allowed = np.where(miss < 0, weighted_sum(below, spread), weighted_sum(above, spread))
    return Weights(median, below, above, _degrees(np.abs(miss), allowed))


def _joined(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name][:, 0] for part in parts]) for name in parts[0]}


def _degrees(miss: np.ndarray, allowed: np.ndarray) -> float:
    """The degrees of freedom under which intervals of other levels miss as often as they should."""

    def mismatch(degrees: float) -> float:
        missed = [np.mean(miss > stretch(level, degrees) * allowed) for level in _LEVELS]
        wanted = 1 - np.array(_LEVELS)
        return float(np.sum((missed - wanted) ** 2 / (wanted * (1 - wanted))))

    return min((tenths / 10 for tenths in range(10, 101)), key=mismatch)
