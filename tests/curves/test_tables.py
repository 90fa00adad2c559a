"""A messy table and a pipeline, as a newcomer brings them to simcap.curve."""

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import simcap
from simcap import learners
from simcap.errors import InputError, StoreError

OVER = {"ridge__alpha": [0.1, 10]}
COLUMNS = make_column_transformer((SimpleImputer(), ["area m²"]), (OneHotEncoder(), ["city"]))
PIPELINE = make_pipeline(COLUMNS, Ridge())


@pytest.fixture
def flats():
    rng = np.random.default_rng(0)
    area, city = rng.uniform(30, 120, 80).round(1), rng.choice(["Bern", "Basel"], 80)
    price = (5 * area + 90 * (city == "Bern") + rng.normal(0, 9, 80)).round(2)
    frame = pd.DataFrame({"id": range(80), "area m²": area, "city": city, "price": price})
    frame.loc[[3, 9], "area m²"] = frame.loc[5, "price"] = np.nan
    return frame


def losses(*arguments, **keys):
    return simcap.curve(*arguments, replicates=2, **keys)["test_mse"]


@pytest.mark.parametrize(("missing", "needed"), [("impute", ["price"]), ("drop", None)])
def test_a_pipeline_picks_a_tables_columns_by_name(flats, missing, needed, tmp_path):
    flats.to_csv(tmp_path / "flats.csv", sep=";", decimal=",", index=False)
    kept = flats.dropna(subset=needed)
    expected = losses(PIPELINE, (kept[["area m²", "city"]], kept["price"]), OVER)
    assert np.isfinite(expected).all()
    for table in (flats, tmp_path / "flats.csv"):
        keys = {"target": "price", "ignore": ["id"], "missing": missing}
        assert_allclose(losses(PIPELINE, table, OVER, **keys), expected)
    pair = flats[["area m²", "city"]], flats["price"]
    assert_allclose(losses(PIPELINE, pair, OVER, missing=missing), expected)
    with pytest.raises(InputError, match=r"no value in 1 rows.*row 6.*missing='drop'"):
        losses(PIPELINE, pair, OVER)


def test_an_edited_input_is_another_run(flats, tmp_path):
    path, keys = tmp_path / "flats.csv", {"target": "price", "ignore": ["id"], "missing": "drop"}
    flats.to_csv(path, index=False)
    losses(PIPELINE, path, out=tmp_path / "run", train_sizes=[20], **keys)
    flats.assign(city=flats["city"][::-1].to_numpy()).to_csv(path, index=False)
    with pytest.raises(StoreError, match="another run"):
        losses(PIPELINE, path, out=tmp_path / "run", train_sizes=[20], **keys)


def test_arrays_with_gaps_keep_their_units(flats, caplog):
    x, y = flats[["area m²"]].to_numpy(), flats["price"].to_numpy()
    whole, model = np.isfinite(x[:, 0] + y), Ridge(alpha=1e4)
    with caplog.at_level(logging.INFO, "simcap"):
        dropped = losses(model, (x, y), train_sizes=[20], missing="drop")
    assert "to train on" not in caplog.text
    order = np.roll(np.random.RandomState(0).permutation(whole.sum()), -(whole.sum() // 4))
    assert_allclose(dropped, losses(model, (x[whole][order], y[whole][order]), train_sizes=[20]))
    imputed = losses(learners.Linear(), (x, y), train_sizes=[20], missing="impute")
    assert np.isfinite(imputed).all()


def test_a_slip_gets_the_key_that_was_meant(flats):
    with pytest.raises(InputError, match=r"did you mean ridge__alpha\?"):
        losses(PIPELINE, flats, {"alpha": [1, 2]}, target="price")
    with pytest.raises(InputError, match=r"did you mean target\?"):
        losses(PIPELINE, flats, traget="price")
    with pytest.raises(InputError, match="add target="):
        losses(PIPELINE, flats)
