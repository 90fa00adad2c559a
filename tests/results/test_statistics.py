import numpy as np
import pytest
from scipy import stats

from simcap import Axis, Metric, Theory
from simcap.results.layout import Layout
from simcap.results.statistics import importance_weights, summarise
from simcap.results.tails import tail_shape


def summary_of(values, log_weight=None, theory=None, **declared):
    values = np.asarray(values, float)
    layout = Layout(
        {"x": Axis(range(values.shape[1]))},
        {"m": Metric(("x",), **declared)},
        {"m": theory} if theory else {},
        (),
    )
    weights = None if log_weight is None else importance_weights(np.asarray(log_weight))
    return summarise(layout, "m", values, weights)


@pytest.mark.parametrize(("count", "scale"), [(2, 1), (7, 1e200), (5000, 1e-200)])
def test_plain_statistics_match_scipy(count, scale):
    values = np.random.default_rng(count).exponential(size=(count, 130))
    s = summary_of(values * scale)
    quantiles = np.quantile(values, [0.5, 0.05, 0.95], axis=0)
    expected = np.array([values.mean(axis=0), stats.sem(values), *quantiles])
    np.testing.assert_allclose(s[:5], expected * scale)


def test_weighted_statistics_estimate_the_target_and_their_own_error():
    x = np.random.default_rng(0).normal(1, 2, size=(400, 3000))
    log_weight = stats.norm.logpdf(x) - stats.norm.logpdf(x, 1, 2) - 5000
    each = [summary_of(row[:, None], w) for row, w in zip(x, log_weight, strict=True)]
    mean, stderr, median, q05, q95 = np.array([s[:5] for s in each])[..., 0].T
    estimates = [values.mean() for values in (mean, median, q05, q95)]
    np.testing.assert_allclose(estimates, [0, 0, -1.645, 1.645], atol=0.01)
    assert stderr.mean() == pytest.approx(mean.std(), rel=0.12)


def test_failures_are_counted_and_make_the_mean_unreliable():
    s = summary_of([[1, 1, np.nan], [3, np.inf, np.nan], [5, 2, np.nan]])
    assert s.n_failed.tolist() == [0, 1, 3]
    assert s.mean_reliable.tolist() == [True, False, False]
    np.testing.assert_allclose(s.mean, [3, 1.5, np.nan])
    weighted = summary_of([[1], [2], [9], [50]], log_weight=[0, 0, np.nan, -np.inf])
    assert (weighted.mean, weighted.n_failed) == (1.5, 1)


def test_true_infinities_and_cells_that_do_not_apply_are_not_failures():
    values = [[np.inf, np.nan], [np.inf, np.nan], [1, np.nan]]
    s = summary_of(values, may_be_infinite=True, applies=[True, False])
    assert not s.n_failed.any()
    np.testing.assert_array_equal([s.mean, s.median], [[np.inf, np.nan]] * 2)


@pytest.mark.parametrize("shape", [-0.3, 0, 0.5, 1, 2])
def test_the_tail_fit_recovers_a_pareto_shape(shape):
    sample = stats.genpareto(shape).rvs((200, 4000), random_state=0)
    assert tail_shape(sample).mean() == pytest.approx(shape, abs=0.04)


def test_the_diagnostic_sees_either_tail_and_ignores_ties():
    rng = np.random.default_rng(0)
    heavy = rng.pareto(0.6, 2000)
    light = [np.ones(2000), rng.random(2000) < 0.02, rng.binomial(9, 0.3, 2000), rng.random(2000)]
    reliable = summary_of(np.transpose([heavy, -heavy, *light])).mean_reliable
    assert reliable.tolist() == [False, False, True, True, True, True]


def test_theory_overrides_the_diagnostic_where_it_speaks():
    rng = np.random.default_rng(0)
    light, heavy = rng.random(2000), rng.pareto(0.6, 2000)
    theory = Theory(np.array([1, 1, np.inf, 1]), tail_index=np.array([2, 9, np.nan, np.nan]))
    s = summary_of(np.transpose([light, heavy, light, heavy]), theory=theory)
    assert s.mean_reliable.tolist() == [False, True, False, False]
