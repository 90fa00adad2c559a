import jax
import numpy as np
import pytest
from scipy import stats
from toys import key_of

import simcap
from simcap import kernels
from simcap.experiments import DoubleDescent


@pytest.fixture(scope="module")
def result():
    return simcap.run(DoubleDescent(), 2000)


def assert_agrees_with_theory(summary):
    checked = summary.mean_reliable & (summary.theory > 0)
    assert checked.any()
    assert np.abs((summary.mean - summary.theory)[checked] / summary.stderr[checked]).max() < 4.5


def test_the_protocol_matches_the_exact_theory(result):
    assert result["p"].tolist() == list(range(1, 101))
    assert_agrees_with_theory(result.summary["test_mse"])
    assert_agrees_with_theory(result.summary["train_mse"])
    assert 160 < result.summary["test_mse"].median[49] < 260
    assert result["train_mse"][:, 49:].max() < 1e-15


def test_theory_marks_the_means_near_the_peak_and_only_those(result):
    doubted = {name: result["p"][~s.mean_reliable].tolist() for name, s in result.summary.items()}
    assert doubted == {"test_mse": [*range(47, 54)], "train_mse": [], "weight_norm": [49, 50, 51]}


def test_a_replicate_equals_a_numpy_loop_on_its_data():
    experiment = DoubleDescent(n_train=8, true_dim=3, n_test=50, test="points")
    with jax.enable_x64(True):
        train_key, test_key = jax.random.split(key_of(4, 2))
        train = np.asarray(kernels.standard_normal(train_key, (9, 17)))
        test = np.asarray(kernels.standard_normal(test_key, (50, 17)))
    y, y_test = (A[:, :3] @ train[8, :3] + 2**0.5 * A[:, 16] for A in (train[:8], test))
    measured = simcap.replay(experiment, 2, seed=4)
    for p in range(1, 17):
        w = np.linalg.lstsq(train[:8, :p], y)[0]
        expected = {
            "test_mse": np.mean((test[:, :p] @ w - y_test) ** 2),
            "train_mse": np.mean((train[:8, :p] @ w - y) ** 2),
            "weight_norm": np.linalg.norm(w),
        }
        assert {name: values[p - 1] for name, values in measured.items()} == pytest.approx(expected)


def test_wishart_has_the_law_of_points_jointly_over_p():
    small = DoubleDescent(n_train=4, true_dim=2, n_test=12)
    mse = {
        test: simcap.run(small.replace(test=test), 20_000)["test_mse"]
        for test in ("exact", "points", "wishart")
    }
    # The modes share their training sets, so these ratios hold only the test set's randomness.
    points, wishart = (12 * mse[test] / mse["exact"] for test in ("points", "wishart"))
    for ratios in (points, wishart):
        assert min(stats.kstest(each, stats.chi2(12).cdf).pvalue for each in ratios.T) > 1e-4
    for i, j in ((0, 1), (1, 7), (3, 4), (6, 7)):
        contrasts = (ratios[:, i] - ratios[:, j] for ratios in (points, wishart))
        assert stats.ks_2samp(*contrasts).pvalue > 1e-4


def test_wishart_falls_back_to_points_for_a_small_test_set():
    small = DoubleDescent(n_train=4, true_dim=2, n_test=9)
    wishart, points = (simcap.run(e, 3)["test_mse"] for e in (small, small.replace(test="points")))
    np.testing.assert_array_equal(wishart, points)


def test_signal_beyond_the_largest_p_and_no_noise_match_theory():
    experiment = DoubleDescent(n_train=20, max_features=6, true_dim=9, noise_var=0, test="exact")
    assert_agrees_with_theory(simcap.run(experiment, 4000).summary["test_mse"])


def test_float32_sees_the_same_data_and_the_same_peak(result):
    single = simcap.run(DoubleDescent(), 200, dtype="float32")["test_mse"]
    assert single.dtype == np.float32
    error = np.abs(single / result["test_mse"][:200] - 1)
    assert np.delete(error, range(46, 53), axis=1).max() < 1e-3
    assert np.median(error[:, 49]) < 1e-3


def test_max_features_follows_n_train():
    assert len(DoubleDescent().replace(n_train=30).axes()["p"].values) == 60
