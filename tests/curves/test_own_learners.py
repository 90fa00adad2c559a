"""Simcap's own learners in a curve: padding, weights, routes, networks and plain functions."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes, load_digits
from sklearn.linear_model import LinearRegression, Ridge

import simcap
from simcap import learners, sources
from simcap.engine.tracing import compile_step
from simcap.errors import InputError
from simcap.experiments import Curve
from simcap.learners.learner import predictions
from simcap.learners.linear.routes import Solver
from simcap.learners.scores import scored, scores
from simcap.sources import Sample

RNG = np.random.default_rng(0)
X, Y = RNG.normal(1, 2, (40, 16)), RNG.normal(3, 1, (40, 1))
DIABETES = load_diabetes(return_X_y=True)
KEY = jax.random.key(0)


def predict(learner, x, y, over, weights=None):
    def run(x, y, weights):
        return predictions(learner, KEY, Sample(x, y, X[30:, : x.shape[1]], y[:10]), over, weights)

    return np.asarray(jax.jit(run)(x, y, weights))[..., -10:, :]


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("learner", "columns", "over"),
    [
        (learners.Linear(), 16, {"features": range(1, 17), "ridge": [0, 2]}),
        (learners.Linear(rcond=0), 16, {"features": [3, 16], "step": [None, 9]}),
        (learners.Polynomial(), 1, {"degree": [0, 2, 12], "ridge": [0.1, 0]}),
        (learners.RandomFeatures(feature_map="relu"), 16, {"features": [4, 30], "ridge": [0, 1]}),
        (learners.KernelRidge(), 16, {"ridge": [0, 1]}),
        (learners.MLP(epoch=3, batch_size=4), 16, {"width": [5, 2]}),
    ],
)
def test_padding_changes_no_fit(learner, columns, over):
    rows, weights = np.append(np.arange(9), np.zeros(15, int)), np.arange(24) < 9
    padded = predict(learner, X[rows, :columns], Y[rows], over, weights.astype(float))
    tolerance = 1e-4 if isinstance(learner, learners.MLP) else 1e-7
    assert_allclose(padded, predict(learner, X[:9, :columns], Y[:9], over), tolerance)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("learner", "over"),
    [
        (learners.Linear(), {"features": range(1, 9), "ridge": [0, 2]}),
        (learners.Linear(), {"step": [5]}),
        (learners.RandomFeatures(bandwidth=9.0), {"features": [6], "ridge": [0, 1]}),
        (learners.KernelRidge(bandwidth=9.0), {"ridge": [0.1]}),
    ],
)
def test_a_whole_weight_is_so_many_copies(learner, over):
    counts = 1 + np.arange(12) % 3
    copied = predict(learner, X[:12].repeat(counts, 0), Y[:12].repeat(counts, 0), over)
    assert_allclose(predict(learner, X[:12], Y[:12], over, counts + 0.0), copied, 1e-7)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("repeated_column", [False, True])
def test_many_numbers_of_features_take_the_nested_route(monkeypatch, repeated_column):
    # Deleting it would reorder the class for later tests, and so change its checksum.
    monkeypatch.setattr(Solver, "by_svd", None)
    x = X[:9].copy()
    x[:, 1] = x[:, 0] if repeated_column else x[:, 1]
    ours = predict(learners.Linear(), x, Y[:9], {"features": range(1, 17), "ridge": [3, 0]})
    for p in range(1, 17):
        for fit, model in zip(ours[p - 1], (Ridge(3), LinearRegression()), strict=True):
            assert_allclose(fit.ravel(), model.fit(x[:, :p], Y[:9, 0]).predict(X[30:, :p]), 1e-7)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("learner", "x", "over"),
    [
        (learners.Linear(intercept=False, tolerance=1e-9), X, {"features": range(1, 17)}),
        (learners.Polynomial(domain=(-9, 9)), X[:, 0], {"degree": range(4)}),
    ],
)
def test_scores_without_predictions_are_those_of_the_predictions(learner, x, over):
    sample = Sample(*map(jnp.asarray, (x[:12], Y[:12], x[12:], Y[12:])))
    direct = scored(learner, KEY, sample, over, quick=True)
    assert "test_error" not in direct
    expected = scores(sample, predictions(learner, KEY, sample, over))
    for name in ("test_mse", "train_mse"):
        assert_allclose(direct[name], expected[name], 1e-7, 1e-12)


def test_many_sizes_share_a_program():
    before = compile_step.cache_info().misses
    simcap.curve(learners.Linear(ridge=0.123), DIABETES, train_sizes=range(5, 161, 5), replicates=2)
    assert compile_step.cache_info().misses == before + 1


def test_large_ridgeless_random_features_stream_unasked():
    def model(over, n):
        return Curve(learner=learners.RandomFeatures(), over=over, n_train=n).model

    assert model({"features": [500, 5000]}, 700).streaming
    assert not model({"features": [5, 50]}, 700).streaming
    assert not model({"features": [500, 5000], "ridge": [0, 1]}, 700).streaming


def ridge(x_train, y_train, x, alpha=1.0):
    gram = x_train.T @ x_train + alpha * jnp.eye(x.shape[1])
    return x @ jnp.linalg.solve(gram, x_train.T @ y_train)


def test_a_plain_function_is_a_learner():
    ours = simcap.curve(ridge, DIABETES, {"alpha": [0.1, 1]}, cv=3)
    theirs = simcap.curve(Ridge(fit_intercept=False), DIABETES, {"alpha": [0.1, 1]}, cv=3)
    assert_allclose(ours["test_mse"], theirs["test_mse"])

    def guess(key, x_train, y_train, x):
        return jax.random.normal(key, (len(x),))

    assert_allclose(simcap.curve(guess, DIABETES, n_train=5)["variance"].mean(), 1, 0.15)


class Unfinished:
    axes, traceable = (), True

    def predict(self, key, sample, over):
        return sample.inputs[:, :1]


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (Unfinished(), "Unfinished lacks replace, which simcap.learners.Learner asks for"),
        (lambda x_train, y_train, x: y_train, "a prediction for each row of its third argument"),
        (lambda x_train, y_train, x: np.asarray(x), "cannot be traced"),
        (lambda x_train, y_train, x, k: x, "k has no value"),
    ],
)
def test_a_faulty_learner_is_told_what_it_lacks(learner, message):
    with pytest.raises(InputError, match=message):
        simcap.curve(learner, DIABETES, n_train=5, replicates=1)


def test_an_mlp_memorises_noisy_labels_once_it_is_wide():
    data, over = load_digits(return_X_y=True), {"width": [64, 2], "epoch": [200, 0]}
    result = simcap.curve(learners.MLP(), data, over, n_train=200, label_noise=0.2, replicates=1)
    (wide, untrained), (narrow, _) = result["train_error"][0]
    assert wide < 0.02 < 0.2 < narrow
    assert untrained > 0.7
    assert result["test_error"][0, 0, 0] < 0.45


@pytest.mark.slow
def test_a_cnn_learns_digits():
    learner = learners.CNN(width=4, epoch=30, batch_size=25)
    result = simcap.curve(
        learner, "digits", n_train=200, n_test=100, scoring="neg_log_loss", replicates=1
    )
    assert result["test_error"].max() < 0.3
    assert result["test_neg_log_loss"].min() > -1.2


@pytest.mark.parametrize("model", [learners.Linear(), LinearRegression()])
@pytest.mark.parametrize(
    ("noise", "square"),
    [
        (lambda key, count: jax.random.laplace(key, (count,)), 2),
        (lambda key, count: 1 + jax.random.normal(key, (count,)), 1),
    ],
)
def test_any_noise_gives_the_true_test_loss(model, noise, square):
    source = sources.Function(lambda x: x, noise_std=1.0, noise=noise)
    summary = simcap.curve(model, source, n_train=100, replicates=40).summary["test_mse"]
    assert abs(summary.mean - square * 1.02) < 4 * summary.stderr < 0.1


def test_an_estimator_gets_a_sources_own_scaling():
    class Doubled(sources.Function):
        def prepared(self, sample, dtype):
            return sample._replace(x_train=2 * sample.x_train, x_test=2 * sample.x_test)

    keys = {"train_sizes": [5, 9], "replicates": 2}
    ours = simcap.curve(Ridge(4), Doubled(jnp.cos), **keys)
    assert_allclose(
        ours["test_mse"], simcap.curve(Ridge(1), sources.Function(jnp.cos), **keys)["test_mse"]
    )
