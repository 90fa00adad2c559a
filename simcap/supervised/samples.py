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
    if data.standardized.size:
        flags, spread = data.standardized[None, :], x_train.std(axis=0, keepdims=True)
        centre = jnp.where(flags, x_train.mean(axis=0, keepdims=True), 0)
        scale = jnp.where(flags & (spread > 0), spread, 1)
        x_train, x_test = (x_train - centre) / scale, (x_test - centre) / scale
    label_type = jnp.int32 if data.n_classes else dtype
    return Sample(
        scaled_inputs(x_train, dtype),
        jnp.asarray(data.y_train)[rows].astype(label_type),
        scaled_inputs(x_test, dtype),
        jnp.asarray(data.y_test)[:n_test].astype(label_type),
    )
