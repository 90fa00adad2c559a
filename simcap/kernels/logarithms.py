"""Differences of logarithms that keep their digits, and their gradients, near zero."""

import jax.numpy as jnp
from jax import Array

from simcap.kernels.elementary import horner

# log(1 + u) = 2 atanh(s) with s = u/(2 + u). For |u| < ¼ this many terms reach float64 rounding.
_ATANH_TAIL = [2 / (2 * k + 3) for k in range(10)]


def is_small(u: Array) -> Array:
    return jnp.abs(u) < 0.25


def log1p_shortfall(u: Array) -> Array:
    """1 − log(1 + u)/u for small u. Elsewhere it is 0, so that no gradient is spoilt."""
    u = jnp.where(is_small(u), u, 0)
    s = u / (2 + u)
    return s - horner(_ATANH_TAIL, s * s) * s * s / (2 + u)


def log1p_over(u: Array) -> Array:
    """log(1 + u)/u, which is 1 at 0."""
    large = jnp.where(is_small(u), 1, u)
    return jnp.where(is_small(u), 1 - log1p_shortfall(u), jnp.log(1 + large) / large)


def excess_over_log(u: Array, log_ratio: Array) -> Array:
    """u − log(1 + u) ≥ 0. The caller supplies the logarithm, which u cannot give near −1."""
    return jnp.where(is_small(u), u * log1p_shortfall(u), u - log_ratio)


def log_quotient(a: Array, b: Array) -> Array:
    """log(a/b), also where the quotient would overflow or underflow."""
    moderate = (a < 1e9 * b) & (b < 1e9 * a)
    return jnp.where(moderate, jnp.log(jnp.where(moderate, a, b) / b), jnp.log(a) - jnp.log(b))
