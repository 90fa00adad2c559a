"""Least squares on the leading inputs, with a ridge or stopped early."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from simcap import sources
from simcap.engine.parameters import Parameters, param
from simcap.kernels.nested.errors import NestedErrors, nested_errors
from simcap.kernels.nested.min_norm import min_norm_path
from simcap.kernels.spectral import leading_spectral
from simcap.learners.leading_columns import on_leading_columns, require_columns, svd_cost
from simcap.learners.learner import Over
from simcap.learners.weighting import Weighting

# A relative error that no curve could show, which the quick nested route may always make.
_HARMLESS_ERROR = 1e-10
# From this many numbers of features for each ridge, a nested factorisation repays its compiling.
_NESTED_FITS = 4


class Linear(Parameters):
    """The minimiser of ‖Xw − y‖² + ridge·‖w‖², and the shortest one if there are several.

    One SVD for each number of features gives every ridge and every step of descent. One nested
    factorisation for each ridge gives every number of features. The quicker of the two is taken.
    """

    axes: ClassVar[tuple[str, ...]] = ("features", "ridge", "step")
    traceable: ClassVar[bool] = True

    features: int | None = param(None, "How many leading inputs are used; null is all.", at_least=1)
    ridge: float = param(0.0, "The penalty on the summed squared loss.", at_least=0, static=True)
    step: int | None = param(
        None, "Steps of gradient descent from 0; null is the exact fit.", at_least=1, at_most=10**15
    )
    lr: float | None = param(None, "Descent's step size; null is half of its limit.", above=0)
    intercept: bool = param(True, "Whether a constant is fitted too, without a penalty.")
    rcond: float | None = param(
        None, "The rank cutoff of kernels.min_norm.", at_least=0, below=1, static=True
    )
    tolerance: float = param(
        0.0,
        "The error allowed to the quick route of kernels.min_norm_path; in a curve at least 1e-10.",
        at_least=0,
        static=True,
    )

    @classmethod
    def suited_to(cls, source: sources.Linear, **keys: float | None) -> Self:
        """The learner for a linear population, which has no constant term."""
        return cls.unchecked(
            intercept=False,
            # A continuous design has full rank, so a cutoff could only shave the peak.
            rcond=None if source.design == "rademacher" else 0,
            # On an ill-conditioned design the quick route would have to solve most fits again.
            tolerance=1e-9 if source.inputs.isotropic else 0,
            **keys,
        )

    def nested_weights(self, X: Array, y: Array) -> Array:
        """The weights on the first 1, 2, ..., p columns, as `min_norm_path` lays them out."""
        if self.ridge:
            X, y = _penalised(X, y, self.ridge)
        return min_norm_path(X, y, rcond=self.rcond, tolerance=self.tolerance)

    def nested_errors(self, *examples: Array, columns: int, repair: bool = True) -> NestedErrors:
        """The scores of `nested_weights`, for the arguments of `simcap.kernels.nested_errors`."""
        if self.ridge:
            path = self.nested_weights(examples[0][:, :columns], examples[1])
            return NestedErrors.of(path, *examples)
        options: dict = {"rcond": self.rcond, "tolerance": self.tolerance, "repair": repair}
        return nested_errors(*examples, columns=columns, **options)

    def cost(self, rows: int, columns: int, over: Over) -> float:
        counts = [count or columns for count in over["features"]]
        fits = len(counts) * len(over["ridge"]) * len(over["step"])
        predicting = 4 * fits * rows * max(counts)
        if _suits_nesting(counts, over["ridge"], over["step"], rows):
            return predicting + len(over["ridge"]) * svd_cost(rows, max(counts))
        return predicting + sum(svd_cost(rows, count) for count in counts)

    def predict(
        self, key: Array, sample: sources.Sample, over: Over, weights: Array | None = None
    ) -> Array:
        design, weighting = sample.flat().inputs, Weighting(len(sample.y_train), weights)
        counts = [count or design.shape[1] for count in over["features"]]
        return self.on_design(design, sample.y_train, weighting, {**over, "features": counts})

    def on_design(self, design: Array, Y: Array, weighting: Weighting, over: Over) -> Array:
        """`predict` for a matrix whose first rows are for training. Features may number 0."""
        counts, ridges, steps = (
            over["features"],
            np.array(over["ridge"], design.dtype),
            over["step"],
        )
        require_columns(counts, design)
        offset = weighting.mean(Y) if self.intercept else jnp.zeros_like(Y[:1])
        if self.intercept:
            design, Y = weighting.centred(design), weighting.centred(Y)
        reduced = weighting.contrasts if self.intercept else weighting.scaled
        Y, rows = reduced(Y), weighting.rows - int(self.intercept)

        def by_svd(X: Array, p: Array) -> Array:
            # With a ridge no singular value needs dropping, which spares a second SVD.
            rcond = 0 if ridges.all() else self.rcond
            problem = leading_spectral(reduced(X), Y, rows, p, rcond)
            if list(steps) == [None]:
                return problem.ridge(jnp.asarray(ridges)).transpose(1, 2, 0)[:, None]
            problem = problem._replace(n=weighting.total.astype(X.dtype))

            def descend(ridge: Array) -> Array:
                lr = problem.step_limit(ridge) / 2 if self.lr is None else self.lr
                return problem.descent(ridge, jnp.asarray(lr, X.dtype), jnp.array(steps))

            return jax.vmap(descend)(jnp.asarray(ridges)).transpose(0, 2, 3, 1)

        # Only the default cutoff is sure to tell rows of padding from tiny singular values.
        padded = weighting.weights is not None
        if _suits_nesting(counts, over["ridge"], steps, weighting.n) and not (
            padded and self.rcond is not None
        ):
            design = design[:, : max(counts)]
            paths = self._paths(reduced(design[: weighting.n]), Y, ridges, rows if padded else None)
            chosen = jnp.pad(paths, ((0, 0), (1, 0), (0, 0), (0, 0)))[:, np.array(counts)]
            fitted = jnp.einsum("rfpt,mp->frmt", chosen, design)[:, :, None]
        else:
            fitted = on_leading_columns(by_svd, design, weighting.n, counts)
        return fitted + offset[None, None, None]

    def _paths(self, X: Array, Y: Array, ridges: np.ndarray, rows: Array | None) -> Array:
        """``(ridges, fits, columns, targets)``. If ``rows`` is given, the later ones are zero."""

        def path(X: Array, Y: Array) -> Array:
            return min_norm_path(
                X, Y, rcond=self.rcond, tolerance=max(self.tolerance, _HARMLESS_ERROR)
            )

        paths, positive = [], ridges > 0
        if not positive.all():
            # Among far more rows than columns, a few that are zero do no harm.
            if rows is None or len(X) > 2 * X.shape[1] + 50:
                paths.append(path(X, Y)[None])
            else:
                paths.append(past_zero_rows(path, X, Y, rows)[None])
        if positive.any():
            paths.append(lax.map(lambda ridge: path(*_penalised(X, Y, ridge)), ridges[positive]))
        places = np.where(positive, np.cumsum(positive) - int(positive.all()), 0)
        return jnp.concatenate(paths)[places]


def past_zero_rows(path: Callable[[Array, Array], Array], X: Array, y: Array, rows: Array) -> Array:
    """The minimum-norm ``path`` of a system of which only the first ``rows`` are not zero.

    Zero rows would make every wide fit singular. Each is given a column of its own, ahead of X's,
    whose weight comes out as 0. One shape then serves every number of rows.
    """
    (height, columns), spare = X.shape, len(X) - rows
    unit = jnp.sqrt(jnp.sum(X**2) / columns) + jnp.finfo(X.dtype).tiny ** 0.25
    padded = jnp.roll(
        jnp.concatenate([X, unit * jnp.eye(height, dtype=X.dtype)], axis=1), spare, axis=1
    )
    fits = lax.dynamic_slice_in_dim(path(padded, y), spare, columns, axis=0)
    return lax.dynamic_slice_in_dim(fits, spare, columns, axis=1)


def _suits_nesting(
    counts: Sequence[int], ridges: Sequence[float], steps: Sequence[int | None], n: int
) -> bool:
    """Whether there are many numbers of features, and few between them that nobody asked for."""
    many = len(counts) >= _NESTED_FITS * len(ridges)
    return list(steps) == [None] and many and max(counts) < 4 * len(counts) + n


def _penalised(X: Array, y: Array, ridge: float | Array) -> tuple[Array, Array]:
    """A ridge problem as least squares with one more row per weight."""
    p = X.shape[1]
    X = jnp.concatenate([X, ridge**0.5 * jnp.eye(p, dtype=X.dtype)])
    return X, jnp.concatenate([y, jnp.zeros((p, *y.shape[1:]), y.dtype)])
