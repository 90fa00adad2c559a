"""cv, scoring, groups, weights, test data and shares, against scikit-learn."""

import jax
import numpy as np
import pandas as pd
import pytest
from commands import command
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.datasets import load_diabetes, load_wine, make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import simcap
from simcap import learners, sources
from simcap.curves import threefry
from simcap.curves.responses import of_outputs
from simcap.curves.usual_scorers import USUAL
from simcap.engine.mode import simulation_mode
from simcap.engine.tracing import replicate_key
from simcap.errors import InputError, StoreError
from simcap.experiments import Curve

X, Y = load_diabetes(return_X_y=True)
RARE = make_classification(300, 6, weights=[0.88], random_state=0)
GROUPS = np.random.default_rng(0).integers(40, size=300)
WEIGHTS = np.random.default_rng(0).integers(0, 4, size=442)
TREE, DEPTHS = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3, 8]}


def first_coefficient(model, x, y):
    return model.coef_.ravel()[0] + len(x)


def trials_of(replicates=None, **keys):
    curve = Curve(learner=TREE, **{"dataset": RARE} | keys)
    indices = np.arange(curve.replicate_count(replicates))
    return curve.plan.trials(indices, threefry.replicate_keys(0, indices))


def assert_as_validation_curve(result, model, data, over, scorers, **keys):
    ((key, values),) = over.items()
    for name, scoring in scorers.items():
        options = {"param_name": key, "param_range": values, "scoring": scoring}
        train, test = selection.validation_curve(model, *data, **options, **keys)
        assert_allclose(result[f"train_{name}"], train.T, 1e-7, 1e-9, err_msg=name)
        assert_allclose(result[f"test_{name}"], test.T, 1e-7, 1e-9, err_msg=name)


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (4, None),
        (selection.ShuffleSplit(3, test_size=0.3, random_state=1), None),
        (selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=1), None),
        (selection.GroupKFold(3), GROUPS),
        (selection.TimeSeriesSplit(3, gap=5), None),
        ([(np.arange(300) % 3 > 0, np.arange(0, 300, 3))], None),
    ],
)
def test_scores_equal_validation_curves_over_splitters_and_scorers(cv, groups):
    names = ["roc_auc", "f1", "neg_log_loss", "accuracy", "average_precision", "balanced_accuracy"]
    result = simcap.curve(TREE, RARE, DEPTHS, cv=cv, scoring=names, groups=groups)
    if isinstance(cv, list):
        cv = [(np.flatnonzero(train), test) for train, test in cv]
    assert_as_validation_curve(
        result, TREE, RARE, DEPTHS, {n: n for n in names}, cv=cv, groups=groups
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("classes", [2, 4])
def test_the_quick_scores_are_scikit_learns_with_weights_and_ties(classes):
    rng, compared = np.random.default_rng(classes), set()
    for _ in range(10):
        y, weights = rng.integers(classes, size=30), rng.integers(0, 3, 30) + 0.0
        chances = rng.integers(1, 4, (2, 30, classes)) + 0.0
        chances /= chances.sum(axis=-1, keepdims=True)
        responses = of_outputs(chances, np.arange(classes), None, lambda outputs: outputs)
        for name, quick in USUAL.items():
            if (ours := quick(responses, y, weights / weights.sum())) is not None:
                model, x = responses.for_scorer(1, np.arange(30), stand_in=True)
                theirs = metrics.get_scorer(name)(model, x, y, sample_weight=weights)
                assert_allclose(ours[1], theirs, err_msg=name)
                compared.add(name)
    assert len(compared) == (14 if classes == 2 else 9)


def test_callables_and_regression_scores_equal_validation_curves():
    scorers = {name: name for name in USUAL if "error" in name or name == "r2"} | {
        "own": first_coefficient,
        "made": metrics.make_scorer(metrics.max_error, greater_is_better=False),
    }
    over = {"alpha": [0.01, 1]}
    result = simcap.curve(Ridge(), (X, Y), over, cv=3, scoring=scorers)
    assert_as_validation_curve(result, Ridge(), (X, Y), over, scorers, cv=3)
    assert "test_score" in simcap.curve(Ridge(), (X, Y), cv=2, scoring=first_coefficient)


def test_named_classes_keep_scikit_learns_positive_one():
    data, names = (
        (RARE[0], np.where(RARE[1] == RARE[1][0], "stay", "leave")),
        ["roc_auc", "neg_log_loss"],
    )
    theirs, over = LogisticRegression(tol=1e-12), {"C": [0.5, 2]}
    for model, values in ((theirs, over), (learners.Logistic(), {"ridge": [2, 0.5]})):
        result = simcap.curve(model, data, values, cv=3, scoring=names)
        for name in names:
            keys = {"param_name": "C", "param_range": over["C"], "scoring": name, "cv": 3}
            expected = selection.validation_curve(theirs, *data, **keys)[1].T
            assert_allclose(result[f"test_{name}"], expected, 1e-5)


def test_several_scorers_cost_one_fit(tmp_path):
    class Counting(Ridge):
        def fit(self, x, y):
            with (tmp_path / "fits").open("a") as file:
                file.write(".")
            return super().fit(x, y)

    simcap.curve(Counting(), (X, Y), cv=3, scoring=["r2", "explained_variance", first_coefficient])
    assert (tmp_path / "fits").read_text() == "..."


def test_the_first_scorer_judges_and_higher_is_better():
    result = simcap.curve(TREE, RARE, DEPTHS, cv=5, scoring=["f1", "neg_log_loss"])
    best = np.argmax(result["test_f1"].mean(axis=0))
    assert best != np.argmin(result["test_f1"].mean(axis=0))
    assert result.best_cell() == {"max_depth": best}
    assert f"max_depth = {DEPTHS['max_depth'][best]}, with a test f1" in result.findings[0]
    assert [ax.get_ylabel() for ax in simcap.plot(result).axes] == ["f1", "neg_log_loss"]


def test_a_score_that_the_learners_outputs_do_not_allow_is_refused():
    with pytest.raises(InputError, match="Linear gives no probabilities, which neg_log_loss"):
        simcap.curve(learners.Linear(), RARE, cv=2, scoring="neg_log_loss")


@pytest.mark.parametrize(
    "model", [Ridge(0.1), make_pipeline("passthrough", Ridge(0.1)), learners.Linear(ridge=0.1)]
)
@pytest.mark.parametrize("scoring", [None, "neg_median_absolute_error"])
def test_weights_count_in_the_fit_and_in_the_score(model, scoring):
    frame = pd.DataFrame(X).assign(w=WEIGHTS)
    result = simcap.curve(model, (frame, Y), cv=3, sample_weight="w", scoring=scoring)
    metric = metrics.median_absolute_error if scoring else metrics.mean_squared_error
    for i, (train, test) in enumerate(selection.KFold(3).split(X)):
        fitted = Ridge(0.1).fit(X[train], Y[train], WEIGHTS[train])
        for side, rows in (("train", train), ("test", test)):
            expected = metric(Y[rows], fitted.predict(X[rows]), sample_weight=WEIGHTS[rows])
            assert_allclose(abs(result[f"{side}_{scoring or 'mse'}"][i]), expected)


@pytest.mark.parametrize("cv", [None, 5])
def test_a_smaller_set_keeps_the_class_shares_and_one_is_all_the_rows(cv):
    for small, half, whole in trials_of(5, cv=cv, train_sizes=[25, 0.5, 1.0]):
        assert [len(trial.trains[0].rows) for trial in (small, half, whole)] == [25, 120, 240]
        assert [len(trial.trains) for trial in (small, half, whole)] == [2, 2, 1]
        assert not {*half.trains[0].rows} & {*half.trains[1].rows}
        assert len({*whole.trains[0].rows, *whole.test.rows}) == 300
        for side in (*small.trains, *half.trains, small.test):
            assert abs(RARE[1][side.rows].sum() - RARE[1].mean() * len(side.rows)) < 1.5
    assert len(trials_of(1, train_sizes=[1])[0][0].trains[0].rows) == 1


@pytest.mark.parametrize("cv", [None, 4, selection.GroupShuffleSplit(3)])
def test_test_rows_and_both_training_sets_share_no_group(cv):
    keys = {"cv": cv, "groups": GROUPS}
    most = Curve(learner=TREE, dataset=RARE, **keys).splitter.pairable
    assert most > 100
    for trials in trials_of(3, **keys, train_sizes=[30, most]):
        for trial in trials:
            sets = [set(GROUPS[side.rows]) for side in (*trial.trains, trial.test)]
            assert len(sets) == 3
            assert sum(map(len, sets)) == len(set.union(*sets))


def test_a_time_ordered_split_takes_the_latest_rows_and_gives_no_error():
    cv = selection.TimeSeriesSplit(3)
    result = simcap.curve(Ridge(), (X, Y), {"alpha": [0.1, 900]}, cv=cv, train_sizes=[40])
    for i, (train, test) in enumerate(cv.split(X)):
        fitted = Ridge(0.1).fit(X[train[-40:]], Y[train[-40:]])
        assert_allclose(
            result["test_mse"][i, 0, 0],
            metrics.mean_squared_error(Y[test], fitted.predict(X[test])),
        )
    assert (result["variance"] > 0).all()
    assert np.isnan(result.summary["test_mse"].stderr).all()
    assert result.findings[0].startswith("Time-ordered splits allow no valid error")
    assert not any("clearly worse" in line for line in result.findings)


@pytest.mark.parametrize("model", [Ridge(), learners.Linear(ridge=1.0)])
def test_a_fixed_test_set_is_never_trained_on(model):
    result = simcap.curve(model, (X[:300], Y[:300]), test_data=(X[300:], Y[300:]), replicates=40)
    losses = (Ridge().fit(X[:300], Y[:300]).predict(X[300:]) - Y[300:]) ** 2
    assert_allclose(result["test_mse"], losses.mean())
    # The replicates all agree, and the error is that of the test rows.
    assert_allclose(result.summary["test_mse"].stderr, losses.std() / len(losses) ** 0.5, 0.35)


def test_a_test_file_is_encoded_as_the_training_file_is(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": rng.normal(5, 3, 90).round(3), "town": rng.choice(["a", "b", "c"], 90)}
    )
    frame["kind"] = np.where(
        frame.x + 3 * (frame.town == "b") + rng.normal(size=90) > 6, "hi", "lo"
    )
    train, test = frame[:60], frame[60:].sort_values(["town", "kind"], ascending=False)
    test = test.assign(town=test.town.replace("c", "new"))
    train.to_csv(tmp_path / "train.csv", index=False)
    test[["kind", "town", "x"]].to_csv(tmp_path / "test.csv", index=False)
    keys = {"target": "kind", "scoring": "neg_log_loss", "replicates": 1}
    model = LogisticRegression(tol=1e-10)
    result = simcap.curve(model, tmp_path / "train.csv", test_data=tmp_path / "test.csv", **keys)

    def encoded(part):
        x = (part.x - train.x.mean()) / train.x.std(ddof=0)
        return np.column_stack([x, *(part.town == town for town in "abc")])

    chances = model.fit(encoded(train), train.kind).predict_proba(encoded(test))
    assert_allclose(result["test_neg_log_loss"], -metrics.log_loss(test.kind, chances), 1e-6)


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), learners.Forest(trees=1)])
def test_label_noise_changes_that_share_of_the_training_labels_alone(model):
    y = np.arange(3000) % 3
    data = (y[:, None].astype(float), np.array(["a", "b", "c"])[y])
    result = simcap.curve(model, data, n_train=1000, label_noise=0.2, replicates=3)
    assert not result["test_error"].any()
    assert_allclose(result["train_error"].mean(), 0.2, atol=4 * (0.16 / 6000) ** 0.5)


def test_label_noise_wraps_a_generated_source():
    # Labels x, of which a share s are another example's: the best slope is 1 − s.
    line = sources.Function(lambda x: x, noise_std=0.0)
    keys = {"n_train": 4000, "replicates": 4}
    wrapped = simcap.curve(learners.Linear(), sources.LabelNoise(line, 0.5), **keys)
    assert_allclose(wrapped["test_mse"].mean(), 0.5**2 / 12, 0.1)
    assert_allclose(
        simcap.curve(learners.Linear(), line, label_noise=0.5, **keys)["test_mse"],
        wrapped["test_mse"],
    )


@pytest.mark.parametrize("size", [1, 7, 1700, 3000])
def test_the_hosts_keys_and_permutations_are_jaxs(size):
    seed, indices = 2**40 + 5, np.array([0, 9, 2**31])
    with simulation_mode():
        keys = [replicate_key(seed, np.uint32(index)) for index in indices]
        theirs = [jax.random.permutation(jax.random.split(key, 3)[1], size) for key in keys]
    ours = threefry.split(threefry.replicate_keys(seed, indices), 3)[:, 1]
    assert_array_equal(threefry.permutations(ours, size), theirs)


@pytest.mark.usefixtures("no_figures")
def test_resuming_and_the_identity_follow_the_new_keys(tmp_path):
    def run(**changes):
        keys = {"cv": selection.ShuffleSplit(4), "scoring": "f1", "train_sizes": [1.0]} | changes
        return simcap.curve(TREE, RARE, DEPTHS, out=tmp_path, **keys)

    run(replicates=2)
    resumed = run()
    assert (resumed.replicates, resumed.manifest.timings.replicates) == (4, 2)
    fresh = simcap.curve(TREE, RARE, DEPTHS, cv=selection.ShuffleSplit(4), scoring="f1")
    assert_array_equal(resumed["test_f1"][..., 0], fresh["test_f1"])
    assert_array_equal(
        simcap.load(tmp_path).summary["test_f1"].stderr, resumed.summary["test_f1"].stderr
    )
    others = [
        {"cv": 4},
        {"scoring": "accuracy"},
        {"groups": GROUPS},
        {"train_sizes": [1]},
        {"label_noise": 0.1},
    ]
    for change in [*others, {"sample_weight": GROUPS}]:
        with pytest.raises(StoreError, match="holds another run"):
            run(**change)


def test_a_sweep_over_cv_gives_each_job_its_own_splits():
    model = make_pipeline(StandardScaler(), LogisticRegression())
    swept = simcap.sweep(Curve(learner=model, dataset=load_wine(return_X_y=True)), {"cv": [2, 3]})
    assert swept["replicates"].values.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"scoring": "log_loss"}, "did you mean neg_log_loss"),
        ({"scoring": metrics.f1_score}, r"make_scorer\(f1_score\)"),
        ({"scoring": lambda m, x, y: {"a": 1}}, "returns a dict"),
        ({"cv": 3, "replicates": 4}, "more than the 3 splits"),
        ({"cv": 1}, "cv cannot split the data"),
        ({"cv": "GroupKFold"}, "add groups="),
        ({"cv": "Kfold"}, "did you mean KFold"),
        ({"cv": 3, "test_data": RARE}, "both choose the test rows"),
        ({"groups": GROUPS[:9]}, "a value for each row"),
        ({"groups": "customer"}, "X has no names"),
        ({"groups": np.zeros(300)}, "one group"),
        ({"sample_weight": -GROUPS}, "at least 0"),
        ({"train_sizes": [1.5]}, "shares up to 1.0"),
        ({"test_data": (RARE[0][:, :2], RARE[1])}, "the same columns"),
        ({"test_data": (RARE[0], RARE[1].astype(str))}, "write them alike"),
    ],
)
def test_bad_keys_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        simcap.curve(TREE, RARE, **{"replicates": 1} | keys)


@pytest.mark.slow
def test_the_command_takes_a_table_with_categories_gaps_and_groups(tmp_path):
    frame = pd.DataFrame(RARE[0][:, :3], columns=list("abc")).round(3)
    frame = frame.assign(
        plan=np.where(GROUPS % 3, "basic", "plus"), left=np.where(RARE[1], "yes", "no")
    )
    frame.loc[::11, ["a", "plan"]] = np.nan
    frame.assign(customer=[f"C{g:03}" for g in GROUPS]).to_csv(tmp_path / "churn.csv", index=False)
    keys = "+experiment=curve dataset=churn.csv target=left groups=customer cv=5 out=run"
    keys += " scoring=[roc_auc,neg_log_loss] learner=forest_classifier over.max_depth=[2,4,8]"
    said = command(tmp_path, *keys.split(), "learner.n_estimators=9")
    assert "curve: 5 replicates" in said
    assert "with a test roc_auc of" in said
    assert np.isfinite(simcap.load(tmp_path / "run")["test_neg_log_loss"]).all()
    assert "5 replicates are already" in command(tmp_path, "--from", "run")
    timed = command(
        tmp_path,
        *keys.split()[:3],
        "ignore=[customer]",
        "learner=tree_classifier",
        "cv=TimeSeriesSplit",
        "cv.n_splits=3",
    )
    assert "curve: 3 replicates" in timed
    assert "add groups=customer" in timed
