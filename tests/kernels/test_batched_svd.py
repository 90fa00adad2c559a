"""A GPU's SVD: its numerics against NumPy on this device, and the programs lowered for CUDA."""

import math
import re

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from platforms import with_gpu_branches
from sklearn.linear_model import LinearRegression, Ridge

from simcap import learners
from simcap.engine.memory import peak_bytes
from simcap.kernels import batched_svd as route
from simcap.kernels.decompositions import singular_values, svd
from simcap.learners.learner import predictions
from simcap.sources import Sample

pytestmark = pytest.mark.usefixtures("x64", "fresh_traces")


@pytest.fixture(scope="module")
def fresh_traces():
    """The kernels are jitted, and would keep one platform's branches for another's tests."""
    jax.clear_caches()
    yield
    jax.clear_caches()


def hard_matrices(n, p, dtype):
    rng, k, info = np.random.default_rng(0), min(n, p), np.finfo(dtype)
    plain = rng.normal(size=(n, p))
    U, _, Vt = np.linalg.svd(plain, full_matrices=False)
    matrices = [
        plain,
        U * np.geomspace(1, info.eps, k) @ Vt,
        U @ Vt,  # every singular value is 1
        plain * np.geomspace(info.eps, 1, p),
        plain[:, :3] @ rng.normal(size=(3, p)),
        plain * np.outer(np.arange(n) < n // 2, np.arange(p) < p - 2),  # padded with zeros
        np.vander(rng.uniform(-1, 1, n), p),
        np.ones((n, p)),
        np.eye(n, p),
        np.zeros((n, p)),
        plain * float(info.max) ** 0.75,
        plain * float(info.tiny) ** 0.6,
    ]
    return np.array(matrices, dtype)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("shape", [(200, 10), (7, 40), (70, 33), (40, 40), (50, 100)])
def test_the_factors_are_numpys_on_hard_matrices(shape, dtype):
    A, allowed = hard_matrices(*shape, dtype), 4 * max(shape) * np.finfo(dtype).eps
    both = jax.jit(with_gpu_branches(lambda A: (*jax.vmap(svd)(A), singular_values(A))))(A)
    assert {part.dtype for part in both} == {A.dtype}
    U, s, Vt, alone = (np.asarray(part, float) for part in both)
    expected = np.linalg.svd(A.astype(float), compute_uv=False)
    size = np.where(expected[:, :1] > 0, expected[:, :1], 1)
    for values in (s, alone):
        assert_allclose(values / size, expected / size, 0, allowed)
    assert_allclose((U * s[:, None] @ Vt - A) / size[..., None], 0, 0, allowed)
    for products in (U.mT @ U, Vt @ Vt.mT):
        assert_allclose(products - np.eye(min(shape)), 0, 0, allowed)


def test_a_matrix_that_is_not_finite_spoils_only_its_own_factors():
    A = np.random.default_rng(0).normal(size=(8, 40, 34))
    A[2, 0, 0], A[5, 1, 1] = np.inf, np.nan
    sound = np.isfinite(A).all(axis=(1, 2))
    U, s, Vt = map(np.asarray, jax.jit(with_gpu_branches(svd))(A))
    assert all(np.isnan(part[~sound]).all() for part in (U, s, Vt))
    assert_allclose((U * s[:, None] @ Vt)[sound], A[sound], 0, 1e-12)


def test_rotations_that_do_not_settle_give_nan(monkeypatch):
    monkeypatch.setattr(route, "_MOST_SWEEPS", 2)
    A = np.array([np.eye(34), *np.random.default_rng(0).normal(size=(7, 34, 34))])
    s = jax.jit(lambda A: route.batched_singular_values(A))(A)
    assert (s[0] == 1).all()
    assert np.isnan(s[1:]).all()


@pytest.mark.parametrize("shape", [(40, 34), (5, 40)])
def test_derivatives_match_differences_in_either_order_with_batching(shape):
    A, dA, weights = np.random.default_rng(0).normal(size=(3, 8, *shape))

    def value(factors, weights):
        U, s, Vt = factors
        return (weights * (U * s[..., None, :] ** 0.5 @ Vt)).sum(axis=(-2, -1))

    def gradients(A):
        each = jax.vmap(jax.grad(lambda A, weights: value(svd(A), weights)))(A, weights)
        return each, jax.grad(lambda A: value(jax.vmap(svd)(A), weights).sum())(A)

    above, below = (value(np.linalg.svd(A + h * dA, False), weights) for h in (1e-6, -1e-6))
    for gradient in jax.jit(with_gpu_branches(gradients))(A):
        assert_allclose((gradient * dA).sum(axis=(1, 2)), (above - below) / 2e-6, 1e-6)


def replicates_of(learner, over):
    def predict(x, y):
        return predictions(learner, jax.random.key(0), Sample(x, y, x[:5], y[:5]), over)

    return with_gpu_branches(jax.vmap(predict))


@pytest.mark.parametrize("shape", [(100, 10), (60, 40), (36, 50)])
def test_linear_is_scikit_learns_ridge_on_a_gpus_route(shape):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(8, *shape)), rng.normal(size=(8, shape[0], 2))
    ours = jax.jit(replicates_of(learners.Linear(), {"ridge": [0, 2.5]}))(x, y)
    for fits, inputs, labels in zip(ours, x, y, strict=True):
        for fit, model in zip(fits, (LinearRegression(), Ridge(2.5)), strict=True):
            assert_allclose(fit[:-5], model.fit(inputs, labels).predict(inputs), 0, 1e-10)


@pytest.mark.parametrize("shape", [(1000, 10), (10, 1000), (1000, 64), (50, 100)])
@pytest.mark.parametrize(
    ("learner", "over"),
    [
        (learners.Linear(), {"ridge": [0, 1]}),
        (learners.Linear(), {"step": [1, 10]}),
        (learners.Logistic(), {"ridge": [0, 1]}),
    ],
)
def test_lowered_for_cuda_every_solver_is_batched_and_within_the_memory_estimate(
    learner, over, shape
):
    count, predict = 20, replicates_of(learner, over)

    def traced(count):
        return jax.jit(predict).trace(np.zeros((count, *shape)), np.zeros((count, shape[0], 2)))

    text = traced(count).lower(lowering_platforms=("cuda",)).as_text()
    calls = re.findall(r"custom_call @cu\w*?solver_(\w+)_ffi.*: \(tensor<([\dx]+)xf64>", text)
    assert "geqrf" in dict(calls)
    for name, sizes in calls:
        *batch, rows, columns = map(int, sizes.split("x"))
        assert math.prod(batch) == count
        # jaxlib loops over the batch in any other call.
        assert name in ("geqrf", "potrf") or (name == "gesvdj" and max(rows, columns) <= 32)
    arrays = re.findall(r"tensor<([\dx]+)xf64>", text)
    largest = max(8 * math.prod(map(int, sizes.split("x"))) for sizes in arrays)
    assert largest <= count * peak_bytes(traced(1).jaxpr.jaxpr)
    assert largest <= count * 8 * 4 * math.prod(shape)
