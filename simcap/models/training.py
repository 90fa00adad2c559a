"""An epoch of shuffled minibatches, for any loss and any optax optimiser."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

if TYPE_CHECKING:
    import optax

# From parameters, a batch of examples and a key of that step's own, to a scalar.
Loss = Callable[[Any, Any, Array], Array]


class Training(NamedTuple):
    """Parameters, as a pytree of arrays, and what the optimiser remembers about them."""

    params: Any
    optimizer_state: Any

    @classmethod
    def start(cls, params: Any, optimizer: "optax.GradientTransformation") -> "Training":
        return cls(params, optimizer.init(params))


def train_epoch(
    loss: Loss,
    optimizer: "optax.GradientTransformation",
    training: Training,
    examples: Any,
    batch_size: int,
    key: Array,
) -> tuple[Training, Array]:
    """Visit every example once, in a fresh random order, with one step per minibatch.

    Args:
        examples: a pytree of arrays with one row per example. A batch has the same structure.
        batch_size: the rows left over make a last, shorter batch, which is compiled separately.

    Returns:
        The new state, and the mean over the examples of the losses met on the way.
    """
    count = len(jax.tree.leaves(examples)[0])
    size = min(batch_size, count)
    whole, rest = divmod(count, size)
    order_key, steps_key = jax.random.split(key)
    order, keys = shuffled(order_key, count), jax.random.split(steps_key, whole + 1)

    def step(training: Training, inputs: tuple[Array, Array]) -> tuple[Training, Array]:
        rows, key = inputs
        batch = jax.tree.map(lambda array: _take(array, rows), examples)
        value, gradient = jax.value_and_grad(loss)(training.params, batch, key)
        updates, state = optimizer.update(gradient, training.optimizer_state, training.params)
        params = jax.tree.map(lambda p, u: (p + u).astype(p.dtype), training.params, updates)
        return Training(params, state), value

    batches = order[: whole * size].reshape(whole, size)
    training, values = jax.lax.scan(step, training, (batches, keys[:whole]))
    total = size * values.sum()
    if rest:
        training, value = step(training, (order[whole * size :], keys[whole]))
        total += rest * value
    return training, total / count


def shuffled(key: Array, count: int) -> Array:
    """A random order of ``count`` rows."""
    return jax.random.permutation(key, jnp.arange(count, dtype=jnp.int32))


def _take(array: Array, rows: Array) -> Array:
    return jnp.asarray(array).at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)
