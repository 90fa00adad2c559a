"""The scan and the closed form, against plain loops and 60-digit arithmetic."""

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest

from simcap.kernels import gd_closed_form, gd_step_limit, gd_trajectory, log_steps

pytestmark = pytest.mark.usefixtures("x64")
closed_form = jax.jit(gd_closed_form)


def system(seed, n, p, rank):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, p))
    return X, rng.normal(size=n), rng.normal(size=p), 2 * n / np.linalg.norm(X, 2) ** 2


def by_loop(X, y, lr, steps, w):
    iterates = [w]
    for _ in range(steps):
        iterates.append(w := w - lr * X.T @ (X @ w - y) / len(y))
    return np.array(iterates)


def by_matrix_power(X, y, lr, step, w0):
    """One step is an affine map, and mpmath raises it to any power by squaring."""
    n, p = X.shape
    with mpmath.workdps(60):
        A = mpmath.matrix(np.column_stack([X, -y]).tolist())
        change = A.T * A * mpmath.mpf(lr) / n
        change[p, :] = 0
        w = (mpmath.eye(p + 1) - change) ** step * mpmath.matrix([*w0, 1])
    return np.array([float(w[i]) for i in range(p)])


def relative_errors(values, expected):
    return np.linalg.norm(values - expected, axis=-1) / np.linalg.norm(expected, axis=-1)


@pytest.mark.parametrize(("n", "p", "rank"), [(5, 9, 5), (9, 5, 5), (5, 9, 2), (9, 5, 2)])
def test_scan_closed_form_and_loop_agree_at_every_step(n, p, rank):
    trajectory = jax.jit(gd_trajectory, static_argnums=3)
    for seed in range(5):
        X, y, w0, limit = system(seed, n, p, rank)
        # From a half up, the fastest direction's step factor is negative.
        lrs = limit * np.array([1e-6, 0.3, 0.5, 0.75, 0.999, 1.01])
        expected = np.stack([by_loop(X, y, lr, 400, w0) for lr in lrs])
        assert relative_errors(trajectory(X, y, lrs, 400, w0), expected).max() < 1e-9
        exact = closed_form(X, y, lrs[:, None], np.arange(401), w0)
        assert relative_errors(exact, expected).max() < 1e-9


def test_a_million_steps_reach_the_solution_nearest_the_start():
    X, y, w0, limit = system(0, 6, 10, 4)
    inverse = np.linalg.pinv(X)
    starts = np.stack([0 * w0, w0])
    w = gd_trajectory(X, y, limit / 2, 10**6, starts, record=log_steps(10**6, 7))
    assert w.shape == (2, 7, 10)
    assert relative_errors(w[:, -1], inverse @ y + starts - starts @ inverse @ X).max() < 1e-9


def test_the_limit_parts_convergence_from_divergence():
    X, y, _, _ = system(1, 5, 9, 5)
    lrs = gd_step_limit(X) * np.array([0.999, 1.001])
    under, over = gd_trajectory(X, y, lrs, 50_000, record=[50_000])[:, 0]
    assert relative_errors(under, np.linalg.pinv(X) @ y) < 1e-9
    assert np.linalg.norm(over) > 1e30


@pytest.mark.parametrize("step", [0, 1, 7, 10**6 + 1, 10**12, 10**12 + 1])
@pytest.mark.parametrize(
    ("X", "lr"),
    [
        pytest.param(np.diag([1.0, 1e-6, 1e-11]), 1.0, id="tiny singular values"),
        pytest.param(np.outer([1.0, 2, 3], [1, -1, 2]), 0.05, id="rank one"),
        pytest.param(np.diag([1.0, 0.5, 0]), 3.0, id="factor zero"),
        pytest.param(np.diag([1.0, 0.5, 0]), 6.0, id="factor minus one"),
        pytest.param(np.zeros((3, 3)), 1.0, id="zero"),
    ],
)
def test_the_closed_form_in_hard_cases(X, lr, step):
    y, w0 = np.array([1.0, -2.0, 0.5]), np.array([0.3, 0.1, -0.2])
    expected = by_matrix_power(X, y, lr, step, w0)
    np.testing.assert_allclose(closed_form(X, y, lr, step, w0), expected, rtol=1e-9)


def test_float32_stays_float32_and_keeps_the_parity_of_a_large_step():
    X, y, w0, limit = system(2, 5, 9, 5)
    expected = by_loop(X, y, limit / 2, 50, w0)
    with jax.enable_x64(False):
        X, y, w0 = (np.float32(a) for a in (X, y, w0))
        scanned = gd_trajectory(X, y, limit / 2, 50, w0)
        exact = gd_closed_form(X, y, limit / 2, 50, w0)
        flipping = gd_closed_form(X[:1, :1] ** 0, y[:1] ** 0, 2.0, [10**12, 10**12 + 1])
    assert scanned.dtype == exact.dtype == np.float32
    assert relative_errors(scanned, expected).max() < 1e-5
    assert relative_errors(exact, expected[-1]) < 1e-5
    assert flipping[:, 0].tolist() == [0, 2]


def test_batches_of_systems():
    X, y, w0, limit = map(np.stack, zip(*(system(seed, 3, 4, 3) for seed in range(2)), strict=True))
    expected = np.stack([by_loop(X[i], y[i], limit[i] / 3, 2, w0[i]) for i in range(2)])
    mapped = jax.vmap(lambda X, y, lr, w0: gd_trajectory(X, y, lr, 2, w0))
    np.testing.assert_allclose(gd_trajectory(X, y, limit / 3, 2, w0), expected)
    np.testing.assert_allclose(mapped(X, y, limit / 3, w0), expected)
    np.testing.assert_allclose(closed_form(X, y, limit / 3, 2, w0), expected[:, -1])


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_derivatives_match_differences_even_where_singular_values_repeat(shape):
    weights = np.arange(1.0, shape[1] + 1)
    scanned = jax.jit(jax.grad(lambda a: gd_trajectory(*a[:3], 6, a[3])[-1] @ weights))
    exact = jax.jit(jax.grad(lambda a: gd_closed_form(*a[:3], 6, a[3]) @ weights))
    X, y, w0, _ = system(3, *shape, 3)
    rng = np.random.default_rng(0)
    for design in (X, np.eye(*shape), system(4, *shape, 1)[0]):
        at = (design, y, 1.6 * len(y) / np.linalg.norm(design, 2) ** 2, w0)
        way = [rng.normal(size=np.shape(a)) for a in at]
        moved = [[a + h * d for a, d in zip(at, way, strict=True)] for h in (1e-7, -1e-7)]
        ahead, behind = (by_loop(*a[:3], 6, a[3])[-1] @ weights for a in moved)
        for gradient in (scanned, exact):
            slope = sum(jnp.vdot(g, d) for g, d in zip(gradient(at), way, strict=True))
            assert slope == pytest.approx((ahead - behind) / 2e-7, rel=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: gd_trajectory(X, y[:1], 0.1, 3), "pass them as"),
        (lambda X, y: gd_closed_form(X, y, 0.1, 3, np.ones(3)), "pass them as"),
        (lambda X, y: gd_trajectory(X, y, 0.1, -1), "steps=-1"),
        (lambda X, y: gd_trajectory(X, y, 0.1, 1e12), "gd_closed_form reaches"),
        (lambda X, y: gd_trajectory(X, y, 0.1, 3, record=[4]), "raise steps"),
        (lambda X, y: gd_trajectory(X, y, 0.1, 3, record=[2, 1]), "increasing"),
        (lambda X, y: gd_closed_form(X, y, 0.1, 2.5), "must be whole"),
    ],
)
def test_bad_input_names_the_fix(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(2), np.ones(2))
