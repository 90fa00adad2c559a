"""What a curve says when its splits, labels or scorers are not what the user may think."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.tree import DecisionTreeClassifier

import simcap
from simcap import learners
from simcap.errors import InputError

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 2)), columns=["a", "b"])
Y = X.a + RNG.normal(size=300)
LABELS = np.where(Y > 1, "yes", "no")
OTHER = pd.DataFrame(RNG.normal(size=(100, 2)), columns=["a", "b"])
LINEAR = learners.Linear()


def said(*arguments, **keys):
    return " ".join(simcap.curve(*arguments, **keys).findings)


def test_two_large_groups_train_on_one_and_test_on_the_other():
    text = said(Ridge(), (X, Y), {"alpha": [1, 2]}, groups=np.arange(300) < 180, replicates=4)
    assert "trains on 120 of the 300 rows" in text
    assert "which these splits do not allow" in text


def test_a_scorer_that_declines_weights_gets_none():
    weights = np.where(LABELS == "yes", 8.0, 1)
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        scorer = get_scorer("neg_log_loss").set_score_request(sample_weight=False)
        keys = {"cv": 3, "scoring": scorer}
        theirs = cross_validate(model, X, LABELS, params={"sample_weight": weights}, **keys)
        ours = simcap.curve(model, (X, LABELS), sample_weight=weights, **keys)
    assert_allclose(ours["test_score"], theirs["test_score"])
    assert "takes no weights" in " ".join(ours.findings)


def test_a_plain_function_scores_a_weighted_fit():
    def largest_error(model, x, y):
        return -np.abs(model.predict(x) - y).max()

    keys, weights = {"cv": 3, "scoring": largest_error}, np.linspace(0.1, 3, 300)
    theirs = cross_validate(Ridge(), X, Y, params={"sample_weight": weights}, **keys)
    ours = simcap.curve(Ridge(), (X, Y), sample_weight=weights, **keys)
    assert_allclose(ours["test_score"], theirs["test_score"])


@pytest.mark.parametrize("model", [Ridge(), LINEAR])
def test_test_rows_that_are_trained_on_are_counted(model):
    leaky = said(model, (X, Y), test_data=(X[:100], Y[:100]), replicates=2)
    assert "100 of the 100 test rows are also among the training rows" in leaky
    assert "also among" not in said(model, (X, Y), test_data=(OTHER, OTHER.a), replicates=2)


def test_groups_on_both_sides_and_missing_test_weights_are_named():
    train = X.assign(y=Y, shop=np.arange(300) // 10, w=1.0)
    test = OTHER.assign(y=OTHER.a, shop=25 + np.arange(100) // 10)
    keys = {"target": "y", "groups": "shop", "sample_weight": "w", "replicates": 2}
    text = said(Ridge(), train, test_data=test, **keys)
    assert "5 of the 10 groups among the test rows" in text
    assert "no column of weights" in text


def test_splits_that_overlap_or_have_no_seed_are_named():
    overlapping = [(np.arange(300), np.arange(k, 300, 2)) for k in range(2)]
    assert "rows that it also trains on" in said(Ridge(), (X, Y), cv=overlapping)
    assert "no random_state" in said(Ridge(), (X, Y), cv=ShuffleSplit(2))
    plain = said(Ridge(), (X, Y), cv=KFold(5), replicates=2)
    assert "the first 2 of 5 splits" in plain
    assert "random_state" not in plain
    assert "also trains on" not in plain


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), PredefinedSplit([-1] * 200 + [0] * 100)])
def test_splits_that_allow_no_error_call_nothing_a_tie(cv):
    result = simcap.curve(Ridge(), (X, Y), {"alpha": [1, 1e4]}, cv=cv)
    assert "among_best" not in result.summary
    assert not any("raise replicates" in line or "95%" in line for line in result.findings)
    assert simcap.plot(result).axes


def test_dates_out_of_order_under_time_ordered_splits_are_named():
    days = pd.date_range("2020", periods=300)
    keys = {"target": "y", "ignore": ["day"], "cv": TimeSeriesSplit(2)}
    assert "sort the rows" in said(Ridge(), X.assign(y=Y, day=days[::-1]), **keys)
    assert "sort the rows" not in said(Ridge(), X.assign(y=Y, day=days), **keys)


def test_a_test_table_needs_the_training_columns_and_no_others():
    def loss(inputs):
        return simcap.curve(LINEAR, (X, Y), test_data=(inputs, OTHER.a), replicates=2)["test_mse"]

    dated = OTHER[["b", "a"]].assign(day=pd.date_range("2020", periods=100))
    assert_allclose(loss(dated), loss(OTHER))
    assert_allclose(loss(OTHER.rename(columns={"a": "A"})), loss(OTHER))
    for inputs in (OTHER[["a"]], OTHER.to_numpy()):
        with pytest.raises(InputError, match="test_data lacks the column"):
            loss(inputs)


@pytest.mark.parametrize(
    ("labels", "keys", "message"),
    [
        (LABELS, {"scoring": "f1"}, "class 1 as positive.*f1_macro"),
        (np.arange(300) % 3, {"scoring": "recall"}, "two classes.*recall_macro"),
        (LABELS, {"cv": KFold}, r"instance, as KFold\(\)"),
    ],
)
def test_what_no_fit_could_score_is_refused_at_once(labels, keys, message):
    with pytest.raises(InputError, match=message):
        simcap.curve(DecisionTreeClassifier(), (X, labels), **keys)


def test_one_among_shares_is_all_the_rows():
    assert simcap.curve(Ridge(), (X, Y), cv=3, train_sizes=[0.5, 1])["n"].tolist() == [100, 200]


def test_settings_with_equal_scores_are_said_to_score_the_same():
    text = said(DecisionTreeClassifier(random_state=0), (X, LABELS), {"max_depth": [50, 60]}, cv=5)
    assert "scores the same on these rows" in text


def test_a_best_value_of_1_may_lie_at_the_end_of_its_range():
    text = said(Ridge(), (X * 0.05, Y), {"alpha": [1, 10, 100]}, cv=10)
    assert "try values beyond, if it allows any" in text


def test_compare_warns_of_runs_that_weigh_their_rows_differently(caplog):
    plain = simcap.curve(Ridge(), (X, Y), cv=3)
    assert simcap.compare(plain, simcap.curve(Ridge(5), (X, Y), cv=3)).paired.all()
    assert "different labels" not in caplog.text
    weighted = simcap.curve(Ridge(), (X, Y), cv=3, sample_weight=1 / (1 + Y**2))
    assert not simcap.compare(plain, weighted).paired.any()
    assert "different labels or weights" in caplog.text


def test_runs_with_different_scores_are_drawn_side_by_side():
    keys = {"over": {"alpha": [1, 10]}, "cv": 3}
    runs = [simcap.curve(Ridge(), (X, Y), scoring=s, **keys) for s in ("r2", "neg_max_error")]
    labels = [axes.get_ylabel() for axes in simcap.plot(runs).axes]
    assert labels == ["r2", "neg_max_error"]
