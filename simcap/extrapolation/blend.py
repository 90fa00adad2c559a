"""The forecast: a weighted sum of terms for the median, and one for each side of the interval."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simcap.extrapolation.losses import LearningCurve
from simcap.extrapolation.terms import terms

CONSTANTS_FILE = Path(__file__).with_name("constants.json")
FITTED_LEVEL = 0.9


class Weights(NamedTuple):
    """The weight of each term.

    Attributes:
        below, above: give the distances from the median to the ends of the 90% interval.
        degrees: of the Student's t whose quantiles turn that interval into one of any level.
    """

    median: Mapping[str, float]
    below: Mapping[str, float]
    above: Mapping[str, float]
    degrees: float


class Constants(NamedTuple):
    """The weights for curves with a training score, and for those without."""

    with_train: Weights
    without_train: Weights


class Band(NamedTuple):
    """A forecast at each of the sizes ``n``, in the score's own units. ``low`` ≤ ``high``."""

    n: np.ndarray
    low: np.ndarray
    median: np.ndarray
    high: np.ndarray


@cache
def shipped_constants() -> Constants:
    stored = json.loads(CONSTANTS_FILE.read_text("utf-8"))
    return Constants(*(Weights(**stored[name]) for name in Constants._fields))


def weighted_sum(weights: Mapping[str, float], named: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum([weights[name] * term for name, term in named.items()], axis=0)


def stretch(level: float, degrees: float) -> float:
    """How much wider an interval of this level is than the fitted one."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, (1 + level) / 2) / stdtrit(degrees, (1 + FITTED_LEVEL) / 2))


def blend(curve: LearningCurve, to: np.ndarray, level: float, constants: Constants) -> Band:
    """The forecast at the sizes ``to``, whether or not the curve deserves one."""
    from scipy.special import ndtri

    weights = constants.without_train if curve.train is None else constants.with_train
    last, floor, change, spread = terms(curve.losses(), to)
    median = np.maximum(last + weighted_sum(weights.median, change), floor)
    # The weights are fitted to curves whose future was measured on the same rows as their past.
    # On new data the whole curve is also shifted, by an independent error.
    shift = ndtri((1 + level) / 2) * curve.stderr[-1]
    below, above = (
        np.hypot(stretch(level, weights.degrees) * weighted_sum(side, spread), shift)
        for side in (weights.below, weights.above)
    )
    least = np.maximum(median - below, 0) if curve.bounded else median - below
    low, high = np.sort(curve.to_score(np.stack([least, median + above])), axis=0)
    return Band(to, low, curve.to_score(median), high)
