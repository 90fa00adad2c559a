"""An estimator sees what cross_validate would show it."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_validate, validation_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor
from xgboost import XGBRegressor

import simcap
from simcap import learners
from simcap.errors import InputError, SimcapWarning, StoreError
from simcap.experiments import Curve

X, Y = load_diabetes(return_X_y=True, scaled=False)
WINE = load_wine(return_X_y=True)
MSE = "neg_mean_squared_error"
BOOSTER = LGBMRegressor(n_estimators=30, learning_rate=0.3, min_child_samples=2, verbose=-1)


@pytest.fixture
def towns():
    """A 60-level category that explains y, and a number with gaps."""
    rng = np.random.default_rng(0)
    town = rng.integers(60, size=900)
    frame = pd.DataFrame({"town": pd.Categorical([f"t{i}" for i in town]), "x": rng.random(900)})
    frame.loc[::9, "x"] = np.nan
    return frame, rng.normal(size=60)[town] + rng.normal(0, 0.2, 900)


def assert_as_cross_validate(model, x, y, scoring=MSE, **keys):
    ours = simcap.curve(model, (x, y), cv=3, scoring=scoring, **keys)
    theirs = cross_validate(model, x, y, cv=3, scoring=scoring)["test_score"]
    assert_allclose(ours[f"test_{scoring}"], theirs, 1e-6)
    return ours


def test_each_unseeded_part_has_a_seed_of_its_own():
    votes = VotingRegressor([(f"tree{i}", ExtraTreeRegressor()) for i in range(10)])
    one, ten = (
        simcap.curve(model, (X, Y), n_train=150, replicates=4)["test_mse"]
        for model in (ExtraTreeRegressor(), votes)
    )
    assert ten.mean() < 0.65 * one.mean()
    assert_allclose(ten, simcap.curve(votes, (X, Y), n_train=150, replicates=4)["test_mse"], 0)


@pytest.mark.parametrize(
    "model",
    [
        BOOSTER,
        XGBRegressor(n_estimators=9, enable_categorical=True, random_state=0),
        HistGradientBoostingRegressor(max_iter=9),
    ],
)
def test_a_booster_gets_categories_and_gaps(model, towns):
    result = assert_as_cross_validate(model, *towns)
    table = simcap.curve(model, towns[0].assign(y=towns[1]), target="y", cv=3, scoring=MSE)
    assert_allclose(table[f"test_{MSE}"], result[f"test_{MSE}"])


def test_a_search_over_a_pipeline_gets_the_frame(towns):
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["town"]))
    search = GridSearchCV(make_pipeline(columns, Ridge()), {"ridge__alpha": [0.1, 9]}, cv=2)
    assert_as_cross_validate(search, *towns)


def test_an_estimator_that_cannot_take_text_gets_numbers_and_the_run_says_so(towns):
    frame, y = towns[0][["town"]], towns[1]
    result = simcap.curve(Ridge(), (frame, y), cv=3, scoring=MSE)
    theirs = cross_validate(Ridge(), pd.get_dummies(frame), y, cv=3, scoring=MSE)["test_score"]
    assert_allclose(result[f"test_{MSE}"], theirs)
    assert any("Ridge cannot take text" in line for line in result.findings)


def test_a_file_keeps_its_labels_and_on_request_its_columns(towns, tmp_path):
    frame, path = towns[0].fillna({"x": 0.5}), tmp_path / "t.csv"
    labels = np.where(towns[1] > 1, 2, 1)
    frame.assign(label=labels).to_csv(path, index=False)
    model = DecisionTreeClassifier(max_depth=1, class_weight={1: 1000})
    result = simcap.curve(model, path, target="label", ignore=["town"], cv=3)
    theirs = cross_validate(model, frame[["x"]], labels, cv=3)["test_score"]
    assert_allclose(result["test_error"], 1 - theirs)

    model = LGBMClassifier(n_estimators=5, verbose=-1)
    given = simcap.curve(model, path, target="label", cv=3, columns="as_given", scoring="roc_auc")
    ordered = frame.assign(town=frame.town.cat.reorder_categories(list(frame.town.unique())))
    theirs = cross_validate(model, ordered, labels, cv=3, scoring="roc_auc")["test_score"]
    assert_allclose(given["test_roc_auc"], theirs)


def test_a_fit_may_overwrite_its_rows():
    over, before = {"ridge__alpha": [0.1, 1, 10]}, X.copy()
    runs = [
        simcap.curve(
            make_pipeline(StandardScaler(copy=copy), Ridge(copy_X=copy)), (X, Y), over, replicates=2
        )
        for copy in (True, False)
    ]
    for name in ("test_mse", "train_mse", "variance"):
        assert_allclose(runs[0][name], runs[1][name])
    np.testing.assert_array_equal(X, before)


def test_precomputed_distances_are_cut_by_row_and_column():
    model, distances = KNeighborsClassifier(metric="precomputed"), cdist(WINE[0], WINE[0])
    ours = simcap.curve(model, (distances, WINE[1]), {"n_neighbors": [1, 7]}, cv=3)
    keys = {"param_name": "n_neighbors", "param_range": [1, 7], "cv": 3}
    assert_allclose(
        1 - ours["test_error"].T, validation_curve(model, distances, WINE[1], **keys)[1]
    )


def test_any_key_that_set_params_takes_is_an_axis():
    result = simcap.curve(BOOSTER, (X, Y), {"max_bin": [2, 63]}, cv=2, scoring=MSE)
    keys = {"param_name": "max_bin", "param_range": [2, 63], "cv": 2, "scoring": MSE}
    assert_allclose(result[f"test_{MSE}"].T, validation_curve(BOOSTER, X, Y, **keys)[1])
    misspelt = simcap.curve(BOOSTER, (X, Y), {"max_bim": [2, 63]}, cv=2)
    assert "No value of max_bim changes any score." in misspelt.findings


def test_probabilities_in_place_of_labels_are_named():
    class Hesitant(ClassifierMixin, BaseEstimator):
        def fit(self, x, y):
            return self

        def predict(self, x):
            return np.full(len(x), 0.4)

    with pytest.raises(InputError, match=r"Hesitant\.predict gives probabilities"):
        simcap.curve(Hesitant(), (X, Y > 140), replicates=1)


@pytest.mark.parametrize("model", [Ridge(), learners.Linear(ridge=1.0)])
@pytest.mark.parametrize("scoring", [None, MSE])
def test_two_target_columns_are_a_regression_with_two_outputs(model, scoring):
    y = pd.DataFrame({"a": Y, "b": X[:, 0] + Y / 9})
    result = simcap.curve(model, (X, y), cv=3, scoring=scoring)
    ours = result[f"test_{MSE}"] if scoring else -result["test_mse"]
    assert_allclose(ours, cross_validate(Ridge(), X, y, cv=3, scoring=MSE)["test_score"])


def test_texts_sparse_rows_and_several_labels_pass_through():
    texts = [f"{'good' if i % 2 else 'bad'} film {i % 7}" for i in range(30)]
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    assert_as_cross_validate(model, texts, np.arange(30) % 2, "neg_log_loss")
    assert_as_cross_validate(Ridge(), sparse.coo_matrix(X), Y)
    several = np.column_stack([Y > 140, X[:, 1] > 1]).astype(int)
    for scoring in ("accuracy", "f1_macro", "roc_auc"):
        assert_as_cross_validate(KNeighborsClassifier(), X, several, scoring)


def test_the_fit_has_the_users_dtypes_index_and_configuration():
    class Inspector(RegressorMixin, BaseEstimator):
        def fit(self, x, y):
            assert list(map(str, x.dtypes)) == ["float32", "int8"]
            assert (x.index == y.index).all()
            assert x.index.min() >= 100
            assert (y.name, y.dtype) == ("price", np.int64)
            assert sklearn.get_config()["transform_output"] == "pandas"
            return self

        def predict(self, x):
            return np.zeros(len(x))

    frame = pd.DataFrame({"a": X[:, 2], "b": X[:, 1]}, range(100, 542)).astype(
        {"a": "f4", "b": "i1"}
    )
    y = pd.Series(Y.astype(int), frame.index, name="price")
    with sklearn.config_context(transform_output="pandas"):
        assert np.isfinite(simcap.curve(Inspector(), (frame, y), cv=2)["test_mse"]).all()


def test_warnings_follow_the_callers_filters_and_come_once_with_a_count():
    model, keys = LogisticRegression(max_iter=1), {"cv": 4}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        simcap.curve(model, WINE, **keys)
    assert [w.category.__name__ for w in caught] == ["ConvergenceWarning"]
    assert "raised 4 times" in str(caught[0].message)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", category=sklearn.exceptions.ConvergenceWarning)
        simcap.curve(model, WINE, **keys)
    assert not caught
    with pytest.warns(SimcapWarning, match="ConvergenceWarning"):  # noqa: PT031
        warnings.filterwarnings("error", category=sklearn.exceptions.ConvergenceWarning)
        assert np.isnan(simcap.curve(model, WINE, **keys)["test_error"]).all()


def frozen(rows):
    return make_pipeline(FrozenEstimator(PCA(2).fit(X[rows])), Ridge())


def with_categories(order, ordered=False):
    return pd.DataFrame({"size": pd.Categorical(["s", "m"] * 221, order, ordered)}), Y


@pytest.mark.parametrize(
    "keys",
    [
        lambda i: {"learner": frozen(slice(50 + i))},
        lambda i: {"learner": ExtraTreeRegressor(random_state=np.random.RandomState(i))},
        lambda i: {"learner": FunctionTransformer(PCA(2).fit(X[: 50 + i]).transform)},
        lambda i: {"learner": FrozenEstimator(ExtraTreeRegressor(random_state=0).fit(X, Y + i))},
        lambda i: {"learner": StandardScaler().set_output(transform=["default", "pandas"][i])},
        lambda i: {"dataset": with_categories(["m", "s"][:: 1 - 2 * i])},
        lambda i: {"dataset": with_categories(["m", "s"], bool(i))},
    ],
)
def test_the_identity_covers_what_get_params_omits(keys):
    def recorded(i):
        given = keys(i)
        if "learner" in given and not hasattr(given["learner"], "predict"):
            given["learner"] = make_pipeline(given["learner"], Ridge())
        return Curve(**given).as_dict()

    assert recorded(0) == recorded(0) != recorded(1)


@pytest.mark.usefixtures("no_figures")
def test_a_folder_refuses_another_frozen_step_but_not_a_model_that_was_fitted_since(tmp_path):
    keys = {"n_train": 30, "replicates": 1, "out": tmp_path}
    model = frozen(slice(50))
    simcap.curve(model, (X, Y), **keys)
    simcap.curve(model.fit(X, Y), (X, Y), **keys)
    with pytest.raises(StoreError, match="holds another run"):
        simcap.curve(frozen(slice(99)), (X, Y), **keys)
