"""What a polynomial predicts, and on which inputs that may depend."""

import jax
import numpy as np
import pytest
from numpy.polynomial import Polynomial, legendre
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, Ridge

from simcap import learners
from simcap.learners.learner import predictions
from simcap.sources import Sample

pytestmark = pytest.mark.usefixtures("x64")
RNG = np.random.default_rng(0)
N = 12
X = np.append(RNG.uniform(size=N), np.linspace(-0.3, 1.3, 9))
Y = np.cos(6 * X[:, None]) + 0.1 * RNG.normal(size=(len(X), 1))
# The first list of ridges takes one QR for each, and the second an SVD for each degree.
BOTH_ROUTES = [[0, 0.1], [0, 0.1, 1, 2, 3]]
DEGREES = [0, 1, 3, 25]


def predict(learner, x=X, y=Y, **over):
    def run(sample):
        return predictions(learner, jax.random.key(0), sample, over)

    return np.asarray(jax.jit(run)(Sample(x[:N], y[:N], x[N:], y[N:])))


@pytest.mark.parametrize("ridges", BOTH_ROUTES)
def test_a_prediction_does_not_depend_on_the_other_test_inputs(ridges):
    moved = np.append(X[:-1], 5)
    before, after = (
        predict(learners.Polynomial(), x, degree=DEGREES, ridge=ridges) for x in (X, moved)
    )
    assert_allclose(after[..., :-1, :], before[..., :-1, :], 1e-12)


@pytest.mark.parametrize("ridges", BOTH_ROUTES)
@pytest.mark.parametrize("rcond", [None, 0])
def test_a_settled_fit_is_numpys_everywhere_and_any_other_is_held_at_the_ends(ridges, rcond):
    ours = predict(learners.Polynomial(rcond=rcond), degree=DEGREES, ridge=ridges)
    inside = np.interp(X, [X[:N].min(), X[:N].max()], [-1, 1])
    for fits, degree in zip(ours, DEGREES, strict=True):
        design = legendre.legvander(inside, degree)
        plain, ridged = (
            model.fit(design[:N], Y[:N]).predict(design).ravel()
            for model in (LinearRegression(), Ridge(0.1))
        )
        if degree < N:
            plain = Polynomial.fit(X[:N], Y[:N, 0], degree)(X)
        assert_allclose(fits[:2, :, 0], [plain, ridged], 1e-7, 1e-9)


def test_repeated_inputs_settle_no_more_coefficients_than_they_have_values():
    x = np.append(np.arange(N) % 4, np.linspace(3, 9, 9))
    cubic, higher = predict(learners.Polynomial(), x, degree=[3, 4])[..., 0]
    assert_allclose(cubic, Polynomial.fit(x[:N], Y[:N, 0], 3)(x), 1e-9)
    assert_allclose(higher[N:], Y[3:N:4].mean())


def test_a_degree_that_overflows_far_out_spoils_no_other():
    ours = predict(learners.Polynomial(), np.append(X[:-1], 1e6), degree=[*range(20), 80])
    assert_allclose(ours[2, -1], Polynomial.fit(X[:N], Y[:N, 0], 2)(1e6), 1e-9)
    assert_allclose(ours[-1, -1], Y[X[:N].argmax()], 1e-9)


@pytest.mark.parametrize("ridges", BOTH_ROUTES)
def test_the_constant_is_not_penalised(ridges):
    low, high = (
        predict(learners.Polynomial(), y=Y + offset, degree=DEGREES, ridge=ridges)
        for offset in (0, 100)
    )
    assert_allclose(high - 100, low, 0, 1e-8)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 0.1])
def test_fits_on_a_domain_are_the_learners_predictions(intercept, ridge):
    learner = learners.Polynomial(degree=20, ridge=ridge, domain=(-0.3, 1.3), intercept=intercept)
    fitted = learner.fits(jax.numpy.array(X[:N]), jax.numpy.array(Y[:N, 0]))(X)
    for degree in (0, 3, 20):
        assert_allclose(fitted[degree], predict(learner.replace(degree=degree))[:, 0], 1e-5, 1e-8)
