"""One fit for many values of a parameter gives what separate fits do, ties included."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.model_selection import validation_curve
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

import simcap
from simcap.solvers.shared_fits import responder, sharing

RNG = np.random.default_rng(0)
# Small whole numbers, so that many distances and many votes are tied.
GRID = RNG.integers(3, size=(160, 4)).astype(float)
CLASSES = (GRID[:, 0] + RNG.integers(2, size=160)).astype(int) % 3
AMOUNTS = GRID[:, 0] + RNG.normal(size=160)
MODELS = [
    KNeighborsClassifier(),
    KNeighborsClassifier(weights="distance", algorithm="brute"),
    KNeighborsClassifier(metric="manhattan", algorithm="brute"),
    KNeighborsRegressor(),
    make_pipeline(StandardScaler(), KNeighborsRegressor(weights="distance")),
    ensemble.RandomForestClassifier(random_state=0),
    ensemble.ExtraTreesRegressor(random_state=0),
    ensemble.GradientBoostingClassifier(subsample=0.7, random_state=0),
    ensemble.HistGradientBoostingClassifier(),
    make_pipeline(StandardScaler(), ensemble.AdaBoostClassifier(random_state=0)),
    ensemble.AdaBoostRegressor(random_state=0),
    XGBClassifier(subsample=0.7, random_state=0, n_jobs=1),
    XGBRegressor(n_jobs=1),
    LGBMClassifier(subsample=0.7, subsample_freq=1, random_state=0, verbose=-1, n_jobs=1),
    LGBMRegressor(verbose=-1, n_jobs=1),
    LGBMRegressor(objective="huber", verbose=-1, n_jobs=1),
    LGBMRegressor(min_child_samples=500, verbose=-1, n_jobs=1),
]


def key_of(model):
    return next(
        k for k in model.get_params() if k.endswith(("n_neighbors", "n_estimators", "max_iter"))
    )


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("jitter", [0, 0.1])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_shared_fit_answers_as_separate_ones_do(model, jitter):
    key, values = key_of(model), [1, 2, 4, 9]
    x = GRID + jitter * np.random.default_rng(1).normal(size=GRID.shape)
    y = CLASSES % (2 if jitter else 3) if is_classifier(model) else AMOUNTS
    fits = [clone(model).set_params(**{key: value}).fit(x[:120], y[:120]) for value in values]
    respond = responder(fits[-1], key, values, x, y[:120])
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(fits[-1], method):
            theirs = [getattr(fit, method)(x) for fit in fits]
            exact = method == "predict" and is_classifier(model)
            assert_allclose(respond(method), theirs, 0 if exact else 1e-12, 0 if exact else 1e-12)


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(booster="dart"),
        XGBRFRegressor(),
        LGBMRegressor(boosting_type="dart"),
        LGBMRegressor(num_iterations=9),
        KNeighborsRegressor(weights=np.ones_like),
        ensemble.BaggingRegressor(),
    ],
)
def test_no_fit_is_shared_where_it_would_differ(model):
    assert sharing(model, key_of(model)) is None


@pytest.mark.filterwarnings("ignore::simcap.errors.SimcapWarning", "ignore:Scoring failed")
def test_a_curve_has_each_value_in_its_place_and_one_too_large_fails_alone():
    values, model = [5, 500, 1, 70, 2], KNeighborsClassifier()
    over = {"n_neighbors": values, "p": [1, 2]}
    ours = simcap.curve(model, (GRID, CLASSES), over, cv=3, scoring="f1_macro")["test_f1_macro"]
    keys = {"param_name": "n_neighbors", "param_range": values, "cv": 3, "scoring": "f1_macro"}
    for place, p in enumerate(over["p"]):
        theirs = validation_curve(model.set_params(p=p), GRID, CLASSES, **keys)[1]
        assert_allclose(ours[..., place], theirs.T)
    assert_array_equal(np.isnan(ours[..., 1]).all(axis=0), [False, True, False, False, False])
