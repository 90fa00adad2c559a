"""An epoch of minibatches, against the same steps in NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from simcap.models.training import Training, train_epoch


@pytest.mark.parametrize("batch_size", [4, 50])
def test_an_epoch_visits_every_example_once_with_a_fresh_key_per_step(batch_size):
    count, optimizer = 10, optax.sgd(1.0)

    def loss(params, rows, key):
        noise = jax.random.uniform(key, (), jnp.float32)
        return -jnp.sum(params["visits"][rows] + noise * params["noise"][rows])

    start = Training.start(dict.fromkeys(("visits", "noise"), np.zeros(count, "f4")), optimizer)
    epoch = jax.jit(lambda k: train_epoch(loss, optimizer, start, np.arange(count), batch_size, k))
    first, second = (epoch(jax.random.key(seed))[0].params for seed in range(2))

    np.testing.assert_array_equal(first["visits"], 1)
    batches = [np.unique(each["noise"], return_counts=True)[1] for each in (first, second)]
    assert sorted(batches[0]) == sorted(batches[1]) == ([2, 4, 4] if batch_size == 4 else [10])
    together = [np.equal.outer(*[np.asarray(each["noise"])] * 2) for each in (first, second)]
    assert (together[0] != together[1]).any() == (batch_size < count)


def test_the_loss_returned_is_the_mean_over_examples():
    values, optimizer = np.arange(7, dtype=np.float32) ** 2, optax.sgd(0.0)
    start = Training.start(np.float32(1), optimizer)

    def epoch(key):
        return train_epoch(lambda w, batch, _: w * batch.mean(), optimizer, start, values, 3, key)

    assert jax.jit(epoch)(jax.random.key(0))[1] == pytest.approx(values.mean())
