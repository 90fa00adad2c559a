"""No learner fits the rounding error that taking out a mean leaves behind."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import simcap
from simcap import learners
from simcap.learners.learner import predictions
from simcap.sources import Sample
from simcap.sources.scaling import centred

pytestmark = pytest.mark.usefixtures("x64")
N = 30


def predict(learner, x, y):
    sample = Sample(x[:N], y[:N], x[N:], y[N:])
    return np.asarray(jax.jit(lambda s: predictions(learner, jax.random.key(0), s, {}))(sample))


def examples(columns):
    rng = np.random.default_rng(0)
    # Multiples of 2⁻¹⁰, so that adding an offset loses nothing.
    x = np.round(1024 * rng.normal(size=(N + 20, columns))) / 1024
    return x, x[:, :1] + 0.1 * rng.normal(size=(N + 20, 1))


@pytest.mark.parametrize("centre", [centred, jax.jit(centred)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_the_used_rows_are_centred_on_and_constant_columns_vanish(centre, dtype):
    x = (examples(3)[0] + 1000).astype(dtype)
    x[:N, 1] = x[:N, 2] = 0.1
    x[:N:2, 2] = np.nextafter(dtype(0.1), dtype(1))
    used = (np.arange(N + 10) < N)[:, None]
    ours = np.concatenate(centre(x[: N + 10], x[N + 10 :], used))
    exact = x.astype(np.longdouble) - x[:N].astype(np.longdouble).mean(axis=0)
    assert ours.dtype == dtype
    assert_array_equal(ours[:N, 1:], 0)
    assert_allclose(ours, exact.astype(float), 4 * np.finfo(dtype).eps, 100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("wobble", [0, 1e-16])
def test_linear_ignores_columns_that_are_constant_on_the_training_rows(wobble):
    x, y = examples(8)
    x[:N, 3:] = -np.sqrt(np.arange(1, 6) / 49) * (1 + wobble * np.sign(x[:N, 3:]))
    theirs = LinearRegression().fit(x[:N, :3], y[:N]).predict(x[:, :3])
    assert_allclose(predict(learners.Linear(), x, y), theirs, 0, 1e-10)


@pytest.mark.parametrize("columns", [5, N - 1, N, 3 * N])
@pytest.mark.parametrize("keys", [{}, {"rcond": 0}, {"rcond": 0, "step": 10**15}])
def test_linear_is_scikit_learns_whatever_the_inputs_offset(columns, keys):
    x, y = examples(columns)
    theirs = LinearRegression().fit(x[:N], y[:N]).predict(x)
    assert_allclose(predict(learners.Linear(**keys), x + 1e6, y), theirs, 0, 1e-8)


@pytest.mark.parametrize(
    "learner",
    [
        learners.Logistic(),
        learners.Logistic(ridge=0.1),
        learners.KernelRidge(kernel="arc_cosine"),
        learners.RandomFeatures(feature_map="relu"),
    ],
)
def test_an_offset_changes_no_other_learner_that_centres(learner):
    x, y = examples(2 * N)
    y, x[:, 1] = np.hstack([y < 0, y >= 0]).astype(float), 0
    moved = x + 1e9
    moved[:, 1] = 1e20 / 3
    assert_allclose(predict(learner, moved, y), predict(learner, x, y), 0, 1e-8)


def test_an_offset_changes_no_forecast():
    x, y = examples(4)
    x[:, 3] = x[:, 1] + x[:, 2]
    near, far = (
        simcap.forecast(learners.Linear(), (x + offset, y[:, 0]), train_sizes=[10])["test_mse"]
        for offset in (0, 1e9)
    )
    assert_allclose(far, near, 1e-6)
