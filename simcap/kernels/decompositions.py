"""Singular value and eigenvalue decompositions that cannot deadlock a CPU.

JAX spreads a batch of them over its thread pool, from a thread of that pool that then waits.
As many independent batches as there are cores therefore wait for ever, and XLA drops an
optimisation barrier before it schedules them. A loop over single matrices never waits.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap


def _looped_on_cpu(decompose: Callable[[Array], Any]) -> Callable[[Array], Any]:
    """``decompose``, over any leading axes and under any number of ``vmap``s."""

    @custom_vmap
    def over_batch(A: Array) -> Any:
        if A.ndim == 2:
            return decompose(A)
        stack = lax.collapse(A, 0, A.ndim - 2)
        parts = lax.platform_dependent(stack, cpu=partial(lax.map, decompose), default=decompose)
        return jax.tree.map(lambda part: part.reshape(A.shape[:-2] + part.shape[1:]), parts)

    @over_batch.def_vmap
    def _(size: int, batched: list[bool], A: Array) -> tuple[Any, Any]:
        parts = over_batch(A)
        return parts, jax.tree.map(lambda _: batched[0], parts)

    # custom_vmap has no reverse derivative.
    differentiable = jax.custom_jvp(over_batch)
    differentiable.defjvp(partial(jax.jvp, decompose))
    return differentiable


svd = _looped_on_cpu(partial(jnp.linalg.svd, full_matrices=False))
singular_values = _looped_on_cpu(jnp.linalg.svdvals)
eigh = _looped_on_cpu(jnp.linalg.eigh)
eigenvalues = _looped_on_cpu(jnp.linalg.eigvalsh)
