"""A learning curve in the one form that the forecast works on: a loss that falls towards zero."""

from typing import NamedTuple

import numpy as np

# A score without a bound is treated as if one lay this many times its measured range away.
_RANGES_TO_BOUND = 6.0


class Losses(NamedTuple):
    """Arrays of shape ``(..., sizes)``, in order of size. Leading axes hold separate curves.

    Attributes:
        noise: the standard error that more replicates would remove, or zero if it is unknown.
        train: the training loss, if it is known.
    """

    n: np.ndarray
    test: np.ndarray
    noise: np.ndarray
    train: np.ndarray | None


class LearningCurve(NamedTuple):
    """A score at each size, in its own units.

    Attributes:
        name: what messages call the score.
        stderr: the standard error of ``test`` for new data, or zero if it is unknown.
        noise: the part of it that more replicates would remove.
        best: the best value that the score can take, or ±∞ if it has no bound.
        peak: the size at which the learner is known to have an interpolation peak, or 0.
    """

    name: str
    n: np.ndarray
    test: np.ndarray
    stderr: np.ndarray
    noise: np.ndarray
    train: np.ndarray | None
    higher_is_better: bool
    best: float
    peak: int = 0

    @property
    def sign(self) -> int:
        return -1 if self.higher_is_better else 1

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.best))

    @property
    def origin(self) -> float:
        """The score that counts as a loss of zero."""
        if self.bounded:
            return self.best
        signed = self.sign * self.test
        # Much smaller sizes say little about how far there is still to go.
        recent = signed[self.n >= min(self.n[-1] / 8, self.n[-3])]
        return self.sign * float(signed.min() - _RANGES_TO_BOUND * np.ptp(recent))

    def to_loss(self, score: np.ndarray) -> np.ndarray:
        return self.sign * (score - self.origin)

    def to_score(self, loss: np.ndarray) -> np.ndarray:
        return self.origin + self.sign * loss

    def losses(self) -> Losses:
        train = None if self.train is None else self.to_loss(self.train)
        return Losses(self.n, self.to_loss(self.test), self.noise, train)
