"""Ridge and ridgeless regression with any covariance, as n and p grow in proportion.

These are the limits of Hastie, Montanari, Rosset and Tibshirani (2022), evaluated at finite n and
p. They hold for inputs Σ^½z, where z has independent entries with more than four moments. Their
error is largest where p is close to n and the ridge is small. The ridge is on the summed loss.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# Cells are solved this many numbers at a time, so that the scratch space stays small.
_BLOCK = 1 << 16


class RidgeLimit(NamedTuple):
    """What the risk is made of, each with the shape of n and the ridge broadcast together.

    Attributes:
        effective_ridge: the κ for which the mean fit is (Σ + κ)⁻¹Σw*.
        squared_bias: the excess risk of that mean fit.
        amplification: the fit's variance, per unit of label variance that the mean fit leaves.
    """

    effective_ridge: np.ndarray
    squared_bias: np.ndarray
    amplification: np.ndarray

    def risk(self, noise_var: float) -> np.ndarray:
        left = self.squared_bias + noise_var
        return left * (1 + np.where(left > 0, self.amplification, 0))


def asymptotic_risk(
    spectrum: ArrayLike, signal: ArrayLike, n: ArrayLike, ridge: ArrayLike, noise_var: float
) -> np.ndarray:
    """The asymptotic test error, noise included. The arguments are those of `ridge_limit`.

    >>> asymptotic_risk(np.ones(100), 0.1, n=[50, 100, 200], ridge=0, noise_var=2).round(3).tolist()
    [9.0, inf, 4.0]
    """
    return ridge_limit(spectrum, signal, n, ridge).risk(noise_var)


def ridge_limit(
    spectrum: ArrayLike, signal: ArrayLike, n: ArrayLike, ridge: ArrayLike
) -> RidgeLimit:
    """Solve n − ridge/κ = Σᵢ sᵢ/(sᵢ + κ), and give the parts of the risk that follow from κ.

    Args:
        spectrum: ``(p,)``, the covariance's eigenvalues sᵢ.
        signal: ``(p,)`` or a scalar, the squared true weight along each eigenvector.
        n, ridge: any shapes that broadcast. A ridge of 0 is the minimum-norm fit.
    """
    spectrum = np.asarray(spectrum, float)
    n, ridge = np.broadcast_arrays(np.asarray(n, float), np.asarray(ridge, float))
    if spectrum.ndim != 1 or np.shape(signal) not in ((), spectrum.shape):
        raise ValueError(
            f"spectrum has shape {spectrum.shape} and signal {np.shape(signal)}; pass both as (p,)"
        )
    given = (spectrum, np.asarray(signal), ridge)
    if not (all(np.all((each >= 0) & (each < np.inf)) for each in given) and np.all(n > 0)):
        raise ValueError("spectrum, signal and ridge must be finite and at least 0, and n above 0")

    # Equal eigenvalues are handled once, and those of 0 have no part in the fit or its risk.
    kept = spectrum > 0
    values, group, counts = np.unique(spectrum[kept], return_inverse=True, return_counts=True)
    energies = np.bincount(group, (spectrum * signal)[kept], len(values))
    cells, parts = np.stack([n.ravel(), ridge.ravel()]), np.empty((3, n.size))
    width = max(_BLOCK // max(len(values), 1), 1)
    for start in range(0, n.size, width):
        block = slice(start, start + width)
        parts[:, block] = _solve(values, counts.astype(float), energies, *cells[:, block])
    return RidgeLimit(*parts.reshape(3, *n.shape))


def _solve(
    values: np.ndarray, counts: np.ndarray, energies: np.ndarray, n: np.ndarray, ridge: np.ndarray
) -> RidgeLimit:
    p = counts.sum()
    unshrunk = (ridge == 0) & (p <= n)
    # nκ − ridge − Σ sκ/(s + κ) is convex, so Newton's steps from above fall to its largest root.
    kappa = np.where(unshrunk, 0, (ridge + counts @ values) / n)
    while True:
        lost = kappa[:, None] / (values + kappa[:, None])
        freedom = (1 - lost) ** 2 @ counts
        # The slope is n − freedom, which would cancel where p is near n and κ is small.
        slope = np.where(p <= 2 * n, n - p + (lost * (2 - lost)) @ counts, n - freedom)
        lower = (ridge + lost**2 @ (counts * values)) / np.where(unshrunk, 1, slope)
        if not np.any(lower < kappa * (1 - 1e-12)):
            with np.errstate(divide="ignore"):
                return RidgeLimit(kappa, lost**2 @ energies, freedom / slope)
        kappa = np.minimum(lower, kappa)
