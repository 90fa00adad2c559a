"""`simcap.curve` against scikit-learn's and mlxtend's own tools, for as many fits."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np

import simcap
from benchmarks.timing import Row, duration, ratio, take_turns, timer
from simcap import learners, sources

_ROWS, _TEST_ROWS = 1000, 200
# A replicate of ours fits every setting twice, for the variance, so a peer gets twice the splits.
_FITS = 2


def curves(rounds: int) -> Iterator[Row]:
    """Warm `simcap.curve` with its summary, beside the peer on all cores."""
    from lightgbm import LGBMRegressor
    from sklearn.datasets import make_friedman1
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.linear_model import Ridge
    from sklearn.neighbors import KNeighborsRegressor
    from xgboost import XGBRegressor

    wide = make_friedman1(_ROWS, 50, noise=1, random_state=0)
    ridges, sizes = np.geomspace(1e-3, 1e3, 50).tolist(), list(range(40, 401, 40))
    ours = partial(simcap.curve, learners.Linear(), wide, {"ridge": ridges}, train_sizes=sizes)
    # All its fits would take minutes a round, and they are alike, so it makes a tenth of them.
    peer = partial(validation_curves, Ridge(), wide, "alpha", ridges, sizes, 10 * _FITS)
    yield _row("ridge, 50 penalties × 10 sizes × 100 replicates", ours, 100, peer, 10, rounds)

    source = sources.Function(jnp.cos, noise_std=0.1)
    ours = partial(
        simcap.curve, learners.Polynomial(), source, {"degree": range(11)}, train_sizes=[40]
    )
    yield _row("polynomials, 11 degrees × 200 replicates", ours, 200, _mlxtend, 1, rounds)

    data = make_friedman1(_ROWS, 10, noise=1, random_state=0)
    for label, estimator, key, values, count in (
        ("boosting", GradientBoostingRegressor(), "n_estimators", range(10, 201, 10), 2),
        ("nearest neighbours", KNeighborsRegressor(), "n_neighbors", range(1, 21), 20),
        ("XGBoost", XGBRegressor(), "n_estimators", range(10, 201, 10), 2),
        ("LightGBM", LGBMRegressor(verbose=-1, n_jobs=1), "n_estimators", range(10, 201, 10), 4),
    ):
        ours = partial(simcap.curve, estimator, data, {key: values}, train_sizes=[400])
        peer = partial(validation_curves, estimator, data, key, values, [400], count * _FITS)
        yield _row(f"{label}, 20 values × {count} replicates", ours, count, peer, 1, rounds)


def headline(rounds: int) -> Iterator[Row]:
    """400 fits of every p up to 100 on 50 rows, as a curve and as the built-in experiment."""
    source = sources.Linear(dimension=100, true_dim=10, noise_var=2.0)
    question = learners.Linear(intercept=False), source, {"features": range(1, 101)}
    experiment = simcap.experiments.DoubleDescent(test="points", n_test=200)
    ours = timer(lambda: simcap.curve(*question, n_train=50, n_test=200, replicates=200).summary)
    built_in = timer(lambda: simcap.run(experiment, 200 * _FITS).summary)
    first = ours()
    built_in()
    our_times, their_times = take_turns(rounds, ours, built_in)
    yield {
        "first call": duration(first),
        "`curve`": duration(*our_times),
        "`double_descent test=points`": duration(*their_times),
        "as a multiple": ratio(our_times, their_times),
    }


def _row(
    label: str,
    curve: Callable[..., simcap.Result],
    replicates: int,
    peer: Callable[[], None],
    scale: int,
    rounds: int,
) -> Row:
    ours = timer(lambda: curve(replicates=replicates).summary)
    first = ours()
    our_times, their_times = take_turns(rounds, ours, timer(peer))
    their_times = [scale * seconds for seconds in their_times]
    return {
        "curve": label,
        "first call": duration(first),
        "simcap": duration(*our_times),
        "peer": duration(*their_times),
        "speed-up": ratio(their_times, our_times),
    }


def validation_curves(
    estimator: Any,
    data: Any,
    key: str,
    values: Any,
    sizes: list[int],
    splits: int,
    test_rows: int = _TEST_ROWS,
) -> None:
    """The peer's curve at each size, on all cores."""
    from sklearn.model_selection import ShuffleSplit, validation_curve

    for n in sizes:
        cv = ShuffleSplit(splits, train_size=n, test_size=test_rows, random_state=0)
        keys = {"param_name": key, "param_range": list(values), "n_jobs": -1, "cv": cv}
        validation_curve(estimator, *data, scoring="neg_mean_squared_error", **keys)


def _mlxtend() -> None:
    from joblib import Parallel, delayed
    from mlxtend.evaluate import bias_variance_decomp
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures

    rng = np.random.default_rng(0)
    x = rng.random((1040, 1))
    y = np.cos(x[:, 0]) + rng.normal(0, 0.1, len(x))
    models = (make_pipeline(PolynomialFeatures(d), LinearRegression()) for d in range(11))
    decompose = delayed(partial(bias_variance_decomp, loss="mse", num_rounds=200 * _FITS))
    Parallel(-1)(decompose(model, x[:40], y[:40], x[40:], y[40:]) for model in models)
