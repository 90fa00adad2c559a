"""Measurements in which a diverged descent shows as such, and not as a failure."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

DIVERGED = "share of replicates that diverged"


def diverged(first_loss: ArrayLike, last_loss: ArrayLike) -> Array:
    """Whether the loss has overflowed, or ends above twice its starting value."""
    return ~(jnp.asarray(last_loss) <= 2 * jnp.asarray(first_loss))


def or_infinite(values: ArrayLike) -> Array:
    """The values, with ∞ for the NaN that iterates leave once they have overflowed."""
    return jnp.where(jnp.isnan(values), jnp.inf, values)


def distance(w: ArrayLike, reference: ArrayLike) -> Array:
    """‖w − reference‖/‖reference‖ along the last axis. It is NaN only if the reference is."""
    w, reference = jnp.broadcast_arrays(w, reference)
    size = jnp.linalg.norm(reference, axis=-1)
    return or_infinite(jnp.linalg.norm(w - reference, axis=-1)) / size
