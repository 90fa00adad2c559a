"""What logistic_margin claims, against scikit-learn's solutions on the same points."""

import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.svm import SVC

import simcap
from simcap.experiments import LogisticMargin


def run(**keys):
    return simcap.run(LogisticMargin(**keys), 1, progress=False)


def svm_direction(inputs, labels):
    signed = inputs * labels[:, None]  # mirrored, which puts the intercept at zero
    mirrored = np.vstack([signed, -signed]), np.repeat([1, -1], len(signed))
    w = SVC(kernel="linear", C=1e9, tol=1e-9).fit(*mirrored).coef_[0]
    return w / np.linalg.norm(w)


def assert_follows_theory(result, names):
    for name in names:
        summary = result.summary[name]
        assert summary.mean[-1] == pytest.approx(summary.theory[-1], rel=0.03), name


def test_separable_points_show_the_three_rates():
    result = run()
    direction = svm_direction(result["inputs"][0], result["labels"][0])
    np.testing.assert_allclose(result["direction"][0], direction, atol=1e-6)
    assert_follows_theory(result, ["weight_norm", "excess_loss", "margin_gap", "direction_error"])

    late = result["step"] > 1e5
    t, w = result["step"][late], result["weights"][0, late]
    # Each further factor of e in t adds one SVM solution to w.
    growth = np.polyfit(np.log(t), w, 1)[0]
    np.testing.assert_allclose(growth / np.linalg.norm(growth), direction, atol=2e-3)
    assert np.polyfit(np.log(t), np.log(result["excess_loss"][0, late]), 1)[0] == pytest.approx(
        -1, 0.01
    )
    assert np.corrcoef(np.log(t), 1 / result["margin_gap"][0, late])[0, 1] > 0.9999


def test_symmetric_points_beat_the_worst_case_under_the_exponential_loss():
    result = run(points="symmetric", loss="exponential", steps=100_000)
    assert_follows_theory(result, ["weight_norm", "excess_loss"])
    assert result["margin_gap"][0, -1] < 1e-3


def test_overlapping_points_follow_a_ray():
    result = run(points="overlapping", steps=200_000)
    inputs, labels, w = result["inputs"][0], result["labels"][0], result["weights"][0]
    apart = inputs[:, :2].any(axis=1)
    direction = [*svm_direction(inputs[apart, :2], labels[apart]), 0]
    rest = (inputs[:, 2] * labels)[~apart]
    offset = brentq(lambda v: np.sum(rest / (1 + np.exp(rest * v))), -5, 5)

    np.testing.assert_allclose(result["direction"][0], direction, atol=1e-6)
    np.testing.assert_allclose(result["offset"][0], [0, 0, offset], atol=1e-9)
    np.testing.assert_allclose(
        (w[-1] - w[-2]) / np.linalg.norm(w[-1] - w[-2]), direction, atol=2e-3
    )
    assert w[-1, 2] == pytest.approx(offset, abs=1e-3)
    assert_follows_theory(result, ["weight_norm", "excess_loss", "margin_gap"])
    # Separating those points without the projection would give another direction.
    assert svm_direction(inputs[apart], labels[apart])[2] > 0.1


def test_a_million_normalised_steps_close_the_gap_without_overflow():
    result = run(normalised=True)
    assert all(np.isfinite(values).all() for values in result.draws.values())
    assert result["weight_norm"][0, -1] > 1e5
    assert result["margin_gap"][0, -1] < 1e-5
    assert_follows_theory(result, ["weight_norm"])
