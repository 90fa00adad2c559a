"""Series for sine and logarithm, accurate to float64 rounding.

XLA's CPU backend calls the C library for these one float64 at a time. As polynomials they
vectorise, which matters where drawing the data is most of a simulation's cost.
"""

import math
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array, lax

_SINE = [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(11)]
_ATANH = [2 / (2 * k + 1) for k in range(10)]
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def sin_pi(t: Array) -> Array:
    """sin(πt) for |t| ≤ ½."""
    return t * horner(_SINE, t * t)


def log_positive(x: Array) -> Array:
    """log x for positive, finite, normal float64 x."""
    bits = lax.bitcast_convert_type(x, jnp.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), jnp.float64)  # in [√½, √2)
    s = (mantissa - 1) / (mantissa + 1)
    # Through int32, because AVX2 has no conversion from int64.
    return exponent.astype(jnp.int32).astype(x.dtype) * math.log(2) + s * horner(_ATANH, s * s)


def horner(coefficients: Sequence[float], x: Array) -> Array:
    total = coefficients[-1] * x
    for coefficient in reversed(coefficients[1:-1]):
        total = (total + coefficient) * x
    return total + coefficients[0]
