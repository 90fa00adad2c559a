"""A mean over replicates as an estimate of what new data would give.

Independent replicates have the variance s²/R. Replicates that split one table again and again all
see the same rows, so their mean stays off the truth however many there are. Their variance is
s²(1/R + overlap), after Nadeau and Bengio (2003), plus whatever the splits hold fixed.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simcap.results.layout import Sampling

INDEPENDENT = Sampling()


@dataclass(frozen=True)
class Estimate:
    """The values of some cells in each replicate. A value that is not finite is left out.

    Attributes:
        values: ``(replicates, *cells)``.
        overlap: `Sampling.overlap` in each cell, or NaN where no error can be given.
        swings: like ``values``; see `Sampling.swing`.
        is_difference: whether the values are paired differences of two scores.
    """

    values: np.ndarray
    sampling: Sampling
    overlap: np.ndarray
    swings: np.ndarray
    is_difference: bool = False

    @classmethod
    def of(
        cls, values: Any, sampling: Sampling | None = None, swings: np.ndarray | None = None
    ) -> "Estimate":
        values, sampling = np.asarray(values, float), sampling or INDEPENDENT
        overlap = np.broadcast_to(np.squeeze(np.array(sampling.overlap, float)), values.shape[1:])
        swings = np.broadcast_to(0.0 if swings is None else swings, values.shape)
        return cls(values, sampling, overlap, swings)

    def __getitem__(self, index: Any) -> "Estimate":
        """The estimate of the cells that a NumPy index picks."""
        return self.numbered(np.arange(self.overlap.size).reshape(self.overlap.shape)[index])

    def numbered(self, cells: np.ndarray) -> "Estimate":
        """The estimate of the cells with these flat numbers, in the shape of that array."""
        values, swings = (a.reshape(len(a), -1)[:, cells] for a in (self.values, self.swings))
        return replace(self, values=values, swings=swings, overlap=self.overlap.ravel()[cells])

    def __neg__(self) -> "Estimate":
        return replace(self, values=-self.values, swings=-self.swings)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference within each replicate that both have. Their cells broadcast."""
        count = min(len(self.values), len(other.values))

        def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            with np.errstate(invalid="ignore", over="ignore"):
                gap = np.moveaxis(a[:count], 0, -1) - np.moveaxis(b[:count], 0, -1)
            return np.moveaxis(gap, -1, 0)

        values, swings = (
            difference(self.values, other.values),
            difference(self.swings, other.swings),
        )
        return Estimate(
            values, self.sampling, np.maximum(self.overlap, other.overlap), swings, True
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
            variance = spread * (1 / distinct + self.overlap) + _finite_mean(self.swings**2)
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


def _finite_mean(values: np.ndarray) -> np.ndarray:
    finite = np.isfinite(values)
    with np.errstate(invalid="ignore", over="ignore"):
        return values.sum(axis=0, where=finite) / finite.sum(axis=0)
