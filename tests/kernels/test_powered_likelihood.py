"""The expected powered likelihood and the α objective, against quadrature and mpmath."""

import jax
import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from simcap import kernels
from simcap.errors import InputError

pytestmark = pytest.mark.usefixtures("x64")

Y, MEAN, VAR, NOISE = np.array([0.5, -1.0]), np.array([0.2, 0.3]), np.array([0.4, 1.5]), 0.3


def expectation(function, mean, var):
    f = np.linspace(-12, 12, 4001) * var**0.5 + mean
    return integrate.trapezoid(function(f) * stats.norm.pdf(f, mean, var**0.5), f)


def test_it_matches_quadrature_for_every_power():
    alphas = np.array([1e-3, 0.5, 1, 2, 7])
    expected = [
        [
            expectation(lambda f, y=y, a=a: stats.norm.pdf(y, f, NOISE**0.5) ** a, mean, var)
            for y, mean, var in zip(Y, MEAN, VAR, strict=True)
        ]
        for a in alphas
    ]
    values = kernels.expected_powered_likelihood(Y, MEAN, VAR, NOISE, alphas[:, None])
    assert_allclose(values, expected, rtol=1e-11)


def test_the_log_form_does_not_underflow():
    y, var, noise, alpha = map(mpmath.mpf, (300.0, 0.5, 0.01, 2.0))
    scale = 2 * mpmath.pi * noise
    density = mpmath.npdf(y, 0, mpmath.sqrt(var + noise / alpha))
    expected = mpmath.log(mpmath.sqrt(scale / alpha) * scale ** (-alpha / 2) * density)
    arguments = (300.0, 0.0, 0.5, 0.01, 2.0)
    assert kernels.expected_powered_likelihood(*arguments) == 0
    assert_allclose(kernels.log_expected_powered_likelihood(*arguments), float(expected), 1e-13)


def test_the_objective_and_its_gradient_tend_to_the_elbo():
    elbo = -0.7 + sum(
        expectation(lambda f, y=y: stats.norm.logpdf(y, f, NOISE**0.5), mean, var)
        for y, mean, var in zip(Y, MEAN, VAR, strict=True)
    )
    objective = jax.value_and_grad(lambda v, a: kernels.alpha_objective(Y, MEAN, v, NOISE, a, 0.7))
    values, slopes = jax.vmap(objective, (None, 0))(VAR, np.array([0.5, 1e-2, 1e-13, 0]))
    assert values[0] > values[1] > elbo
    assert_allclose(values[2:], elbo, rtol=1e-11)
    assert_allclose(slopes[2:], -0.5 / NOISE, rtol=1e-10)


def test_a_negative_variance_is_refused():
    with pytest.raises(InputError, match="noise_var=0"):
        kernels.expected_powered_likelihood(0.0, 0.0, 1.0, 0.0, 1.0)
    assert np.isnan(jax.jit(kernels.expected_powered_likelihood)(0.0, 0.0, -0.1, 1.0, 1.0))
