"""Choosing which weights to keep."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array, lax


def keep_highest(scores: Sequence[Array], count: Array) -> list[Array]:
    """Masks of the ``count`` highest of all the positive scores; fewer if some tie at the cut.

    Positive floats sort as their bits do, so the cut is found bit by bit, far faster than by a
    sort.
    """
    ranks = [lax.bitcast_convert_type(score.astype(jnp.float32), jnp.int32) for score in scores]

    def settle(bit: Array, cut: Array) -> Array:
        higher = cut | (jnp.int32(2**30) >> bit.astype(jnp.int32))
        reaching = sum(jnp.sum(rank >= higher, dtype=jnp.int32) for rank in ranks)
        return jnp.where(reaching > count, higher, cut)

    cut = lax.fori_loop(0, 31, settle, jnp.int32(0))
    return [rank > cut for rank in ranks]
