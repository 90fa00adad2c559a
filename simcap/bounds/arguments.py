"""What the bounds accept, and how their arithmetic is kept from rounding down."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from simcap.kernels.domains import Domain

# Each argument is rounded the way that raises a bound.
RISK = Domain(lambda x: (x >= 0) & (x <= 1), "a mean loss in [0, 1]; rescale the loss", "up")
DIVERGENCE = Domain(lambda x: x >= 0, "a number, at least 0, or infinity", "up")
COUNT = Domain(lambda x: (x >= 1) & (x < np.inf), "a count of at least 1", "down")
TWO_OR_MORE = Domain(lambda x: (x >= 2) & (x < np.inf), "a count of at least 2", "down")
DELTA = Domain(lambda x: (x > 0) & (x < 1), "a failure probability above 0 and below 1", "down")
PAC_BAYES = {"risk": RISK, "kl": DIVERGENCE, "n": COUNT, "delta": DELTA}


def round_up(value: Array, roundings: int = 8) -> Array:
    """A non-negative value, raised past a relative error of ``roundings`` machine epsilons."""
    return value * (1 + roundings * float(jnp.finfo(value.dtype).eps))


def maurer_term(n: Array, delta: Array) -> Array:
    """log(2√n/δ), as a sum of non-negative terms that cannot overflow."""
    return jnp.log(2 * jnp.sqrt(n)) - jnp.log(delta)
