"""Divergences between Gaussians, against quadrature, mpmath and SciPy."""

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

from simcap import kernels
from simcap.errors import InputError, SimcapWarning

pytestmark = pytest.mark.usefixtures("x64")

MEAN1, COV1 = np.array([0.3, -0.2]), np.array([[0.8, 0.3], [0.3, 0.5]])
MEAN2, COV2 = np.array([-0.1, 0.4]), np.array([[1.2, -0.2], [-0.2, 1.0]])
PAIR = (MEAN1, COV1, MEAN2, COV2)


def covariance(rng, k):
    factor = rng.standard_normal((k, 2 * k))
    return factor @ factor.T / (2 * k)


def textbook_kl(mean1, cov1, mean2, cov2):
    with mpmath.workdps(80):
        S1, S2, d = (mpmath.matrix(a.tolist()) for a in (cov1, cov2, mean1 - mean2))
        trace = sum((S2**-1 * S1)[i, i] for i in range(len(d)))
        logs = mpmath.log(mpmath.det(S2) / mpmath.det(S1))
        return float((logs - len(d) + trace + (d.T * S2**-1 * d)[0]) / 2)


def test_kl_renyi_and_chi_squared_match_quadrature():
    grid = np.stack(np.meshgrid(*[np.arange(-14, 14, 0.1)] * 2), axis=-1)
    first, second = (stats.multivariate_normal(*g).logpdf(grid) for g in (PAIR[:2], PAIR[2:]))

    def integral(values):
        return values.sum() * 0.1**2

    kl = integral(np.exp(first) * (first - second))
    assert_allclose(kernels.gaussian_kl(*PAIR), kl, rtol=1e-11)
    alphas = np.array([0.1, 0.5, 0.9, 2.0])
    renyi = [np.log(integral(np.exp(a * first + (1 - a) * second))) / (a - 1) for a in alphas]
    orders = np.append(alphas, [1, 1 + 1e-12])
    assert_allclose(kernels.gaussian_renyi(*PAIR, orders), [*renyi, kl, kl], rtol=1e-10)
    chi_squared = integral(np.exp(2 * first - second)) - 1
    assert_allclose(kernels.gaussian_chi_squared(*PAIR), chi_squared, rtol=1e-10)


def test_every_form_of_covariance_agrees_over_batch_axes():
    rng = np.random.default_rng(0)
    mean1, mean2 = rng.normal(size=(4, 1, 3)), rng.normal(size=(2, 3))
    var1, var2 = rng.uniform(0.1, 1.5, (4, 1, 3)), rng.uniform(0.8, 2, (2, 3))
    diagonal = (mean1, var1, mean2, var2)
    full = (mean1, var1[..., None] * np.eye(3), mean2, var2[..., None] * np.eye(3))
    for name in ("kl", "chi_squared", "wasserstein"):
        expected = getattr(kernels, f"gaussian_{name}")(*full)
        assert expected.shape == (4, 2)
        assert_allclose(getattr(kernels, f"gaussian_{name}_diagonal")(*diagonal), expected, 1e-11)
    alpha = np.array([0.3, 1.5])
    assert_allclose(
        kernels.gaussian_renyi_diagonal(*diagonal, alpha), kernels.gaussian_renyi(*full, alpha)
    )
    assert_allclose(
        kernels.gaussian_kl_isotropic(mean1, var1[..., 0], mean2, var2[..., 0]),
        kernels.gaussian_kl_diagonal(mean1, var1[..., :1], mean2, var2[..., :1]),
    )
    flipped = np.linalg.cholesky(COV1) * [1, -1]
    assert_allclose(
        kernels.gaussian_kl_cholesky(MEAN1, flipped, MEAN2, np.linalg.cholesky(COV2)),
        textbook_kl(*PAIR),
    )
    assert_allclose(
        kernels.gaussian_kl_standard(MEAN1, COV1), textbook_kl(MEAN1, COV1, np.zeros(2), np.eye(2))
    )


@pytest.mark.parametrize("gap", [1e-14, 1e-10, 1e-5, 0.1, 1e3])
def test_nearly_equal_gaussians_keep_their_digits(gap):
    rng = np.random.default_rng(1)
    mean, cov = rng.normal(size=2), covariance(rng, 2)
    pair = (mean + gap, cov + gap * covariance(rng, 2), mean, cov)
    assert_allclose(kernels.gaussian_kl(*pair), textbook_kl(*pair), rtol=1e-12)
    assert_allclose(kernels.gaussian_renyi(*pair, 1.0), textbook_kl(*pair), rtol=1e-12)
    variances = (pair[0], np.diag(pair[1]), mean, np.diag(cov))
    expected = textbook_kl(pair[0], np.diag(variances[1]), mean, np.diag(variances[3]))
    assert_allclose(kernels.gaussian_kl_diagonal(*variances), expected, rtol=1e-13)


def test_dimension_2000_where_the_determinants_underflow():
    rng = np.random.default_rng(2)
    k = 2000
    shift, (var1, var2) = rng.normal(size=k), rng.uniform(0.01, 0.1, (2, k))
    expected = np.sum(np.log(var2 / var1) - 1 + (var1 + shift**2) / var2) / 2
    # A reflection makes both covariances dense, and changes no divergence.
    v = rng.normal(size=k)

    def reflect(a):
        return a - np.multiply.outer(v, 2 * (v @ a) / (v @ v))

    cov1, cov2 = (reflect(reflect(np.diag(var)).T) for var in (var1, var2))
    assert_allclose(kernels.gaussian_kl(reflect(shift), cov1, 0.0, cov2), expected, rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_million_small_diagonal_terms(dtype):
    rng = np.random.default_rng(3)
    mean = (1e-5 * rng.normal(size=10**6)).astype(dtype)
    var = (0.25 * (1 + 1e-4 * rng.normal(size=10**6))).astype(dtype)
    u = 4 * var.astype(np.longdouble) - 1
    series = np.polynomial.polynomial.polyval(-u, [0, 0, *(1 / np.arange(2, 8))])
    expected = np.sum(series + 4 * mean.astype(np.longdouble) ** 2) / 2
    kl = kernels.gaussian_kl_diagonal(mean, var, 0.0, 0.25)
    assert kl.dtype == dtype
    assert_allclose(kl, float(expected), rtol=16 * np.finfo(dtype).eps)


def test_toward_a_point_mass_kl_diverges_and_wasserstein_does_not():
    var = np.array([1e-2, 1e-30, 1e-300, 0])
    with np.errstate(divide="ignore"):
        expected = var - 1 - np.log(var)
    assert_allclose(kernels.gaussian_kl_isotropic(np.zeros(2), var, 0.0, 1.0), expected)
    narrow = (MEAN1, 1e-40 * COV1, MEAN2, COV2)
    assert_allclose(kernels.gaussian_kl(*narrow), textbook_kl(*narrow))
    distance = np.sqrt(np.sum((MEAN1 - MEAN2) ** 2) + np.trace(COV2))
    assert_allclose(kernels.gaussian_wasserstein(MEAN1, 0 * COV1, MEAN2, COV2), distance)


def test_wasserstein_is_the_cost_of_the_optimal_map():
    root = linalg.sqrtm(COV1)
    transport = linalg.inv(root) @ linalg.sqrtm(root @ COV2 @ root) @ linalg.inv(root)
    move = transport - np.eye(2)
    cost = np.sum((MEAN1 - MEAN2) ** 2) + np.trace(move @ COV1 @ move.T)
    assert_allclose(kernels.gaussian_wasserstein(*PAIR), np.sqrt(cost), rtol=1e-12)
    scaled = kernels.gaussian_wasserstein(MEAN1, (1 + 1e-9) ** 2 * COV1, MEAN1, COV1)
    assert_allclose(scaled, 1e-9 * np.sqrt(np.trace(COV1)), rtol=1e-5)


def test_chi_squared_is_infinite_once_a_variance_has_doubled():
    assert kernels.gaussian_chi_squared(MEAN1, np.diag([1.0, 2.0]), MEAN2, np.eye(2)) == np.inf
    assert kernels.gaussian_chi_squared_diagonal(MEAN1, [1.0, 3.0], MEAN2, 1.0) == np.inf


def test_log_ratio_matches_scipy():
    x, var1, var2 = np.array([1.0, -2.0]), np.diag(COV1), np.diag(COV2)
    expected = stats.norm.logpdf(x, MEAN1, var1**0.5) - stats.norm.logpdf(x, MEAN2, var2**0.5)
    assert_allclose(kernels.gaussian_log_ratio(x, MEAN1, var1, MEAN2, var2), expected.sum())


@pytest.mark.parametrize("name", ["kl", "chi_squared", "wasserstein"])
@pytest.mark.parametrize("form", ["", "_diagonal"])
def test_gradients_match_differences_even_where_eigenvalues_repeat(name, form):
    kernel = getattr(kernels, f"gaussian_{name}{form}")
    unit, change = (np.ones(2), np.diag(COV1)) if form else (np.eye(2), COV1)

    def along(t):
        return kernel(MEAN1 * (1 + t), unit + t * change, MEAN2, unit - t * change / 3)

    value_and_slope = jax.jit(jax.value_and_grad(along))
    for t in (0.0, 0.3):
        high, low = (value_and_slope(t + h)[0] for h in (1e-6, -1e-6))
        assert_allclose(value_and_slope(t)[1], (high - low) / 2e-6, rtol=1e-6)


def test_invalid_gaussians_never_give_a_number():
    with pytest.raises(InputError, match=r"var1=-1.0 is not allowed; give a finite number"):
        kernels.gaussian_kl_diagonal(MEAN1, [-1.0, 1.0], MEAN2, 1.0)
    with pytest.raises(InputError, match="_diagonal for variances"):
        kernels.gaussian_kl(MEAN1, np.ones(2), MEAN2, np.ones(2))
    variances = jnp.array([[1.0, 1.0], [-1.0, -1.0]])
    traced = jax.jit(kernels.gaussian_kl_diagonal)(0.0, variances, 0.0, variances)
    assert_allclose(traced, [0, np.nan])
    assert np.isnan(kernels.gaussian_kl(MEAN1, -COV1, MEAN2, -COV2))
    assert np.isnan(kernels.gaussian_renyi(MEAN1, -COV1, MEAN2, COV2, 1.0))
    assert np.isnan(kernels.gaussian_wasserstein(MEAN1, -COV1, MEAN2, COV2))
    with jax.enable_x64(False), pytest.warns(SimcapWarning, match="jax_enable_x64"):
        kernels.gaussian_kl_diagonal(MEAN1, 1.0, MEAN2, 1.0)
