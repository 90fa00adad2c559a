"""From stored examples to the numbers that a model sees."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from simcap.datasets import Dataset


class Sample(NamedTuple):
    """One replicate's examples. Labels are class numbers, or floats in their own units."""

    x_train: Array
    y_train: Array
    x_test: Array
    y_test: Array


def scaled_inputs(x: ArrayLike, dtype: DTypeLike) -> Array:
    """Bytes as numbers in [0, 1], and floats as they are. Nothing is fitted to the data."""
    x = jnp.asarray(x)
    return x.astype(dtype) / 255 if x.dtype == jnp.uint8 else x.astype(dtype)


def draw_sample(key: Array, data: Dataset, n_train: int, n_test: int, dtype: DTypeLike) -> Sample:
    """Random training rows, nested in ``n_train``, and the first ``n_test`` test rows."""
    rows = jax.random.permutation(key, len(data.y_train))[:n_train]
    x_train, x_test = jnp.asarray(data.x_train)[rows], jnp.asarray(data.x_test)[:n_test]
    if data.standardized.size:  # before any cast to float32
        x_train, x_test = standardized(x_train, x_test, data.standardized)
    label_type = jnp.int32 if data.n_classes else dtype
    return Sample(
        scaled_inputs(x_train, dtype),
        jnp.asarray(data.y_train)[rows].astype(label_type),
        scaled_inputs(x_test, dtype),
        jnp.asarray(data.y_test)[:n_test].astype(label_type),
    )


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
