"""Squared bias, and the variance split by its source, of a linear fit on p features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simcap.theory.random_matrix import RidgeLimit


class RiskParts(NamedTuple):
    """With the variance of the test label's own noise, these add up to the expected risk.

    Attributes:
        noise_variance: from the label noise, given the training inputs and the features.
        input_variance: of the noise-free fit, from the training inputs, given the features.
        feature_variance: of the fit averaged over training sets, from the feature draw.
    """

    squared_bias: np.ndarray
    noise_variance: np.ndarray
    input_variance: np.ndarray
    feature_variance: np.ndarray


def min_norm_parts(
    p: ArrayLike, n: int, captured: ArrayLike, omitted: ArrayLike, noise_var: float
) -> RiskParts:
    """The exact parts for minimum-norm least squares on fixed isotropic Gaussian features.

    ``captured`` and ``omitted`` are the signal's variance inside and outside the features' span.
    The mean fit is min(1, n/p) times the captured signal. At p = n there is no mean, and so no
    bias, unless nothing is left to amplify. For p ≤ n the features need not be isotropic.

    >>> [float(part) for part in min_norm_parts(21, 42, captured=3, omitted=2, noise_var=20)]
    [2.0, 21.0, 2.1, 0.0]
    """
    p, captured, omitted = np.broadcast_arrays(np.asarray(p, float), captured, omitted)
    kept, gap = np.minimum(n / p, 1), np.abs(p - n) - 1
    amplification = np.where(gap < 1, np.inf, np.minimum(p, n) / np.maximum(gap, 1))
    return RiskParts(
        np.where((p == n) & (omitted > 0), np.nan, captured * (1 - kept) ** 2 + omitted),
        _amplified(noise_var, amplification),
        captured * kept * (1 - kept) + _amplified(omitted, amplification),
        np.zeros(p.shape),
    )


def asymptotic_parts(limit: RidgeLimit, omitted: ArrayLike, noise_var: float) -> RiskParts:
    """The parts for fixed features of any spectrum, beside signal uncorrelated with them."""
    bias = limit.squared_bias + omitted
    noise, inputs = (_amplified(each, limit.amplification) for each in (noise_var, bias))
    return RiskParts(bias, noise, inputs, np.zeros(np.shape(bias)))


def with_random_features(
    fixed: RiskParts, kept: np.ndarray, share: np.ndarray, signal_var: float
) -> RiskParts:
    """The parts where the features span a random ``share`` of an isotropic space.

    ``fixed`` are those of features that capture that share of the signal, and of which the mean
    fit keeps the factor ``kept``. What changes from one span to the next is no longer bias.
    """
    moved = signal_var * kept**2 * share * (1 - share)
    moved = np.where(np.isnan(fixed.squared_bias), np.nan, moved)
    return fixed._replace(squared_bias=fixed.squared_bias - moved, feature_variance=moved)


def _amplified(variance: ArrayLike, amplification: np.ndarray) -> np.ndarray:
    return np.multiply(variance, np.where(np.greater(variance, 0), amplification, 0))
