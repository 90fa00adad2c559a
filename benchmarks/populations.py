"""Populations with a known truth, on which a curve's error bars and findings can be judged.

An example has two blocks of inputs, and a learner uses the one that its key ``block`` names. While
the labels depend on both alike, the two settings are exactly equal.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

_WIDTH, _RIDGE = 3, 1.0


@dataclass(frozen=True)
class Population:
    """Labels are the sum of each block's first input, times its signal, plus unit noise.

    Attributes:
        threshold: above which a label is of class 1; None for a regression.
        group_size: rows that share half of the variance of their inputs and of their noise.
    """

    signals: tuple[float, float]
    threshold: float | None = None
    group_size: int = 1

    def draw(self, rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
        z = rng.standard_normal((rows, 2 * _WIDTH + 1))
        if self.group_size > 1:
            z = (z + rng.standard_normal(z.shape)[self.groups(rows)]) / 2**0.5
        y = z[:, [0, _WIDTH]] @ self.signals + z[:, -1]
        return z[:, :-1], y if self.threshold is None else (y > self.threshold).astype(int)

    def groups(self, rows: int) -> np.ndarray:
        return np.arange(rows) // self.group_size


def _block(x: Any, block: int) -> Any:
    return x[:, block * _WIDTH : (block + 1) * _WIDTH]


def ridge(x_train: Array, y_train: Array, x: Array, block: int = 0, xp: Any = jnp) -> Array:
    """A stable learner."""
    centre, offset = _block(x_train, block).mean(axis=0), y_train.mean(axis=0)
    design = _block(x_train, block) - centre
    gram = design.T @ design + _RIDGE * xp.eye(_WIDTH)
    return (_block(x, block) - centre) @ xp.linalg.solve(
        gram, design.T @ (y_train - offset)
    ) + offset


def nearest(x_train: Array, y_train: Array, x: Array, block: int = 0, xp: Any = jnp) -> Array:
    """An unstable learner."""
    known = _block(x_train, block)
    return y_train[xp.argmax(_block(x, block) @ known.T - (known**2).sum(axis=1) / 2, axis=1)]


class Tree(ClassifierMixin, BaseEstimator):
    """An unstable estimator."""

    def __init__(self, block: int = 0) -> None:
        self.block = block

    def fit(self, x: np.ndarray, y: np.ndarray) -> "Tree":
        self.tree_ = DecisionTreeClassifier().fit(_block(x, self.block), y)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.tree_.predict(_block(x, self.block))


@dataclass(frozen=True)
class Case:
    """A question that is put to many fresh tables.

    Attributes:
        replicates: the counts at which it is judged. Each is the start of the largest.
        test_rows: the size of a fixed test set, if there is one.
    """

    name: str
    learner: Literal["ridge", "nearest", "tree"]
    population: Population
    rows: int
    sizes: tuple[int, ...]
    replicates: tuple[int, ...] = (5, 20, 200)
    keys: Mapping[str, Any] = field(default_factory=dict)
    test_rows: int = 0

    @property
    def model(self) -> Any:
        return (
            Tree() if self.learner == "tree" else {"ridge": ridge, "nearest": nearest}[self.learner]
        )

    def truth(self, rng: np.random.Generator, draws: int) -> np.ndarray:
        """The expected test score at each size, from fresh examples and without simcap."""
        return np.array([np.mean([self._score(rng, n) for _ in range(draws)]) for n in self.sizes])

    def _score(self, rng: np.random.Generator, n: int) -> float:
        (x_train, y_train), (x, y) = (self.population.draw(rng, rows) for rows in (n, 300))
        if self.learner == "tree":
            predicted = Tree().fit(x_train, y_train).predict(x)
        else:
            predicted = self.model(x_train, y_train.astype(float), x, xp=np)
        if self.keys.get("scoring") == "roc_auc":
            return roc_auc_score(y, predicted)
        if self.population.threshold is None:
            return float(np.mean((predicted - y) ** 2))
        return float(np.mean((predicted > 0.5) != y))
