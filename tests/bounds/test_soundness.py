"""What a choice costs, and exact failure rates of the mistakes that public code has made."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from simcap import bounds

pytestmark = pytest.mark.usefixtures("x64")

N, DELTA = 500, 0.05
RISKS = np.arange(N + 1) / N


def failure_rate(bound, risk, tried=1):
    """How often a bound, given for each training risk, is under the best of ``tried`` equals."""
    chance_of_at_least = stats.binom.sf(np.arange(-1, N + 1), N, risk) ** tried
    return -np.diff(chance_of_at_least) @ (np.asarray(bound) < risk)


@pytest.mark.parametrize("tried", [1, 200, 10**6])
def test_every_bound_covers_the_best_of_many_equal_hypotheses(tried):
    kl = np.log(tried)
    for bound in (
        bounds.mcallester(RISKS, kl, N, DELTA),
        bounds.linear(RISKS, kl, N, DELTA, 0.8),
        bounds.best_linear(RISKS, kl, N, DELTA).bound,
        bounds.catoni_fixed(RISKS, kl, N, DELTA, 300),
        bounds.catoni(RISKS, kl, N, DELTA),
        bounds.seeger(RISKS, kl, N, DELTA),
        bounds.chi_squared(RISKS, tried - 1, N, DELTA),
        bounds.single_draw(RISKS, kl, N, DELTA),
    ):
        assert max(failure_rate(bound, risk, tried) for risk in (0.02, 0.1, 0.3, 0.6)) <= DELTA


def test_a_search_without_a_union_bound_fails_and_best_of_does_not():
    unpaid = bounds.holdout(RISKS, N, DELTA)
    assert failure_rate(unpaid, 0.3) <= DELTA
    assert failure_rate(unpaid, 0.3, tried=200) > 0.7
    paid = bounds.best_of(lambda d: bounds.holdout(RISKS[:, None], N, d), DELTA, np.ones(200))
    assert failure_rate(paid.bound, 0.3, tried=200) <= DELTA


def test_the_shares_never_add_up_to_more_than_delta():
    seen = []
    choice = bounds.best_of(lambda share: seen.append(share) or -share, DELTA, [1, 2, 7])
    assert_allclose(seen[0], [0.005, 0.01, 0.035])
    assert np.sum(seen[0]) <= DELTA
    assert choice.position == 2


def test_choosing_beta_costs_the_log_of_the_number_tried():
    betas = np.array([0.5, 0.7, 0.9])
    each = 0.1 / betas + (20 + np.log(3 / DELTA)) / (2 * betas * (1 - betas) * N)
    choice = bounds.best_linear(0.1, 20.0, N, DELTA, betas)
    assert_allclose(choice.bound, each.min())
    assert choice.position == each.argmin()
    assert bounds.best_linear(np.float32(0.1), 20.0, N, DELTA).bound.dtype == np.float32


def test_choosing_lambda_costs_more_than_having_guessed_it():
    guessed = bounds.catoni_fixed(0.1, 20.0, N, DELTA, np.geomspace(10, 1e4, RISKS.size)).min()
    assert_allclose(guessed, bounds.holdout(0.1, N, DELTA * np.exp(-20)), rtol=1e-4)
    assert bounds.catoni(0.1, 20.0, N, DELTA) > guessed + 0.03


def test_choosing_a_prior_scale_costs_the_log_of_the_number_tried():
    shift, var, prior_vars = np.array([[0.5, -1.0], [4.0, 2.0]]), 0.1, np.array([0.1, 1.0, 10.0])
    squares = np.sum(shift**2, axis=1, keepdims=True)
    kl = np.log(prior_vars / var) - 1 + (var + squares / 2) / prior_vars
    choice = bounds.best_prior_scale(0.1, shift, var, N, DELTA, prior_vars)
    assert_allclose(choice.bound, bounds.seeger(0.1, kl.min(axis=1) + np.log(3), N, DELTA))
    assert choice.position.tolist() == [1, 2]


def test_n_must_not_count_the_points_that_trained_the_prior():
    # A prior that has memorised four times as many other points, and a posterior equal to it.
    assert failure_rate(bounds.seeger(RISKS / 5, 0.0, 5 * N, DELTA), 0.3) > 0.99
    assert failure_rate(bounds.seeger(RISKS, 0.0, N, DELTA), 0.3) <= DELTA


def test_sampling_error_must_be_paid_for():
    # A million points, so that all the uncertainty is in the N draws that estimate their risk.
    assert failure_rate(bounds.seeger(RISKS, 0.0, 10**6, DELTA), 0.3) > 0.4
    assert failure_rate(bounds.sampled_seeger(RISKS, 0.0, 10**6, DELTA, N, 0.01), 0.3) <= 0.01


def test_one_delta_is_not_spent_twice():
    raised = bounds.holdout(RISKS, 2000, 0.01)
    bound = bounds.sampled_seeger(RISKS, 5.0, N, DELTA, 2000, 0.01)
    assert_allclose(bound, bounds.seeger(raised, 5.0, N, 0.04), rtol=1e-12)
    assert np.all((bound > bounds.seeger(raised, 5.0, N, DELTA))[: N // 2])


def test_the_lipschitz_constant_covers_the_steepest_gap():
    # Points at the extremes, where the second moments vary most: x = ±1 and y = ±1.
    n, rng = 100, np.random.default_rng(0)
    error = 2 * rng.binomial(n, 0.5, (10_000, 1)) / n - 1  # of the moment E[xy] = 0
    w = np.linspace(-1, 1, 41)
    steepest = np.abs(np.diff((w * error / 2) ** 2) / np.diff(w)).max(axis=1)
    lipschitz = bounds.squared_loss_lipschitz(n, DELTA)
    assert_allclose(lipschitz, 2 * (1 + np.sqrt(2 * np.log(120))) ** 2 / n)
    assert np.quantile(steepest, 1 - DELTA / 2) <= lipschitz
