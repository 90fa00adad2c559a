"""Codebooks: fitting one to a matrix, training through it, and rounding to whole numbers."""

import jax
import jax.numpy as jnp
from jax import Array, lax

# A codebook's entries are whole multiples of a power of two, and at most 2^PRECISION of them.
PRECISION = 5
_LLOYD_STEPS = 20


def fit_codebook(matrix: Array, mask: Array, levels: int) -> Array:
    """k-means of the unpruned entries, from an even spread over their range (Han et al. 2016)."""

    def improve(_: Array, codebook: Array) -> Array:
        members = (_nearest(matrix, codebook) == jnp.arange(levels)[:, None, None]) & mask[None]
        counts = members.sum(axis=(1, 2), dtype=matrix.dtype)
        sums = jnp.where(members, matrix[None], 0).sum(axis=(1, 2))
        return jnp.where(counts > 0, sums / jnp.maximum(counts, 1), codebook)

    kept = jnp.where(mask, matrix, 0)
    return lax.fori_loop(0, _LLOYD_STEPS, improve, jnp.linspace(kept.min(), kept.max(), levels))


def quantised(matrix: Array, codebook: Array) -> Array:
    """The values that will be coded. Gradients pass straight through to both arguments."""
    integers, exponent = _rounded(lax.stop_gradient(codebook))
    coded = jnp.ldexp(integers, exponent) + _gradient_only(codebook)
    return coded[_nearest(matrix, codebook)] + _gradient_only(matrix)


@jax.jit
def whole_numbers(matrix: Array, codebook: Array) -> tuple[Array, Array]:
    """`quantised`, as integers and the exponent of their unit."""
    integers, exponent = _rounded(codebook)
    return integers.astype(jnp.int32)[_nearest(matrix, codebook)], exponent


def _rounded(codebook: Array) -> tuple[Array, Array]:
    codebook = jnp.where(jnp.isfinite(codebook), codebook, 0)
    exponent = jnp.frexp(jnp.abs(codebook).max())[1] - PRECISION
    return jnp.round(jnp.ldexp(codebook, -exponent)), exponent


def _nearest(matrix: Array, codebook: Array) -> Array:
    order = jnp.argsort(codebook).astype(jnp.int32)
    ordered = lax.stop_gradient(codebook)[order]
    borders = (ordered[1:] + ordered[:-1]) / 2
    passed = jnp.zeros(matrix.shape, jnp.int32)
    for border in borders:  # unrolled, so that it is one pass over the matrix
        passed += matrix > border
    return order[passed]


def _gradient_only(x: Array) -> Array:
    return x - lax.stop_gradient(x)
