"""Double descent in linear regression (Ortega's thesis, appendix A)."""

from typing import ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from simcap import theory
from simcap.engine.experiment import Experiment, Measurements
from simcap.engine.parameters import param
from simcap.kernels.nested import min_norm_path
from simcap.kernels.sampling import standard_normal, wishart_factor
from simcap.results.layout import Axis, Metric, Theory


class DoubleDescent(Experiment):
    """Test error of minimum-norm least squares as the number of features passes n.

    Each replicate draws Gaussian inputs, true weights and noise, and fits the first p columns
    for every p.
    """

    default_replicates: ClassVar[int] = 200

    n_train: int = param(50, "Training points.", at_least=1)
    n_test: int = param(10_000, "Fresh test points per replicate.", at_least=1)
    true_dim: int = param(10, "Leading features whose true weight is N(0, 1), not 0.", at_least=0)
    max_features: int | None = param(None, "The largest p; null is twice n_train.", at_least=1)
    noise_var: float = param(2.0, "Variance of the label noise.", at_least=0)
    test: Literal["wishart", "points", "exact"] = param(
        "wishart",
        "points draws the test set; wishart draws only its second moments, which gives test "
        "errors of the same law; exact is the population risk.",
    )

    @property
    def largest_p(self) -> int:
        return self.max_features or 2 * self.n_train

    def axes(self) -> dict[str, Axis]:
        p = range(1, self.largest_p + 1)
        return {"p": Axis(p, "number of features p", marks={"p = n": self.n_train})}

    def metrics(self) -> dict[str, Metric]:
        return {
            "test_mse": Metric(("p",), "test MSE", "log"),
            "train_mse": Metric(("p",), "training MSE"),
            "weight_norm": Metric(("p",), "weight norm ‖w‖", "log"),
        }

    def replicate(self, key: Array) -> Measurements:
        n, p = self.n_train, self.largest_p
        dimension = max(p, self.true_dim)
        train_key, test_key = jax.random.split(key)

        # A point is its features and then its unit noise, so that its label is point · truth.
        # The row after the training points supplies the true weights.
        draws = standard_normal(train_key, (n + 1, dimension + 1)).astype(self.dtype)
        points = draws[:n]
        signal = jnp.pad(draws[n, : self.true_dim], (0, dimension - self.true_dim))
        truth = jnp.append(signal, jnp.sqrt(self.noise_var).astype(self.dtype))

        # A Gaussian design has full rank, so any cutoff could only shave the peak.
        weights = min_norm_path(points[:, :p], points @ truth, rcond=0, tolerance=1e-9)
        errors = jnp.pad(weights, ((0, 0), (0, dimension + 1 - p))) - truth[None, :]
        return {
            "test_mse": self._test_mse(test_key, errors),
            "train_mse": _squared_norms(errors @ points.T) / n,
            "weight_norm": jnp.sqrt(_squared_norms(weights)),
        }

    def _test_mse(self, key: Array, errors: Array) -> Array:
        if self.test == "exact":
            return _squared_norms(errors)
        if self.test == "wishart":
            points = wishart_factor(key, self.n_test, errors.shape[1])
        else:
            points = standard_normal(key, (self.n_test, errors.shape[1]))
        return _squared_norms(errors @ points.astype(self.dtype).T) / self.n_test

    def theory(self) -> dict[str, Theory]:
        setting = (np.arange(1, self.largest_p + 1), self.n_train, self.true_dim, self.noise_var)
        index = theory.risk_tail_index(*setting)
        return {
            "test_mse": Theory(theory.min_norm_risk(*setting), tail_index=index),
            "train_mse": Theory(theory.min_norm_train_mse(*setting), tail_index=np.inf),
            # The norm's mean has no closed form, but its tail is the square root of the risk's.
            "weight_norm": Theory(np.where(2 * index <= 1, np.inf, np.nan), tail_index=2 * index),
        }


def _squared_norms(rows: Array) -> Array:
    return rows**2 @ jnp.ones(rows.shape[1], rows.dtype)
