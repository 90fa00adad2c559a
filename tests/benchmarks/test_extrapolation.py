"""The fit of the extrapolation's constants, and what the manual says of them."""

import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import QuantileRegressor

from benchmarks import lcdb
from benchmarks.extrapolation import held_out_forecasts
from benchmarks.extrapolation_fit import fit_constants, quantile_regression, training_tasks
from simcap.extrapolation.blend import shipped_constants

needs_lcdb = pytest.mark.skipif(
    not Path(os.getenv("SIMCAP_DATA", "nowhere"), "lcdb.npz").is_file(), reason="needs LCDB"
)


@pytest.mark.parametrize("quantile", [0.5, 0.95])
def test_quantile_regression_agrees_with_the_linear_program(quantile):
    rng = np.random.default_rng(0)
    design = rng.uniform(size=(500, 2)) * [1, 100]
    target = design @ [2, 0.01] + design[:, 0] * rng.normal(size=500)
    exact = QuantileRegressor(quantile=quantile, alpha=0, fit_intercept=False).fit(design, target)
    ours = quantile_regression(dict(zip("ab", design.T, strict=True)), target, quantile)
    np.testing.assert_allclose(list(ours.values()), exact.coef_, rtol=0.02)


def test_a_task_sees_nothing_later_than_its_reach_allows(monkeypatch):
    sizes = 16 * 2 ** (np.arange(60) / 8)
    error = np.where(np.arange(60) < [[50], [30]], 1 / sizes, np.nan)
    curves = {"sizes": sizes, "dataset": np.array([7, 8]), "error": error}
    monkeypatch.setattr(lcdb, "_curves", lambda: curves | {"stderr": error, "train_error": error})
    found = lcdb.tasks(lcdb.SEVEN_SIZES, 4)
    assert found.dataset.tolist() == [7]
    np.testing.assert_allclose(found.n[0], sizes[49] / 4 * 2 ** np.linspace(-3, 0, 7))
    np.testing.assert_allclose([found.test[0, -1], found.truth[0]], [4, 1] / sizes[49])


@needs_lcdb
@pytest.mark.slow
def test_the_shipped_constants_are_what_the_script_fits():
    for fitted, shipped in zip(fit_constants(training_tasks()), shipped_constants(), strict=True):
        for ours, theirs in zip(fitted, shipped, strict=True):
            assert ours == pytest.approx(theirs, abs=0.01)


@needs_lcdb
@pytest.mark.slow
@pytest.mark.parametrize(("reach", "error", "width"), [(4, 0.0225, 0.11), (16, 0.0398, 0.218)])
def test_held_out_curves_are_covered_nine_times_in_ten(reach, error, width):
    cases = lcdb.tasks(lcdb.SEVEN_SIZES, reach)
    low, median, high = held_out_forecasts(cases)
    assert 0.88 <= np.mean((low <= cases.truth) & (cases.truth <= high)) <= 0.93
    assert np.mean(abs(np.where(np.isnan(median), cases.test[:, -1], median) - cases.truth)) < error
    assert np.nanmean(high - low) < width
