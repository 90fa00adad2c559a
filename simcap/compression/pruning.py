"""Choosing which weights to keep."""

import jax.numpy as jnp
from jax import Array, lax


def keep_highest(scores: Array, count: Array) -> Array:
    """A mask of the ``count`` highest positive scores; fewer if some tie at the cut.

    Positive floats sort as their bits do, so the cut is found bit by bit, far faster than by a
    sort.
    """
    ranks = lax.bitcast_convert_type(scores.astype(jnp.float32), jnp.int32)

    def settle(bit: Array, cut: Array) -> Array:
        higher = cut | (jnp.int32(2**30) >> bit.astype(jnp.int32))
        return jnp.where(jnp.sum(ranks >= higher, dtype=jnp.int32) > count, higher, cut)

    return ranks > lax.fori_loop(0, 31, settle, jnp.int32(0))
