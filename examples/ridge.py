"""A complete experiment outside the package."""

import jax
import jax.numpy as jnp
import numpy as np

import simcap

PENALTIES = np.logspace(-2, 3, 21)


class Ridge(simcap.Experiment):
    """Excess risk of ridge regression, by penalty."""

    n_train: int = simcap.param(40, "Training points.", at_least=1)
    noise_std: float = simcap.param(3.0, "Label noise.", at_least=0)

    def axes(self) -> dict[str, simcap.Axis]:
        return {"penalty": simcap.Axis(PENALTIES, scale="log")}

    def metrics(self) -> dict[str, tuple[str, ...]]:
        return {"excess_risk": ("penalty",)}

    def replicate(self, key: jax.Array) -> dict[str, jax.Array]:
        draws = jax.random.normal(key, (self.n_train + 1, 31), jnp.float64).astype(self.dtype)
        truth, X, noise = draws[0, 1:], draws[1:, 1:], draws[1:, 0]
        U, s, Vt = jnp.linalg.svd(X, full_matrices=False)
        shrink = s / (s**2 + PENALTIES[:, None].astype(self.dtype))
        fits = shrink * (U.T @ (X @ truth + self.noise_std * noise)) @ Vt
        return {"excess_risk": jnp.sum((fits - truth) ** 2, axis=1)}
