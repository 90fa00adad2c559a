"""The exact risk of a linear learner on a linear population, over p, n, ridge and descent step.

Loops run over the grid and keep only the risks, so the working memory is that of one (p, n).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import sequential_vmap

from simcap import sources
from simcap.kernels.nested.ridge import nested_ridge_fits
from simcap.kernels.spectral import Spectral, leading_spectral
from simcap.learners.linear import Linear, past_zero_rows

# A Gram matrix is used only where the ridge keeps its relative error below about this.
_GRAM_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Grid:
    """One training set, which serves each p and n through its first columns and rows."""

    learner: Linear
    source: sources.Linear
    features: np.ndarray
    sizes: np.ndarray
    X: Array
    y: Array
    truth: Array

    @classmethod
    def draw(
        cls,
        learner: Linear,
        source: sources.Linear,
        key: Array,
        features: np.ndarray,
        sizes: np.ndarray,
    ) -> "Grid":
        points, truth = source.draw_training(key, int(sizes.max()))
        X = source.inputs.features(points[:, : features.max()])
        return cls(learner, source, features, sizes, X, points @ truth, truth)

    def ridge_risks(self, ridges: np.ndarray) -> Array:
        """``(p, n, ridge)``, by whichever route is quicker and accurate."""
        if self._suits_nesting(ridges):
            return self._nested_risks(ridges)
        return self.by_svd(jnp.asarray(ridges, self.X.dtype))

    def by_svd(self, ridges: Array) -> Array:
        """`ridge_risks` from one SVD per (p, n), for any ridges, traced ones too."""
        return self._each_cell(lambda problem: self._risk(problem.ridge(ridges)))

    def with_descent(self, ridges: np.ndarray, steps: np.ndarray) -> tuple[Array, Array]:
        """`by_svd`, and from the same SVDs the ``(p, n, ridge, step)`` risks of gradient descent.

        If the learner has no ``lr``, each descent takes half of its own step-size limit.
        """
        penalties, lr = jnp.asarray(ridges, self.X.dtype), self.learner.lr

        def cell(problem: Spectral) -> tuple[Array, Array]:
            def descend(ridge: Array) -> Array:
                limit = problem.step_limit(ridge)
                rate = limit / 2 if lr is None else jnp.asarray(lr, limit.dtype)
                risks = self._risk(problem.descent(ridge, rate, jnp.asarray(steps)))
                return jnp.where(jnp.isnan(risks) & (rate > limit), jnp.inf, risks)

            return self._risk(problem.ridge(penalties)), lax.map(descend, penalties)

        return self._each_cell(cell)

    def _risk(self, fits: Array) -> Array:
        return self.source.risk_of(fits, self.truth)

    def _each_cell(self, measure: Callable[[Spectral], Any]) -> Any:
        def cell(p: Array, n: Array) -> Any:
            return measure(leading_spectral(self.X, self.y, n, p, self.learner.rcond))

        return lax.map(lambda p: lax.map(lambda n: cell(p, n), self.sizes), self.features)

    def _suits_nesting(self, ridges: np.ndarray) -> bool:
        n, p = self.X.shape
        largest_eigenvalue = n * self.source.inputs.variances[:p].sum()  # a generous guess
        error = jnp.finfo(self.X.dtype).eps * largest_eigenvalue / ridges[ridges > 0]
        # Rough costs for each n, in units of a Cholesky factorisation's arithmetic.
        nested = len(error) * p**2 * (p / 3 + len(self.features)) + 3 * (n + p) ** 3 * (0 in ridges)
        by_svd = 25 * len(self.features) * min(n, p) ** 2 * max(n, p)
        return nested < by_svd and bool(np.all(error < _GRAM_TOLERANCE))

    def _nested_risks(self, ridges: np.ndarray) -> Array:
        """`ridge_risks` from one Cholesky factorisation per (n, ridge), which serves every p."""
        positive = ridges > 0

        # It is traced again when it is batched, so it may close over no traced value.
        def each_ridge(gram: Array, moments: Array, truth: Array) -> Array:
            def at_ridge(ridge: Array) -> Array:
                fits = nested_ridge_fits(gram, moments, ridge, self.features)
                return self.source.risk_of(fits, truth)

            return lax.map(at_ridge, ridges[positive].astype(gram.dtype))

        def at_size(n: Array) -> Array:
            used = jnp.arange(len(self.y)) < n
            X, y = jnp.where(used[:, None], self.X, 0), jnp.where(used, self.y, 0)
            # A CPU is twice as quick one replicate at a time, with its matrices in the cache.
            risks = lax.platform_dependent(
                X.T @ X, y @ X, self.truth, cpu=sequential_vmap(each_ridge), default=each_ridge
            )
            if positive.all():
                return risks
            ridgeless = self._risk(self._ridgeless(X, y, n))
            return jnp.insert(risks, int(np.argmin(positive)), ridgeless, axis=0)

        return lax.map(at_size, self.sizes).transpose(2, 0, 1)

    def _ridgeless(self, X: Array, y: Array, n: Array) -> Array:
        """The minimum-norm fits for each p, of a system whose rows past n are zero."""
        if len(self.sizes) == 1:
            return self.learner.nested_weights(X, y)[self.features - 1]
        return past_zero_rows(self.learner.nested_weights, X, y, n)[self.features - 1]
