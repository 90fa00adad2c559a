"""An epoch of shuffled minibatches, for any loss and any optax optimiser."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from simcap.kernels.arrays import x64_enabled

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
    order = jax.random.permutation(order_key, jnp.arange(count, dtype=jnp.int32))
    keys = jax.random.split(steps_key, whole + 1)

    def step(training: Training, inputs: tuple[Array, Array]) -> tuple[Training, Array]:
        return _step(loss, optimizer, training, _take(examples, inputs[0]), inputs[1])

    batches = order[: whole * size].reshape(whole, size)
    training, values = jax.lax.scan(step, training, (batches, keys[:whole]))
    total = size * values.sum()
    if rest:
        training, value = step(training, (order[whole * size :], keys[whole]))
        total += rest * value
    return training, total / count


def train_in_order(
    loss: Loss,
    optimizer: "optax.GradientTransformation",
    training: Training,
    examples: Any,
    batch_size: int,
    key: Array,
    order: Array,
    count: int | Array,
) -> Training:
    """An epoch on the examples ``order[:count]``. All counts share a compilation, if it is traced.

    The loss gets each batch as ``(examples, weights)`` and must return the weighted sum. A short
    last batch is filled up with examples of weight 0.
    """
    places = jnp.arange(batch_size, dtype=jnp.int32)
    dtype = jax.tree.leaves(training.params)[0].dtype

    def step(index: Array, training: Training) -> Training:
        first = index * batch_size
        share = 1 / jnp.minimum(count - first, batch_size).astype(dtype)
        weights = jnp.where(first + places < count, share, 0)
        batch = _take(examples, _take(order, (first + places) % count))
        return _step(loss, optimizer, training, (batch, weights), jax.random.fold_in(key, index))[0]

    return jax.lax.fori_loop(0, -(-count // batch_size), step, training)


def shuffled(key: Array, size: int, count: int | Array) -> Array:
    """``range(size)``, with its first ``count`` numbers in a random order.

    One 32-bit draw per row decides, so the order of those does not depend on ``size``.
    """
    rows, draws = jnp.arange(size, dtype=jnp.uint32), jax.random.bits(key, (size,), jnp.uint32)
    draws = jnp.where(rows < jnp.uint32(count), draws, ~jnp.uint32(0))
    if not x64_enabled():
        return jnp.argsort(draws, stable=True).astype(jnp.int32)
    # The same order. A CPU sorts one array of integers six times faster than a pair of them.
    packed = jax.lax.sort(draws.astype(jnp.uint64) << 32 | rows, is_stable=False)
    return packed.astype(jnp.uint32).astype(jnp.int32)


def _step(
    loss: Loss,
    optimizer: "optax.GradientTransformation",
    training: Training,
    batch: Any,
    key: Array,
) -> tuple[Training, Array]:
    value, gradient = jax.value_and_grad(loss)(training.params, batch, key)
    updates, state = optimizer.update(gradient, training.optimizer_state, training.params)
    params = jax.tree.map(lambda p, u: (p + u).astype(p.dtype), training.params, updates)
    return Training(params, state), value


def _take(examples: Any, rows: Array) -> Any:
    def take(array: Array) -> Array:
        return (
            jnp.asarray(array).at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)
        )

    return jax.tree.map(take, examples)
