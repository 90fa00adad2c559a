"""Forecasts from tables: against known laws, and under changes that must not matter."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import simcap
from simcap.errors import InputError
from simcap.extrapolation import CannotExtrapolate, more_rows_sentence, read_curve
from simcap.extrapolation.losses import Losses
from simcap.extrapolation.terms import terms

N = np.array([100, 200, 400, 800, 1600])
TO = [6400, 25600]
BAND = ["low", "median", "high"]


def law(n, floor=0.1, size=0.3, exponent=0.5):
    return floor + size * (np.asarray(n) / 100) ** -exponent


@pytest.fixture
def errors():
    wobble = np.array([0.004, -0.003, 0.002, -0.001, 0.001])
    return pd.DataFrame(
        {"n": N, "test": law(N) + wobble, "stderr": 0.003, "train": 0.2 - law(N) / 3}
    )


def band(table, to=TO, **keys):
    return simcap.extrapolate(table, to, **keys)[BAND].to_numpy()


@pytest.mark.parametrize("floor", [0, 0.1, 1])
@pytest.mark.parametrize("exponent", [0.15, 0.5, 1])
@pytest.mark.parametrize("n", [N, [30, 45, 700, 900, 1600], [25, 100, 400, 1600]])
def test_a_power_law_is_continued_at_any_spacing(floor, exponent, n):
    table = pd.DataFrame({"n": n, "test": law(n, floor, 0.3, exponent)})
    low, median, high = band(table).T
    truth = law(TO, floor, 0.3, exponent)
    assert ((low <= truth) & (truth <= high)).all()
    assert (abs(median - truth) < 0.35 * (table["test"].iloc[-1] - truth)).all()


def test_noise_among_crowded_sizes_is_not_taken_for_a_trend():
    n = np.array([25, 1580, 1590, 1600])
    low, median, high = band({"n": n, "test": law(n) + np.array([0, -0.002, 0, 0.002])}).T
    assert (median < law(1600)).all()
    assert (high - low < law(1600)).all()


def test_the_gain_is_that_of_scipys_least_squares_fit():
    test = law(N, exponent=0.55)
    fitted, _ = optimize.curve_fit(law, N, test)
    found = terms(Losses(N, test, np.zeros(5), None), np.array(TO))
    np.testing.assert_allclose(found.change["gain"], test[-1] - law(TO, *fitted), rtol=0.06)


def test_intervals_hold_the_exact_risk_of_least_squares_from_noisy_measurements():
    def risk(n, features):
        return 1 + features / (n - features - 1)

    rng, covered = np.random.default_rng(0), []
    for features in rng.integers(2, 60, 200):
        stderr = 0.02 * risk(N, features)
        table = {"n": N, "test": rng.normal(risk(N, features), stderr), "stderr": stderr}
        low, _, high = band(table).T
        truth = risk(np.array(TO), features)
        covered.append((low <= truth) & (truth <= high))
    assert (np.mean(covered, axis=0) >= 0.9).all()


def test_the_table_has_a_row_for_each_size_as_given(errors):
    forecast = simcap.extrapolate(errors, [25600, 1600, 6400])
    assert list(forecast) == ["n", *BAND]
    assert forecast["n"].tolist() == [25600, 1600, 6400]
    assert forecast.attrs == {"level": 0.9, "best": 0, "higher_is_better": False}
    np.testing.assert_allclose(band(errors, 6400)[0], forecast[BAND].iloc[2])


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_units_do_not_matter(errors, unit):
    scaled = (errors * unit).assign(n=N * 1000)
    np.testing.assert_allclose(band(scaled, np.multiply(TO, 1000)), unit * band(errors), rtol=1e-6)


@pytest.mark.parametrize("columns", [["n", "test"], ["n", "test", "stderr", "train"]])
@pytest.mark.parametrize(("top", "unit", "best"), [(1, 1, None), (0, 7, None), (100, 100, 100)])
def test_a_rising_score_mirrors_its_loss(errors, columns, top, unit, best):
    scores = errors.assign(
        test=top - unit * errors["test"], train=top - unit * errors["train"], stderr=unit * 0.003
    )
    mirrored = top - unit * band(errors[columns])[:, ::-1]
    np.testing.assert_allclose(band(scores[columns], best=best), mirrored, atol=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_score_without_a_bound_may_be_shifted(sign):
    forecasts = [
        band({"n": N, "test": sign * (law(N) - shift)}, best=-sign * np.inf) + sign * shift
        for shift in (0, 0.2, 500)
    ]
    np.testing.assert_allclose(forecasts[1:], [forecasts[0]] * 2, atol=1e-8)
    low, _, high = forecasts[0].T
    assert ((low < sign * law(TO)) & (sign * law(TO) < high)).all()


@pytest.mark.parametrize(
    ("columns", "higher_is_better", "best"),
    [
        ({"test": law(N) - 0.2}, False, -np.inf),
        ({"test": 50 - law(N)}, True, np.inf),
        ({"test": [0.8, 0.81, 0.79, 0.81, 0.8]}, False, 0),
        ({"test": [0.8, 0.81, 0.79, 0.81, 0.8], "train": [0.9] * 5}, True, 1),
        ({"test": law(N), "train": law(N) + 0.05}, False, 0),
    ],
)
def test_direction_and_bound_are_inferred(columns, higher_is_better, best):
    attrs = simcap.extrapolate({"n": N} | columns, TO).attrs
    assert (attrs["higher_is_better"], attrs["best"]) == (higher_is_better, best)


def test_a_bound_is_never_passed():
    assert band({"n": N, "test": 1 - law(N, 0, 0.3, 1)}, level=0.999).max() == 1
    assert band({"n": N, "test": [0.1, 0.02, 0, 0, 0], "train": [0] * 5}).min() == 0
    assert (band({"n": N, "test": np.zeros(5)}) == 0).all()


def test_intervals_grow_with_level_and_reach(errors):
    to = 1600 * 2 ** np.arange(7)
    widths = np.array([np.ptp(band(errors, to, level=p), axis=1) for p in (0.01, 0.5, 0.8, 0.9)])
    assert (np.diff(widths, axis=0) > 0).all()
    assert (np.diff(widths, axis=1) > 0).all()


def test_the_interval_is_no_narrower_than_the_measurements_own(errors):
    low, median, high = band(errors.assign(stderr=0.02), 1600)[0]
    assert min(median - low, high - median) > stats.norm.ppf(0.95) * 0.02


def test_row_order_and_missing_values_do_not_matter(errors):
    gappy = pd.concat([errors, pd.DataFrame({"n": [3200]})]).iloc[::-1]
    np.testing.assert_allclose(band(gappy), band(errors))
    unknown = errors.assign(stderr=np.nan, train=np.nan)
    np.testing.assert_allclose(band(unknown), band(errors[["n", "test"]]))


def test_a_peak_that_is_well_behind_is_passed_over(errors):
    early = pd.DataFrame({"n": [12, 25, 50], "test": [1.0, 4e6, 0.9]})
    clean = errors[["n", "test"]]
    np.testing.assert_allclose(band(pd.concat([early, clean]))[:, 1], band(clean)[:, 1], rtol=0.02)


@pytest.mark.parametrize(
    ("table", "to", "reason"),
    [
        ({"n": N[:3], "test": law(N[:3])}, 800, "4 sizes or more, and this curve has 3"),
        ({"n": [100, 120, 150, 300], "test": law(N[:4])}, 800, "too close together"),
        ({"n": N, "test": law(N)}, 102_401, "ask for at most 102,400"),
        ({"n": N, "test": [1.0, 1.1, 1.3, 1.9, 6.0]}, TO, "interpolation peak"),
        ({"n": N, "test": [-9, -8.9, -8.7, -8.1, -4]}, TO, "interpolation peak"),
        ({"n": N, "test": [1.0, 0.9, 1.3, 90, 6.0]}, TO, "to 90 at n = 800"),
        ({"n": N, "test": [1, 1, 2, 3, 1e5], "stderr": [0.1] * 4 + [1e5]}, TO, "peak"),
        ({"n": N, "test": [1.0, 0.9, 0.8, 0.85, 1.0], "train": [0] * 5}, TO, "peak"),
        ({"n": N, "test": [0.7, 0.8, 0.8, 0.7, 0.55], "train": [1] * 5}, TO, "higher is taken"),
    ],
)
def test_a_refusal_says_why(table, to, reason):
    with pytest.raises(CannotExtrapolate, match=reason):
        simcap.extrapolate(table, to)


def test_a_rise_within_the_noise_is_no_peak():
    table = {"n": N, "test": [1.0, 0.9, 0.8, 0.85, 1.0], "train": [0] * 5, "stderr": [0.1] * 5}
    low, _, high = band(table)[0]
    assert low < 0.8 < 1 < high


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (lambda t: t.to_numpy(), {}, "curve is a ndarray"),
        (lambda t: t.rename(columns={"test": "loss"}), {}, "no column test, only n, loss"),
        (lambda t: t.assign(test="low"), {}, "test must hold numbers"),
        (lambda t: {"n": N, "test": [1, 2]}, {}, "one number for each size"),
        (lambda t: t.assign(n=N - 100), {}, "positive sizes"),
        (lambda t: pd.concat([t, t]), {}, "repeats a size"),
        (lambda t: t.assign(stderr=-1), {}, "stderr is negative"),
        (lambda t: t.assign(test=np.inf), {}, "infinite score"),
        (lambda t: t, {"to": 4}, "below the largest measured size"),
        (lambda t: t, {"to": []}, "not a size"),
        (lambda t: t, {"to": "4x"}, "not a size"),
        (lambda t: t, {"to": [6400, [1, 2]]}, "not a size"),
        (lambda t: t, {"to": np.nan}, "not a size"),
        (lambda t: t, {"level": 90}, "for a 90% interval give 0.9"),
        (lambda t: t, {"best": 0.25}, "not the best"),
        (lambda t: t, {"best": "max"}, "not a number"),
    ],
)
def test_bad_input_is_an_error_and_no_refusal(errors, change, keys, message):
    with pytest.raises(InputError, match=message) as raised:
        simcap.extrapolate(change(errors), **{"to": TO} | keys)
    assert not isinstance(raised.value, CannotExtrapolate)


def test_the_sentence_gives_the_forecast(errors):
    sentence = more_rows_sentence(read_curve(errors))
    for (low, median, high), factor in zip(band(errors), (4, 16), strict=True):
        assert f"{median:.3f} ({low:.3f} to {high:.3f}) with {factor} times as many" in sentence
