"""Least squares on the leading inputs, with a ridge or stopped early."""

from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from simcap import sources
from simcap.engine.parameters import Parameters, param
from simcap.kernels.nested.errors import NestedErrors, nested_errors
from simcap.kernels.nested.min_norm import min_norm_path
from simcap.kernels.ridge import ridge_path
from simcap.kernels.spectral import leading_spectral
from simcap.learners.leading_columns import on_leading_columns
from simcap.learners.learner import Over
from simcap.sources.scaling import centred, contrasts


class Linear(Parameters):
    """The minimiser of ‖Xw − y‖² + ridge·‖w‖², and the shortest one if there are several.

    One decomposition for each number of features gives every ridge and every step of descent.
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
        "The error allowed to the quick route of kernels.min_norm_path.",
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
        if self.ridge:  # least squares with one more row per weight
            p = X.shape[1]
            X = jnp.concatenate([X, self.ridge**0.5 * jnp.eye(p, dtype=X.dtype)])
            y = jnp.concatenate([y, jnp.zeros((p, *y.shape[1:]), y.dtype)])
        return min_norm_path(X, y, rcond=self.rcond, tolerance=self.tolerance)

    def nested_errors(self, *examples: Array, columns: int, repair: bool = True) -> NestedErrors:
        """The scores of `nested_weights`, for the arguments of `simcap.kernels.nested_errors`."""
        if self.ridge:
            path = self.nested_weights(examples[0][:, :columns], examples[1])
            return NestedErrors.of(path, *examples)
        options: dict = {"rcond": self.rcond, "tolerance": self.tolerance, "repair": repair}
        return nested_errors(*examples, columns=columns, **options)

    def predict(self, key: Array, sample: sources.Sample, over: Over) -> Array:
        n, design, Y = len(sample.y_train), sample.flat().inputs, sample.y_train
        counts = [count or design.shape[1] for count in over["features"]]
        ridges, steps = np.array(over["ridge"], design.dtype), over["step"]
        offset = Y.mean(axis=0) * self.intercept
        if self.intercept:
            design, Y = centred(design[:n], design)[1], contrasts(centred(Y, Y)[0])

        def fit(X: Array, p: Array) -> Array:
            X = contrasts(X) if self.intercept else X
            if list(steps) == [None]:
                # With a ridge no singular value needs dropping, which spares a second SVD.
                return ridge_path(X, Y, ridges, rcond=0 if ridges.all() else self.rcond)[:, None]
            problem = leading_spectral(X, Y, jnp.asarray(n), p, self.rcond)

            def descend(ridge: Array) -> Array:
                lr = problem.step_limit(ridge) / 2 if self.lr is None else self.lr
                return problem.descent(ridge, jnp.asarray(lr, X.dtype), jnp.array(steps))

            return jax.vmap(descend)(jnp.asarray(ridges)).transpose(0, 2, 3, 1)

        fitted = on_leading_columns(fit, design, n, counts)
        return fitted + jnp.broadcast_to(offset, fitted.shape)
