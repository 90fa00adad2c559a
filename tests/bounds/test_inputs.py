"""Input that could pass for valid, or be rounded, and so make a bound too low."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from simcap import bounds, kernels
from simcap.errors import InputError

NETWORK = bounds.ReluNetwork(jnp.ones((2, 3)), jnp.zeros(3), jnp.ones(3), jnp.zeros(()))


@pytest.mark.parametrize(
    "shapes",
    [[(1,), (5, 4), (5,)], [(4, 1), (5, 4), (5,)], [(4,), (1, 4), (5,)], [(4,), (5, 4), (5, 1)]],
)
def test_margins_do_not_broadcast_over_points_or_features(shapes):
    with pytest.raises(InputError, match="have shapes"):
        bounds.normalised_margins(*map(jnp.ones, shapes))


@pytest.mark.parametrize("scale", [1e-30, 1e-19, 1e20, 1e37])
def test_margins_do_not_depend_on_scale(scale):
    rng = np.random.default_rng(0)
    w, X, y = rng.uniform(0.5, 2, 9), rng.normal(size=(20, 9)), rng.choice([-1, 1], 20)
    expected = y * (X @ w) / np.linalg.norm(w) / np.linalg.norm(X, axis=1)
    for pair in ((w * scale, X), (w, X * scale), (w * scale, X * scale)):
        margins = bounds.normalised_margins(*(a.astype("float32") for a in (*pair, y)))
        np.testing.assert_allclose(margins, expected, atol=1e-6)


def test_python_numbers_are_narrowed_safely_under_jit(x64):
    exact = np.log(20) / (2 * 0.99999 * (1 - 0.99999) * 1e7)
    assert exact <= jax.jit(bounds.linear)(jnp.float32(0), 0.0, 10**7, 0.05, 0.99999) < 1.01 * exact
    for q in np.linspace(0.05, 0.95, 19).tolist():
        assert q <= float(jax.jit(bounds.kl_inverse)(q, jnp.float32(0))) < q + 1e-7
    assert jax.grad(bounds.mcallester)(0.7, jnp.float32(1), 100, 0.05) == pytest.approx(1, rel=1e-5)


def test_the_network_bound_checks_shapes_and_has_a_gradient():
    def bound(risk, network=NETWORK):
        return bounds.relu_margin(network, network, risk, 10_000, 0.05, 1.0, 1.0)

    slope = float(bound(0.011) - bound(0.009)) / 0.002
    assert jax.jit(jax.grad(bound))(0.01) == pytest.approx(slope, rel=0.01)
    with pytest.raises(InputError, match="must be scalars"):
        bound(jnp.linspace(0.01, 0.9, 31))
    with pytest.raises(InputError, match="has shapes"):
        bound(0.01, NETWORK._replace(output=jnp.ones(1)))


def test_a_cholesky_factor_does_not_pass_for_a_covariance():
    factor = jnp.linalg.cholesky(jnp.array([[1, 0.9], [0.9, 1]]))
    with pytest.raises(InputError, match="symmetric"):
        kernels.gaussian_kl(0.0, factor, 0.0, jnp.eye(2))
    assert jnp.isnan(jax.jit(kernels.gaussian_kl)(0.0, factor, 0.0, jnp.eye(2)))


def test_a_tiny_shift_against_a_tiny_variance_is_not_lost():
    shift = jnp.full(1000, 1e-19)
    for divergence in (kernels.gaussian_kl_diagonal, kernels.gaussian_kl_isotropic):
        assert divergence(shift, 1e-37, 0.0, 1e-37) == pytest.approx(50, rel=1e-4)


def test_a_scalar_mean_stands_for_every_coordinate():
    identity = jnp.eye(3)
    assert kernels.gaussian_kl_standard(1.0, identity) == pytest.approx(1.5)
    assert kernels.gaussian_renyi(1.0, identity, 0.0, identity, 2.0) == pytest.approx(3)


@pytest.mark.parametrize("counts", [0, [0, 0], [[1, 0], [0, 0]]])
def test_a_margin_bound_needs_a_point(counts):
    with pytest.raises(InputError, match="not all 0"):
        bounds.margin([0.5, 0.2], 0.05, counts)


def test_sampling_must_leave_more_of_delta_than_a_rounding():
    with pytest.raises(InputError, match="leaves nothing"):
        bounds.sampled_seeger(0.1, 5.0, 1000, 0.05, 1000, 0.05 - 1e-9)
    assert 0.1 < bounds.sampled_seeger(0.1, 5.0, 1000, 0.05, 1000, 0.05 - 1e-7) < 1


@pytest.mark.parametrize(("beyond", "edge"), [(1e39, 1e38), (1e-46, 1e-20)])
def test_lambda_must_fit_in_float32(beyond, edge):
    with pytest.raises(InputError, match="lam="):
        bounds.catoni_fixed(0.0, 5.0, 1000, 0.05, beyond)
    assert np.isfinite(bounds.catoni_fixed(0.0, 5.0, 1000, 0.05, edge))
