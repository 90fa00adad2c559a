"""A mean over replicates as an estimate of what new data would give.

Independent replicates have the variance s²/R. Replicates that split one table again and again all
see the same rows, so their mean stays off the truth however many there are. Their variance is
s²(1/R + overlap), after Nadeau and Bengio (2003), plus whatever the splits hold fixed.

That overlap counts a row as a test row alone. A learner that fits the noise lets an odd row harm
its neighbours' scores from the training set too, which can double that row's effect on the mean and
so make its variance four times as large. The overlap is raised toward that with the *feedback*: the
share of the rows that are trained on, times how much of the test loss the training loss lacks.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simcap.results.layout import Sampling

INDEPENDENT = Sampling()
# What full feedback adds to the overlap. Two settings suffer alike from some of the odd rows.
_OF_A_SCORE, _OF_A_DIFFERENCE = 3.0, 2.0
_LEAST_OVERFITTING = 0.15


@dataclass(frozen=True)
class Estimate:
    """The values of some cells in each replicate. A value that is not finite is left out.

    Attributes:
        values: ``(replicates, *cells)``.
        overlap: `Sampling.overlap` in each cell, or NaN where no error can be given.
        feedback: in each cell, from 0 to 1.
        swings: like ``values``; see `Sampling.swing`.
        is_difference: whether the values are paired differences of two scores.
    """

    values: np.ndarray
    sampling: Sampling
    overlap: np.ndarray
    feedback: np.ndarray
    swings: np.ndarray
    is_difference: bool = False

    @classmethod
    def of(
        cls, arrays: Mapping[str, np.ndarray], name: str, sampling: Sampling | None
    ) -> "Estimate":
        """The estimate of one of a run's ``(replicates, *cells)`` arrays."""
        values, sampling = np.asarray(arrays[name], float), sampling or INDEPENDENT
        overlap, feedback = (
            np.broadcast_to(np.squeeze(np.array(each, float)), values.shape[1:])
            for each in (sampling.overlap, sampling.trained)
        )
        if sampling.scores:
            feedback = feedback * _overfitting(*(arrays[score] for score in sampling.scores))
        swings = np.broadcast_to(arrays.get(sampling.swing, 0.0), values.shape)
        return cls(values, sampling, overlap, feedback, swings)

    def __getitem__(self, index: Any) -> "Estimate":
        """The estimate of the cells that a NumPy index picks."""
        return self.numbered(np.arange(self.overlap.size).reshape(self.overlap.shape)[index])

    def numbered(self, cells: np.ndarray) -> "Estimate":
        """The estimate of the cells with these flat numbers, in the shape of that array."""
        values, swings = (a.reshape(len(a), -1)[:, cells] for a in (self.values, self.swings))
        overlap, feedback = (a.ravel()[cells] for a in (self.overlap, self.feedback))
        return Estimate(values, self.sampling, overlap, feedback, swings, self.is_difference)

    def __neg__(self) -> "Estimate":
        return replace(self, values=-self.values, swings=-self.swings)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference within each replicate that both have. Their cells broadcast."""
        count = min(len(self.values), len(other.values))

        def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            with np.errstate(invalid="ignore", over="ignore"):
                gap = np.moveaxis(a[:count], 0, -1) - np.moveaxis(b[:count], 0, -1)
            return np.moveaxis(gap, -1, 0)

        return Estimate(
            difference(self.values, other.values),
            self.sampling,
            np.maximum(self.overlap, other.overlap),
            np.maximum(self.feedback, other.feedback),
            difference(self.swings, other.swings),
            is_difference=True,
        )

    @property
    def count(self) -> np.ndarray:
        return np.isfinite(self.values).sum(axis=0)

    @property
    def mean(self) -> np.ndarray:
        return _finite_mean(self.values)

    @property
    def stderr(self) -> np.ndarray:
        count, mean, step = self.count, self.mean, self.sampling.step
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            spread = _finite_mean((self.values - mean) ** 2) * count / (count - 1)
            if self.is_difference:
                # Two classifiers whose errors differ by d disagree on at least that share of the
                # rows, even if the few replicates happen to show the very same d.
                gap = np.minimum(np.abs(mean), 0.5)
                spread = np.maximum(spread, step * gap * (1 - gap))
            distinct = np.minimum(count, self.sampling.splits or np.inf)
            most = _OF_A_DIFFERENCE if self.is_difference else _OF_A_SCORE
            overlap = self.overlap * (1 + most * self.feedback)
            variance = spread * (1 / distinct + overlap) + _finite_mean(self.swings**2)
            # No mistake on a table's rows does not mean none on new ones.
            one_row = 0 if self.is_difference else step * self.overlap / (1 + self.overlap)
            return np.maximum(np.sqrt(variance), one_row)

    @property
    def freedom(self) -> np.ndarray:
        """The degrees of freedom behind `stderr`."""
        limits = (self.sampling.splits or np.inf, self.sampling.units or np.inf)
        return np.minimum(self.count, min(limits)) - 1

    def margin(self, chance: float = 0.025) -> np.ndarray:
        """How far the truth lies above the mean, or below it, with this chance for each side."""
        return t_quantile(self.freedom, chance) * self.stderr


def t_quantile(freedom: Any, chance: float) -> np.ndarray:
    """The value that Student's t exceeds with this chance, or NaN without a degree of freedom."""
    from scipy.special import stdtrit

    return -stdtrit(np.where(np.asarray(freedom) > 0, freedom, np.nan), chance)


def _overfitting(test: np.ndarray, train: np.ndarray) -> np.ndarray:
    """The gap between two scores, as a share of the test score's distance from a perfect one.

    A perfect score is 1 where the training rows score higher and above 0, as for an accuracy, and
    otherwise 0, as for a loss of either sign.
    """
    test, train = _finite_mean(np.asarray(test, float)), _finite_mean(np.asarray(train, float))
    with np.errstate(invalid="ignore", divide="ignore"):
        perfect = (train > test) & (train > 0)
        share = np.abs(train - test) / np.abs(perfect - test)
    return np.clip(np.nan_to_num(share), _LEAST_OVERFITTING, 1)


def _finite_mean(values: np.ndarray) -> np.ndarray:
    finite = np.isfinite(values)
    with np.errstate(invalid="ignore", over="ignore"):
        return values.sum(axis=0, where=finite) / finite.sum(axis=0)
