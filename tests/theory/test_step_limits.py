"""The step-size limits, against the Hessians that JAX differentiates."""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from simcap import theory

pytestmark = pytest.mark.usefixtures("x64")


def limit_at(loss, point):
    hessian = jax.jit(jax.hessian(loss))(point)
    return 2 / np.linalg.eigvalsh(hessian.reshape(point.size, -1))[-1]


def test_diagonal_step_limit():
    rng = np.random.default_rng(0)
    X, u, scale = rng.normal(size=(3, 5)), rng.uniform(0.1, 1, 5), 0.3
    v = scale**2 / u
    w = u**2 - v**2
    limit = limit_at(
        lambda a: jnp.mean((X @ (a[0] ** 2 - a[1] ** 2 - w)) ** 2) / 2, np.array([u, v])
    )
    assert theory.diagonal_step_limit(X, w, scale) == pytest.approx(limit)


def test_factorization_step_limit():
    rng = np.random.default_rng(0)
    sensors, W = rng.normal(size=(5, 3, 3)), rng.normal(size=(3, 3))
    U, s, Vt = np.linalg.svd(W)
    root = np.diag(np.cbrt(s))

    def loss(factors):
        return jnp.sum(jnp.tensordot(sensors, reduce(jnp.matmul, factors) - W) ** 2) / 2

    limit = limit_at(loss, np.array([U @ root, root, root @ Vt]))
    assert theory.factorization_step_limit(sensors, W, 3) == pytest.approx(limit)
