"""The loss of ridge regression on the rows of a pool that it was not trained on.

Putting the pool's spectrum into the usual formula would count the n training rows as test rows.
On the other N − n, ridge on the kernel matrix K is interpolation on K + ridge·I, whose loss on
the training rows is 0. So the formula for the whole pool, applied to that, is N − n times the
held-out loss.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# Sums over the spectrum are tabulated in log γ at this spacing, and then interpolated.
_SPACING, _REACH, _COARSE = 0.05, 25, 8
_HALVINGS = 50
# Chosen against simulations on the data that docs/forecast.md names.
_MOST_DOUBT = 0.11
_MOST_SKEW = 0.7
_MOST_IMBALANCE = 0.12
_MOST_REMOTENESS = 0.25


class Cells(NamedTuple):
    """Settings to forecast, as arrays that broadcast. Infinitely many features are the kernel."""

    n: ArrayLike
    features: ArrayLike = np.inf
    ridge: ArrayLike = 0.0
    ensemble: ArrayLike = 1


class Forecast(NamedTuple):
    """``threshold`` is γ, the eigenvalue whose direction is half learnt.

    ``amplification`` is the factor by which the variance from the sample raises the loss.

    A cell is ``untrusted`` where the terms that the formula leaves out are large: rows that differ
    in leverage or in loss, and few rows or features, each as much as the fit amplifies them. It is
    also untrusted where a few rows lie far from all the others.
    """

    loss: np.ndarray
    degrees_of_freedom: np.ndarray
    untrusted: np.ndarray
    threshold: np.ndarray
    amplification: np.ndarray


class Spectrum:
    """What a forecast needs of a pool's kernel matrix and its ``(rows, outputs)`` targets.

    Args:
        values, vectors: the eigenvalues above 0, and their ``(rows, rank)`` eigenvectors.
    """

    def __init__(self, values: np.ndarray, vectors: np.ndarray, targets: np.ndarray) -> None:
        from scipy.interpolate import CubicSpline

        self.rows, self.rank = vectors.shape
        ends = np.log([values.min(), values.max()] if self.rank else [1, 1])
        self._logs = np.arange(ends[0] - _REACH, ends[1] + _REACH, _SPACING)
        gammas, along = np.exp(self._logs)[:, None], vectors.T @ targets
        learnt, missed = values / (values + gammas), gammas / (values + gammas)
        energies, beyond = np.sum(along**2, axis=1), targets - vectors @ along
        unreached = np.sum(beyond**2) * (self.rank < self.rows)
        sums = [np.sum(learnt * missed, 1), missed @ energies, missed**2 @ energies]
        self._freedom = CubicSpline(self._logs, learnt.sum(axis=1))
        self._sums = CubicSpline(self._logs, np.add(sums, [[0], [unreached], [unreached]]), axis=1)
        leverages = learnt[::_COARSE] @ (vectors**2).T
        self._unevenness = leverages.var(axis=1) / np.maximum(leverages.mean(axis=1) ** 2, 1e-300)
        # Far outside the spectrum, nothing changes with γ any more.
        near = (self._logs[::_COARSE] > ends[0] - 3) & (self._logs[::_COARSE] < ends[1] + 3)
        kept = missed[::_COARSE][near]
        outside = np.maximum(1 - np.sum(vectors**2, axis=1), 0) * (self.rank < self.rows)
        residuals = np.tensordot(kept[:, :, None] * along, vectors, (1, 1)).swapaxes(1, 2)
        losses = np.sum((residuals + beyond * (self.rank < self.rows)) ** 2, axis=2)
        logs, spare = self._logs[::_COARSE][near], kept @ (vectors**2).T + outside
        self._skew = logs, _skew(losses, spare)
        self._concentration = logs, _concentration(losses)
        self._remoteness = logs, _remoteness(leverages[near], spare)

    def forecast(self, cells: Cells, *, reweighted: bool = True) -> Forecast:
        """The mean held-out squared loss, summed over the outputs, for n below the pool's size.

        The formula gives every row one leverage, as generalised cross-validation does, and so is
        too low as n nears the pool's size. It is ``reweighted`` by leave-one-out's ratio to that.
        """
        n, p, ridge, ensemble = np.broadcast_arrays(*(np.asarray(a, float) for a in cells))
        log_gamma, N = self._log_threshold(n, p, ridge), self.rows
        d, (overlap, plain, squared) = self._freedom(log_gamma), self._sums(log_gamma)
        spare, skew = np.maximum(1 - d / p, 0), np.interp(log_gamma, *self._skew) * reweighted
        with np.errstate(divide="ignore", invalid="ignore"):
            # How nearly the features act as infinitely many: 1 if they do, 0 if none is to spare.
            r = np.nan_to_num(spare / (spare + overlap / p), nan=1.0)
            gains = [n / ((N - d) * np.maximum(n - d, 0) + (N - n) * w * overlap) for w in (r, 1)]
            bias = squared * np.exp(skew)
            single, infinite = gains[0] * (r * bias + (1 - r) * plain), gains[1] * bias
            loss = np.where(ensemble == 1, single, infinite + (single - infinite) / ensemble)
        peak = (ridge == 0) & (np.minimum(p, self.rank) == n)
        amplification = gains[0] * (N - d)
        unevenness = np.interp(log_gamma, self._logs[::_COARSE], self._unevenness)
        imbalance = np.maximum(np.abs(skew), np.interp(log_gamma, *self._concentration))
        with np.errstate(invalid="ignore"):
            doubt = unevenness * (amplification - 1) + amplification / n + 0.5 / p
            untrusted = (
                peak
                | ~(doubt <= _MOST_DOUBT)
                | (np.abs(skew) * (r > 0) > _MOST_SKEW)
                | (imbalance * (amplification - 1) > _MOST_IMBALANCE)
                | (np.interp(log_gamma, *self._remoteness) > _MOST_REMOTENESS)
            )
        loss = np.where(peak, np.inf, loss)
        return Forecast(loss, d, untrusted, np.exp(log_gamma), amplification)

    def _log_threshold(self, n: np.ndarray, p: np.ndarray, ridge: np.ndarray) -> np.ndarray:
        """The root of γ(1 − d/p)(n − d) = ridge·(N − d) whose degrees of freedom d fit n and p."""
        low, high = (np.full(n.shape, end) for end in self._logs[[0, -1]])
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            d = self._freedom(middle)
            enough = np.exp(middle) * (1 - d / p) * (n - d) >= ridge * (self.rows - d)
            above = enough & (d < np.minimum(n, p))
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return high


def _skew(losses: np.ndarray, spare: np.ndarray) -> np.ndarray:
    """How far the leave-one-out loss is, in logs, from its value with all leverages made equal.

    Both are ``(cells, rows)``: the squared residuals, and 1 less the leverages.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (spare.mean(axis=1, keepdims=True) / spare) ** 2
        return np.nan_to_num(np.log(np.sum(losses * shares, 1) / np.sum(losses, 1))).clip(-9, 9)


def _concentration(losses: np.ndarray) -> np.ndarray:
    """The sum of the rows' squared shares of the loss: 1 if it all falls on one row."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.sum((losses / losses.sum(axis=1, keepdims=True)) ** 2, axis=1))


def _remoteness(leverages: np.ndarray, spare: np.ndarray) -> np.ndarray:
    """How far the mean of h/(1 − h) is, in logs, from its value with all leverages h made equal.

    That ratio is how uncertain the fit is at a row when the row is left out. Unlike the leverage
    it has no upper limit, so one far row shows in its mean.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        equal = leverages.mean(axis=1) / spare.mean(axis=1)
        return np.nan_to_num(np.log(np.mean(leverages / spare, axis=1) / equal)).clip(-9, 9)
