"""The inverse kl, against mpmath."""

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simcap import bounds

pytestmark = pytest.mark.usefixtures("x64")
DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def exact_kl(q, p):
    with mpmath.workdps(80):
        q, p = mpmath.mpf(q), mpmath.mpf(p)
        if p == 1:
            return mpmath.inf
        hits = q * mpmath.log(q / p) if q else 0
        return hits + (1 - q) * (mpmath.log1p(-q) - mpmath.log1p(-p))


@DTYPES
def test_it_never_rounds_down_and_is_within_16_epsilons(dtype):
    rng = np.random.default_rng(0)
    small = 10 ** rng.uniform(-16, 0, 1000)
    q = np.concatenate([rng.random(1000), small, 1 - small, np.zeros(100)]).astype(dtype)
    exponents = rng.uniform(-25, 2, q.size), rng.uniform(-4, 1.5, q.size)
    c = (10 ** np.where(rng.random(q.size) < 0.4, *exponents)).astype(dtype)
    p = bounds.kl_inverse(q, c)
    assert p.dtype == dtype
    assert np.all((q <= p) & (p <= 1))
    shrink = 1 - 16 * float(np.finfo(dtype).eps)
    for risk, budget, bound in zip(q.tolist(), c.tolist(), p.tolist(), strict=True):
        assert exact_kl(risk, bound) >= budget
        assert bound * shrink <= max(risk, 1e-15) or exact_kl(risk, bound * shrink) <= budget


@DTYPES
def test_the_edges_are_exact(dtype):
    q, c, expected = np.array(
        [(0, 0, 0), (0.3, 0, 0.3), (1, 0, 1), (1, 0.5, 1), (0, np.inf, 1), (0.3, np.inf, 1)], dtype
    ).T
    assert_array_equal(bounds.kl_inverse(q, c), expected)


@DTYPES
def test_the_mistakes_of_public_code(dtype):
    subnormal = np.finfo(dtype).smallest_subnormal
    q, c = np.array(
        [(0, 0.01), (0.9999, 1e-3), (0.98, 0.02), (0, subnormal), (subnormal, 0), (0.5, subnormal)],
        dtype,
    ).T
    at_zero, near_one, past_99, *tiny = np.asarray(bounds.kl_inverse(q, c))
    assert_allclose(at_zero, -np.expm1(-0.01), rtol=1e-5)  # not NaN
    assert 0.9999 < near_one <= 1  # not 0
    assert 0.996 < past_99 < 0.997  # not clipped at .99
    assert tiny[0] >= subnormal
    assert tiny[1] == subnormal
    assert tiny[2] > 0.5


def test_python_floats_are_rounded_up_into_float32():
    assert float(np.float32(0.7)) < 0.7
    with jax.enable_x64(False):
        assert float(bounds.kl_inverse(0.7, 0.0)) >= 0.7
        assert float(bounds.kl_inverse(0.0, 1e-60)) >= 1e-60
        assert bounds.kl_inverse(0.0, 1e60) == 1
        assert exact_kl(0.7, float(jax.jit(bounds.kl_inverse)(0.7, 0.01))) >= 0.01


def test_the_gradient_is_implicit_and_finite_at_the_edges():
    q = np.array([0.1, 1e-6, 0.9, 0.3, 0, 0, 1, 0.3, 0.3])
    c = np.array([0.05, 1e-4, 0.3, 1e-10, 0, 0.1, 0.1, 0, np.inf])
    p, (by_q, by_c) = jax.vmap(jax.value_and_grad(bounds.kl_inverse, (0, 1)))(q, c)
    assert np.all(np.isfinite(by_q) & np.isfinite(by_c) & (by_q >= 0) & (by_c >= 0))
    q, p = q[:4], np.asarray(p[:4])
    slope = (1 - q) / (1 - p) - q / p
    assert_allclose(by_c[:4], 1 / slope, rtol=1e-8)
    assert_allclose(by_q[:4], np.log(p * (1 - q) / (q * (1 - p))) / slope, rtol=1e-8)


def test_binary_kl():
    q = np.array([0, 0.2, 0.2, 0.9, 1e-30, 0.5])
    p = np.array([0.3, 0.2 + 1e-12, 0.9, 0.1, 0.5, 1])
    expected = [float(exact_kl(*pair)) for pair in zip(q, p, strict=True)]
    assert_allclose(bounds.binary_kl(q, p), expected, rtol=1e-13)
    ends = bounds.binary_kl(jnp.array([0, 1, 1, 0, 1, 0.5]), jnp.array([0, 1, 0.5, 1, 0, 0]))
    assert_allclose(ends, [0, 0, np.log(2), np.inf, np.inf, np.inf])
