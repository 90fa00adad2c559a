"""`rows_needed` against the band that it reads."""

import math

import numpy as np
import pytest

import simcap
from simcap.errors import InputError
from simcap.extrapolation import CannotExtrapolate

N = np.array([100, 200, 400, 800, 1600])
ERRORS = {"n": N, "test": 0.4 * (N / 100) ** -0.4, "stderr": np.full(5, 0.002)}


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_each_end_is_where_the_band_meets_the_target(level):
    needed = simcap.rows_needed(ERRORS, 0.11, level=level)
    forecast = simcap.extrapolate(ERRORS, [needed.low, needed.median, needed.high], level=level)
    np.testing.assert_allclose(np.diag(forecast[["low", "median", "high"]]), 0.11, rtol=1e-3)
    assert needed.low < 100 * (0.11 / 0.4) ** (-1 / 0.4) < needed.high
    assert needed.within_reach


def test_a_rising_score_needs_what_its_loss_needs():
    loss = simcap.rows_needed(ERRORS, 0.11)
    score = simcap.rows_needed(ERRORS | {"test": 1 - ERRORS["test"]}, 0.89)
    assert (score.low, score.median, score.high) == (loss.low, loss.median, loss.high)


def test_a_target_that_was_met_is_found_among_the_measured_sizes():
    needed = simcap.rows_needed(ERRORS, 0.25)
    assert needed.low < needed.median < needed.high
    assert needed.median == pytest.approx(100 * (0.25 / 0.4) ** (-1 / 0.4), rel=0.03)


def test_an_early_dip_that_did_not_last_does_not_count():
    table = {"n": [50, *N], "test": [0.2, *ERRORS["test"]]}
    assert 200 < simcap.rows_needed(table, 0.25).median < 400


@pytest.mark.parametrize(
    ("target", "finite", "words"),
    [
        (0.9, 3, "already met at the smallest size, 100"),
        (0.3, 3, "already met, from about"),
        (0.155, 3, "should take about"),
        (0.125, 2, "may take about"),
        (0.05, 1, "more likely than not takes over 102,400 rows"),
    ],
)
def test_the_sentence_says_how_much_is_known(target, finite, words):
    needed = simcap.rows_needed(ERRORS | {"test": 0.1 + 0.3 * (N / 100) ** -0.6}, target)
    assert sum(map(math.isfinite, (needed.low, needed.median, needed.high))) == finite
    assert words in str(needed)
    assert ("not shown to be within reach" in str(needed)) == (not needed.within_reach)


def test_a_flat_curve_puts_a_far_target_out_of_reach():
    needed = simcap.rows_needed({"n": N, "test": np.full(5, 0.3)}, 0.05)
    assert needed.low == math.inf
    assert "the whole 90% interval falls short of it up to 102,400 rows" in str(needed)


@pytest.mark.parametrize(
    ("target", "message"), [(-0.1, "past 0"), (np.nan, "not a finite"), ("low", "not a finite")]
)
def test_a_target_that_cannot_be_is_an_error(target, message):
    with pytest.raises(InputError, match=message):
        simcap.rows_needed(ERRORS, target)


def test_it_refuses_what_extrapolate_refuses():
    with pytest.raises(CannotExtrapolate, match="interpolation peak"):
        simcap.rows_needed({"n": N, "test": [1.0, 1.1, 1.3, 1.9, 6.0]}, 0.5)
