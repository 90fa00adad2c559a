import jax
import mpmath
import numpy as np
import pytest
from numpy.polynomial import Legendre, legendre

from simcap import kernels

pytestmark = pytest.mark.usefixtures("x64")
EXACT = {"legendre": mpmath.legendre, "chebyshev": mpmath.chebyt, "monomial": lambda k, x: x**k}


@pytest.mark.parametrize("basis", EXACT)
@pytest.mark.parametrize("degree", [0, 9, 1000])
def test_the_bases_are_stable_to_high_degree(basis, degree):
    x = np.array([-1, -0.9999, -0.3, 0.1, 0.77, 1])
    values = kernels.polynomial_basis(x, degree, basis=basis)
    with mpmath.workdps(40):
        expected = [float(EXACT[basis](degree, mpmath.mpf(point))) for point in x]
    np.testing.assert_allclose(values[:, -1], expected, atol=1e-12)


def test_the_path_matches_numpy_far_from_the_origin_and_in_batches():
    rng = np.random.default_rng(0)
    x, y = 2000 + 30 * rng.random((2, 300)), rng.standard_normal((2, 300))
    grid = np.linspace(2001, 2029, 7)
    predictions = jax.jit(lambda x, y: kernels.polynomial_path(x, y, 30)(grid))(x, y)
    expected = [[Legendre.fit(x[i], y[i], d)(grid) for d in range(31)] for i in range(2)]
    np.testing.assert_allclose(predictions, expected, atol=1e-9)


def test_residuals_match_numpy():
    rng = np.random.default_rng(2)
    x, y = rng.standard_normal((2, 3, 25))
    residuals = kernels.polynomial_path(x, y, 6).residuals(x, y)
    fitted = [[Legendre.fit(x[i], y[i], d)(x[i]) for d in range(7)] for i in range(3)]
    np.testing.assert_allclose(residuals, fitted - y[:, None], atol=1e-10)


def test_past_n_the_fit_is_the_shortest_interpolant():
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-1, 1, 20), rng.standard_normal(20)
    fits = kernels.polynomial_path(x, y, 150, domain=(-1, 1))
    for degree in (60, 150):
        expected = np.linalg.lstsq(legendre.legvander(x, degree), y)[0]
        np.testing.assert_allclose(np.asarray(fits)[degree, : degree + 1], expected, atol=1e-9)
    assert np.abs(fits.residuals(x, y)[60:]).max() < 1e-8


def test_coincident_points_give_their_mean():
    fits = kernels.polynomial_path(np.full(4, 3.0), np.arange(4.0), 2)
    np.testing.assert_allclose(fits(np.array([3.0])), 1.5)
