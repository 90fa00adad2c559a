"""The ways in which inputs are scaled. Whatever is fitted, is fitted on the training rows."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike, DTypeLike


def scaled_inputs(x: ArrayLike, dtype: DTypeLike) -> Array:
    """Bytes as numbers in [0, 1], and floats as they are. Nothing is fitted to the data."""
    x = jnp.asarray(x)
    return x.astype(dtype) / 255 if x.dtype == jnp.uint8 else x.astype(dtype)


def centred(x_train: Any, x_test: Any, used: Any = None) -> tuple[Any, Any]:
    """Both, less the mean of the ``used`` rows of ``x_train``, in JAX's arrays or NumPy's.

    The result is accurate beside each column's spread, however large its mean. A column that is
    constant on those rows, to within rounding, becomes exactly 0 wherever it has that value.
    ``used`` is a ``(rows, 1)`` mask. The rows that it leaves out are shifted like test rows.
    """
    xp = x_train.__array_namespace__()
    over_used = {"axis": 0, "keepdims": True} | ({} if used is None else {"where": used})
    mean = x_train.mean(**over_used)
    # The mean's own rounding error would be left in every row, where a fit takes it for signal.
    remainder = (x_train - mean).mean(**over_used)
    rounding = 4 * xp.finfo(mean.dtype).eps * abs(mean)
    constant = (abs(x_train - mean - remainder) <= rounding).all(**over_used)

    def shifted(x: Any) -> Any:
        deviations = x - mean - remainder
        return xp.where(constant & (abs(deviations) <= rounding), 0, deviations)

    return shifted(x_train), shifted(x_test)


def contrasts(x: Array) -> Array:
    """The n centred rows, rotated into the n − 1 dimensions that they span.

    Inputs and targets that are both rotated have the same least-squares and ridge fits. The
    dimension that is dropped holds only rounding error, which a fit with no rank cutoff would use.
    """
    if len(x) == 1:
        return x
    # The Householder reflection that takes the constant vector to the first axis.
    return x[1:] - x[:1] / (len(x) ** 0.5 + 1)


def imputed(x_train: Array, x_test: Array, used: Array | None = None) -> tuple[Array, Array]:
    """Each NaN as its column's mean over the ``used`` rows of ``x_train``.

    A column that has no value there teaches nothing, and is 0 in the training rows.
    """
    known = ~jnp.isnan(x_train) if used is None else ~jnp.isnan(x_train) & used
    count = jnp.maximum(known.sum(axis=0, keepdims=True), 1)
    mean = jnp.where(known, x_train / count, 0).sum(axis=0, keepdims=True)
    return jnp.where(jnp.isnan(x_train), mean, x_train), jnp.where(jnp.isnan(x_test), mean, x_test)


def standardized(
    x_train: Array, x_test: Array, flags: ArrayLike = True, used: Array | None = None
) -> tuple[Array, Array]:
    """The flagged columns at mean 0 and variance 1 over the ``used`` rows of ``x_train``.

    A column that is constant there, to within rounding, becomes 0 in the test rows too. Nothing
    can be learnt from it, and any scale for it would depend on its unit.
    """
    # Dividing by a power of two is exact, and keeps the squares in range.
    _, exponent = jnp.frexp(jnp.abs(x_train).max(axis=0, keepdims=True))
    unit = jnp.ldexp(jnp.ones_like(x_train[:1]), exponent - 1)
    origin = x_train[:1] / unit
    offsets = x_train / unit - origin
    over_used: dict = {"axis": 0, "keepdims": True, "where": used}
    mean, spread = offsets.mean(**over_used), offsets.std(**over_used)
    varies = spread > 8 * jnp.finfo(spread.dtype).eps

    def scaled(x: Array) -> Array:
        z = (x / unit - origin - mean) / jnp.where(varies, spread, 1)
        return jnp.where(jnp.asarray(flags)[None], jnp.where(varies, z, 0), x)

    return scaled(x_train), scaled(x_test)
