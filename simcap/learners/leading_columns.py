"""Predictions from the first p columns of a design, for a list of p."""

from collections.abc import Callable, Sequence
from itertools import groupby

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from simcap.errors import InputError

# From the training rows, with zeros past the first p columns, and p, to weights of shape
# (..., columns, outputs), or to those and (..., outputs) constants.
Fit = Callable[[Array, Array], Array | tuple[Array, Array]]


def on_leading_columns(fit: Fit, design: Array, n: int, counts: Sequence[int]) -> Array:
    """``(counts, ..., rows, outputs)`` for a design whose first n rows are for training.

    Counts within a factor of two share a compilation, and so pay for the widest of them.
    """
    require_columns(counts, design)

    def alike(counts: list[int]) -> Array:
        columns = design[:, : max(counts[-1], 1)]

        def at(p: Array) -> Array:
            used = jnp.arange(columns.shape[1]) < p
            fitted = fit(jnp.where(used[None, :], columns[:n], 0), p)
            weights, constants = fitted if isinstance(fitted, tuple) else (fitted, None)
            outputs = jnp.einsum("...pt,mp->...mt", weights, columns * used[None, :])
            return outputs if constants is None else outputs + constants[..., None, :]

        return (
            at(jnp.asarray(counts[0]))[None] if len(counts) == 1 else lax.map(at, np.array(counts))
        )

    rising = sorted(counts)
    groups = groupby(rising, lambda p: max(p - 1, 15).bit_length())
    joined = jnp.concatenate([alike(list(group)) for _, group in groups])
    return joined if rising == list(counts) else joined[np.searchsorted(rising, counts)]


def require_columns(counts: Sequence[int], design: Array) -> None:
    if max(counts) > design.shape[1]:
        raise InputError(
            f"features={max(counts)} is more than the {design.shape[1]} columns of the inputs; "
            "lower features, or use RandomFeatures"
        )


def svd_cost(rows: int, columns: int) -> float:
    """Roughly the time of an SVD, in floating-point operations of a large matrix product."""
    return 30.0 * min(rows, columns) ** 2 * max(rows, columns)
