import jax
import numpy as np
import pytest

from simcap import kernels
from simcap.engine.tracing import _blocks_pool
from simcap.kernels.decompositions import eigenvalues, singular_values

pytestmark = pytest.mark.usefixtures("x64")
RNG = np.random.default_rng(0)


def test_independent_batches_in_one_program_do_not_deadlock():
    X, y = RNG.normal(size=(4, 8, 40, 60)), RNG.normal(size=(8, 40))
    fits = jax.jit(lambda X: [kernels.min_norm(each, y) for each in X])
    assert not _blocks_pool(fits.trace(X).jaxpr)
    for _ in range(10):
        answer = jax.block_until_ready(fits(X))
    np.testing.assert_allclose(answer, (np.linalg.pinv(X) @ y[..., None])[..., 0], atol=1e-12)


def test_nested_batches_and_gradients_match_numpy():
    X = RNG.normal(size=(2, 3, 5, 4))
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    np.testing.assert_allclose(jax.vmap(singular_values, 1, 1)(X), s)
    np.testing.assert_allclose(eigenvalues(X.mT @ X)[..., ::-1], s**2)
    np.testing.assert_allclose(jax.grad(lambda X: singular_values(X).sum())(X), U @ Vt)
