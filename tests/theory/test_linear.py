import numpy as np
from scipy.special import spherical_jn

from simcap import theory


def test_the_risk_has_its_reference_values_and_infinities():
    risk = theory.min_norm_risk([10, 30, 100, 48, 49, 50, 51, 52], 50, 10, 2.0)
    np.testing.assert_allclose(risk, [2.513, 5.158, 9.041, 98, *[np.inf] * 3, 102.385], atol=5e-4)
    np.testing.assert_allclose(theory.min_norm_risk([49, 50, 51], 50, 10, 0.0), [0, 0, 10 / 51])


def test_the_variance_is_infinite_within_three_of_the_threshold():
    p = np.arange(1, 101)
    assert p[theory.risk_tail_index(p, 50, 10, 2.0) <= 2].tolist() == list(range(47, 54))


def test_the_sines_coefficients_are_spherical_bessel_functions():
    coefficients = theory.sine_legendre_coefficients()
    k = np.arange(len(coefficients))
    expected = -(2 * k + 1) * np.sin(k * np.pi / 2).round() * spherical_jn(k, np.pi)
    np.testing.assert_allclose(coefficients, expected, atol=5e-14)


def test_polynomial_risk_is_known_at_degree_zero_and_infinite_from_half_n():
    risk = theory.sine_polynomial_risk([0, 1, 19, 20, 39, 40], 40, 0.1)
    np.testing.assert_allclose(risk, [0.52275, np.nan, np.nan, np.inf, np.inf, np.inf])
