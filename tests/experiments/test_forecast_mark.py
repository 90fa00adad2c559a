"""Forecasts that are far from simulation are marked, and sound ones beside them are not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import simcap
from simcap import learners
from simcap.datasets import load_dataset

RELU = learners.RandomFeatures(feature_map="relu")


def normals():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 20))
    return x, x @ rng.normal(size=20) / 20**0.5 + 0.3 * rng.normal(size=500)


def compared(learner, data, over, n):
    """The forecast over the simulated loss, and the mark."""
    found = simcap.forecast(learner, data, over, train_sizes=[n])
    others = len(data[1]) + len(getattr(data, "y_test", ())) - n
    result = simcap.curve(learner, data, over, train_sizes=[n], n_test=others, replicates=60)
    ratio = found.test_mse.values / result.summary["test_mse"].mean
    return ratio.ravel(), found.untrusted.values.ravel()


@pytest.mark.parametrize("read", [tuple, load_dataset], ids=["as given", "standardised"])
def test_one_far_cell_marks_relu_features(read):
    (x, y), learner, over = normals(), RELU.replace(features=300), {"ridge": [0.01, 1]}
    assert not simcap.forecast(learner, read((x, y)), over, train_sizes=[150]).untrusted[1].any()
    x[0, 0] = 100
    ratio, marked = compared(learner, read((x, y)), over, 150)
    assert ratio[0] < 0.85
    assert marked.all()


def test_relu_features_of_one_hot_inputs_are_marked_while_their_number_limits_the_fit():
    rng = np.random.default_rng(0)
    x = np.eye(10)[rng.integers(10, size=(300, 4))].reshape(300, 40)
    y = x @ rng.normal(size=40) / 2 + 0.3 * rng.normal(size=300)
    ratio, marked = compared(RELU.replace(ridge=0.1), (x, y), {"features": [50, 500]}, 200)
    assert ratio[0] < 0.85
    assert marked.tolist() == [True, False]
    assert_allclose(ratio[1], 1, 0.15)


def test_fourier_features_are_marked_while_their_number_decides_the_bias():
    learner = learners.RandomFeatures(ridge=0.1)
    ratio, marked = compared(learner, normals(), {"features": [12, 100]}, 350)
    assert ratio[1] > 1.1
    assert marked.tolist() == [False, True]
    assert_allclose(ratio[0], 1, 0.15)
