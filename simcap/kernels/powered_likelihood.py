"""The expected power of a Gaussian likelihood, and the α objective (Ortega's thesis, app. A)."""

import jax.numpy as jnp
from jax import Array

from simcap.kernels.domains import FINITE, NON_NEGATIVE, POSITIVE, Domain, checked
from simcap.kernels.logarithms import log1p_over

_POINT = {"y": FINITE, "mean": FINITE, "var": NON_NEGATIVE, "noise_var": POSITIVE}
_POINTS = {name: domain._replace(axes=1) for name, domain in _POINT.items()}


@checked(**_POINT, alpha=NON_NEGATIVE)
def expected_powered_likelihood(
    y: Array, mean: Array, var: Array, noise_var: Array, alpha: Array
) -> Array:
    """E[N(y | f, noise_var)^α] over f ~ N(mean, var), element by element.

    With σ² for the noise it is (2πσ²/α)^½ (2πσ²)^(−α/2) N(y | mean, var + σ²/α).

    >>> round(float(expected_powered_likelihood(0.0, 0.0, 0.5, 0.5, 1.0)), 4)  # N(0 | 0, 1)
    0.3989
    """
    return jnp.exp(alpha * _per_unit_power(y, mean, var, noise_var, alpha))


@checked(**_POINT, alpha=NON_NEGATIVE)
def log_expected_powered_likelihood(
    y: Array, mean: Array, var: Array, noise_var: Array, alpha: Array
) -> Array:
    """The logarithm of `expected_powered_likelihood`, finite where that underflows."""
    return alpha * _per_unit_power(y, mean, var, noise_var, alpha)


@checked(**_POINTS, alpha=NON_NEGATIVE, kl=Domain(lambda x: x >= 0, "a number, at least 0"))
def alpha_objective(
    y: Array, mean: Array, var: Array, noise_var: Array, alpha: Array, kl: Array
) -> Array:
    """Σᵢ log E[N(yᵢ | fᵢ, noise_var)^α]/α − kl, to be maximised. At α = 0 it is the ELBO.

    Args:
        y, mean, var, noise_var: ``(..., n)`` or scalars, with fᵢ ~ N(meanᵢ, varᵢ).
        alpha, kl: ``(...)``. The second is the divergence of the approximation from the prior.
    """
    return jnp.sum(_per_unit_power(y, mean, var, noise_var, alpha[..., None]), axis=-1) - kl


def _per_unit_power(y: Array, mean: Array, var: Array, noise_var: Array, alpha: Array) -> Array:
    """log E[N^α]/α, in a form that is smooth through α = 0."""
    spread = var / noise_var * log1p_over(alpha * var / noise_var)
    misfit = (y - mean) ** 2 / (noise_var + alpha * var)
    return -(jnp.log(2 * jnp.pi * noise_var) + spread + misfit) / 2
