"""`Logistic` along a path of ridges and with row weights, against scikit-learn."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from simcap import learners
from simcap.kernels import native
from simcap.learners.learner import predictions
from simcap.sources import Sample

pytestmark = pytest.mark.usefixtures("x64", "route")
RNG = np.random.default_rng(0)
X = RNG.normal(1, 2, (40, 30))
# So noisy that no plane in three columns separates a class.
LABELS = np.digitize(X[:, 0] + 8 * RNG.normal(size=len(X)), [-2, 4])
WEIGHTS = RNG.exponential(size=len(X)) * (np.arange(len(X)) % 3 > 0)


@pytest.fixture(params=["0", *native.available()[-1:]])
def route(request, monkeypatch):
    monkeypatch.setenv("SIMCAP_NATIVE", request.param)


def predict(x, labels, weights=None, learner=None, **over):
    """The scores of the training rows, as ``(*over, rows, classes)``."""

    def run(x, y, weights):
        sample = Sample(x, y, x[:1], y[:1])
        return predictions(learner or learners.Logistic(), jax.random.key(0), sample, over, weights)

    return np.asarray(jax.jit(run)(x, np.eye(labels.max() + 1)[labels], weights))[..., :-1, :]


def peer(ridge, **keys):
    return LogisticRegression(C=1 / ridge, solver="newton-cholesky", tol=1e-13, **keys)


def test_every_ridge_and_class_is_scikit_learns_in_any_order():
    pixels, digits = load_digits(return_X_y=True)
    x, labels, ridges = pixels[:120] / 16, digits[:120], [1, 1e-3, 300, 1, 0.9, 0.05]
    ours = predict(x, labels, ridge=ridges)
    for fits, ridge in zip(ours, ridges, strict=True):
        for digit in (0, 8):
            theirs = peer(ridge).fit(x, labels == digit).decision_function(x)
            assert_allclose(fits[:, digit], theirs, 0, 1e-7 * np.abs(theirs).max())


def test_the_gradient_vanishes_after_long_jumps_on_columns_of_unlike_units():
    x, labels = load_breast_cancer(return_X_y=True)
    ridges, design = [1e9, 1e3, 1e2, 1e-3], np.c_[x, np.ones(len(x))]
    for scores, ridge in zip(predict(x, labels, ridge=ridges)[..., 1], ridges, strict=True):
        w, chances = np.linalg.lstsq(design, scores)[0], expit(scores)
        penalty = np.append(np.full(x.shape[1], ridge), 0)
        gradient = design.T @ (chances - labels) + penalty * w
        hessian = design.T * (chances * (1 - chances)) @ design + np.diag(penalty)
        remaining = design @ np.linalg.solve(hessian, gradient)
        assert np.abs(remaining).max() < 1e-7 * np.abs(scores).max()


@pytest.mark.parametrize(("intercept", "unit"), [(True, 1), (False, 1e9), (True, 1e-9)])
def test_weights_are_scikit_learns_sample_weight(intercept, unit):
    learner, x = learners.Logistic(intercept=intercept), X[:, :3]
    ours = predict(x, LABELS, unit * WEIGHTS, learner, ridge=[0, unit * 0.5])
    for fits, ridge in zip(ours, [1e-14, 0.5], strict=True):
        for label in range(3):
            model = peer(ridge, fit_intercept=intercept).fit(x, label == LABELS, WEIGHTS)
            assert_allclose(fits[:, label], model.decision_function(x), 0, 1e-6)


def test_the_widest_margin_is_that_of_the_rows_with_any_weight():
    used = WEIGHTS > 0
    theirs = SVC(kernel="linear", C=1e9, tol=1e-9).fit(X[used], LABELS[used] == 1)
    assert_allclose(predict(X, LABELS, WEIGHTS)[:, 1], theirs.decision_function(X), 0, 1e-4)


def test_rows_of_weight_zero_change_nothing_whatever_they_hold():
    n, over = 20, {"features": [2, 30], "ridge": [0, 0.1]}
    real = np.arange(len(X)) < n
    x = np.where(real[:, None], X, 1e6 * X)
    x[-1] = np.nan
    # The fourth class has no row but padding.
    labels = np.where(real, LABELS, np.arange(len(X)) % 4)
    padded = predict(x, labels, real.astype(float), **over)[..., :n, :]
    assert_allclose(padded[..., :3], predict(X[:n], LABELS[:n], **over), 0, 1e-7)
    assert (padded[..., 3] < -20).all()
