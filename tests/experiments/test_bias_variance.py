import numpy as np
import pytest
from numpy.polynomial import legendre

import simcap
from simcap.experiments import BiasVariance

# From an independent float64 computation, to about 1%.
EXPECTED_RISK = np.array([5228, 2185, 2334, 165.6, 190.6, 126.6, 155, 279, 1060, 7740, 85000]) / 1e4
MEDIAN_RISK = np.array([51590, 21440, 22240, 1594, 1667, 1169, 1218, 1275, 1355, 1467, 1643]) / 1e5
PARTS = ("squared_bias", "variance", "noise")


@pytest.fixture(scope="module")
def result():
    return simcap.run(BiasVariance(), 10_000)


def test_the_protocol_matches_the_reference(result):
    summary = result.summary
    np.testing.assert_allclose(summary["risk"].median, MEDIAN_RISK, rtol=0.03)
    np.testing.assert_allclose(summary["test_mse"].mean[:6], EXPECTED_RISK[:6], rtol=0.03)
    assert np.abs(np.mean(result["test_mse"] / result["risk"], axis=0) - 1).max() < 0.01
    assert (np.diff(result["train_mse"]) < 1e-15).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_tail_diagnostic_fires_at_degrees_9_and_10_and_not_at_0_to_3(seed):
    reliable = simcap.run(BiasVariance(), seed=seed).summary["test_mse"].mean_reliable
    assert reliable[:4].all()
    assert not reliable[9:].any()


def test_the_parts_add_up_and_match_quadrature(result):
    parts = {name: result.summary[name].mean for name in PARTS}
    np.testing.assert_allclose(sum(parts.values()), result.summary["risk"].mean, rtol=1e-12)
    assert min(map(np.min, parts.values())) > -1e-12

    nodes, weights = legendre.leggauss(40)
    errors = result["coefficients"] @ legendre.legvander(nodes, 10).T + np.sin(np.pi * nodes)
    variance = errors.var(axis=0, ddof=1) @ weights / 2
    squared_bias = errors.mean(axis=0) ** 2 @ weights / 2 - variance / len(errors)
    np.testing.assert_allclose(errors**2 @ weights / 2 + 0.01, result["risk"], rtol=1e-9)
    np.testing.assert_allclose(parts["variance"][:7], variance[:7], rtol=1e-9)
    np.testing.assert_allclose(parts["squared_bias"][:7], squared_bias[:7], rtol=1e-6)
    # A constant fit is unbiased for 0, so its squared bias is the sine's mean square.
    assert parts["squared_bias"][0] == pytest.approx(0.5, abs=1e-4)


def test_importance_sampling_finds_the_true_expected_risk():
    experiment = BiasVariance(sampling="importance", test="exact")
    means = []
    for seed in range(5):
        result = simcap.run(experiment, 100_000, seed, progress=False)
        means.append(result.weights @ result["test_mse"])
        assert np.exp(result["log_weight"]).mean() == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(np.median(means, axis=0), EXPECTED_RISK, rtol=0.1)

    summary = result.summary
    np.testing.assert_allclose(summary["test_mse"].mean, means[-1])
    np.testing.assert_allclose(summary["test_mse"].median, MEDIAN_RISK, rtol=0.02)
    np.testing.assert_allclose(sum(summary[name].mean for name in PARTS), means[-1])


def test_degrees_past_n_interpolate_and_one_replicate_is_enough_to_run():
    result = simcap.run(BiasVariance(n_train=5, max_degree=30, test="exact"), 1)
    assert result["train_mse"][0, 4:].max() < 1e-15
    assert np.isnan(result.summary["variance"].mean).all()
    assert not result.summary["variance"].n_failed.any()
