"""The general scan, against optax stepped by hand."""

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import optax
import pytest

from simcap.kernels import descend, log_margin_loss, log_steps
from simcap.kernels.trajectories import Descent

pytestmark = pytest.mark.usefixtures("x64")
START = {"a": np.array([1.0, -2.0]), "b": np.array(0.5)}


def loss(params):
    return jnp.sum(params["a"] ** 4) + jnp.cosh(params["b"] - params["a"][0])


def test_log_steps_are_distinct_and_span_the_run():
    for steps, count in np.random.default_rng(0).integers(2, 200, (300, 2)):
        chosen = log_steps(steps, count)
        assert (chosen[0], chosen[-1], len(chosen)) == (1, steps, min(steps, count))
        assert (np.diff(chosen) > 0).all()
    assert log_steps(50, 1).tolist() == [50]


def test_the_records_are_those_of_optax_stepped_by_hand():
    optimizer, params, record = optax.adam(0.1), START, [0, 1, 2, 7, 12]
    memory, by_hand, gradient = optimizer.init(params), [params], jax.jit(jax.grad(loss))
    for _ in range(record[-1]):
        change, memory = optimizer.update(gradient(params), memory)
        by_hand.append(params := optax.apply_updates(params, change))
    records = descend(loss, START, optimizer, record)
    for name in START:
        np.testing.assert_allclose(records[name], [by_hand[k][name] for k in record], rtol=1e-12)


def test_blocks_give_the_same_stochastic_descent_as_one_scan():
    def noisy(w, key):
        return w * jax.random.normal(key)

    key, record = jax.random.key(0), [0, 3, 4, 9, 12]
    descent = Descent(noisy, jnp.array(0.0), optax.sgd(1.0), key)
    advance = jax.jit(lambda progress, done: descent.advance(progress, record, done, 4))
    progress = descent.start(record)
    for done in (0, 4, 8):
        progress = advance(progress, done)
    kicks = [0, *(jax.random.normal(jax.random.fold_in(key, k)) for k in range(12))]
    np.testing.assert_allclose(progress.records, -np.cumsum(kicks)[record], rtol=1e-12)


def test_a_million_steps_need_no_more_memory_than_a_thousand():
    def scratch_bytes(steps):
        run = jax.jit(lambda start: descend(loss, start, optax.sgd(0.01), log_steps(steps, 30)))
        memory = run.lower(START).compile().memory_analysis()
        return memory.temp_size_in_bytes + memory.output_size_in_bytes

    assert 0 < scratch_bytes(10**6) <= scratch_bytes(10**3)


def test_it_is_batched_and_differentiated_in_the_step_size():
    def last(lr):
        return descend(lambda w: w**2 / 2, jnp.array(1.0), optax.sgd(lr), [5])[0]

    lrs = np.array([0.1, 0.5, 1.5])
    np.testing.assert_allclose(jax.vmap(jax.grad(last))(lrs), -5 * (1 - lrs) ** 4)


@pytest.mark.parametrize("name", ["logistic", "exponential"])
def test_the_log_loss_and_its_gradient_are_right_at_any_margin(name):
    def exact(m):
        each = [mpmath.exp(-m), mpmath.exp(-m - 1)]
        return mpmath.log(sum(map(mpmath.log1p, each) if name == "logistic" else each) / 2)

    ours = jax.jit(jax.value_and_grad(lambda m: log_margin_loss(jnp.stack([m, m + 1]), name)))
    for margin in (-1e4, -3.0, 0.0, 20.0, 36.5, 800.0, 1e6):
        with mpmath.workdps(40):
            expected = float(exact(mpmath.mpf(margin))), float(mpmath.diff(exact, margin))
        np.testing.assert_allclose(ours(margin), expected, rtol=1e-9)
