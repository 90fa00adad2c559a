import re

import jax
import numpy as np
import pytest
from scipy.linalg import toeplitz
from strokes import drawn
from toys import key_of

import simcap
from benchmarks import landscape as benchmark
from simcap.errors import InputError
from simcap.experiments import CapacityLandscape, RiskDecomposition, SampleWise
from simcap.experiments.capacity_landscape.views import View
from simcap.experiments.shared.linear import evenly_spaced
from simcap.learners.linear.routes import Solver
from simcap.plotting.figures import own_figure
from simcap.results.statistics import Summary

FOUR_AXES = CapacityLandscape(
    over=("p", "n", "ridge", "step"),
    features=(1, 3, 4, 9),
    train_sizes=(2, 4, 7),
    ridges=(0, 1e-3, 5),
    steps=300,
    resolution=4,
    lr=0.05,
    covariance="ar1",
    design="rademacher",
)


def cells(experiment, covariance, replicates):
    """Each (replicate, p, n, ridge), with its data and the function that scores a fit."""
    root = np.linalg.cholesky(covariance)
    with jax.enable_x64(True):
        draw = jax.jit(lambda key: experiment.source.draw_training(key, experiment.n.max()))
        sets = [jax.device_get(draw(key_of(0, i))) for i in range(replicates)]
    for index in np.ndindex(replicates, *map(len, (experiment.p, experiment.n, experiment.ridges))):
        (points, truth), p, n = sets[index[0]], experiment.p[index[1]], experiment.n[index[2]]
        X, weights = points[:n, :-1] @ root.T, np.linalg.solve(root.T, truth[:-1])

        def risk(w, weights=weights):
            error = np.pad(w, (0, len(weights) - len(w))) - weights
            return error @ covariance @ error + experiment.noise_var

        yield index, X[:, :p], points[:n] @ truth, experiment.ridges[index[3]], risk


def ridge_fit(X, y, ridge):
    p = X.shape[1]
    return np.linalg.lstsq(np.vstack([X, ridge**0.5 * np.eye(p)]), np.pad(y, (0, p)))[0]


@pytest.fixture(scope="module")
def four_axes():
    return simcap.run(FOUR_AXES, 4)


def test_every_cell_equals_a_numpy_solve_and_a_literal_descent(four_axes):
    for index, X, y, ridge, risk in cells(FOUR_AXES, toeplitz(0.7 ** np.arange(10)), 4):
        assert four_axes["risk"][index] == pytest.approx(risk(ridge_fit(X, y, ridge)), rel=1e-9)
        path = [np.zeros(X.shape[1])]
        for _ in range(300):
            w = path[-1]
            path.append(w - 0.05 * (X.T @ (X @ w - y) + ridge * w) / len(y))
        expected = [risk(path[step]) for step in four_axes["step"]]
        np.testing.assert_allclose(four_axes["descent_risk"][index], expected, rtol=1e-9)


def test_too_large_a_step_diverges_and_is_reported(four_axes):
    experiment = FOUR_AXES.replace(lr=30)
    result = simcap.run(experiment, 4)
    assert np.isposinf(result["descent_risk"][..., -1]).all()
    assert "144 of 144 descents diverged" in experiment.findings(result)[-1]
    assert "diverged" not in " ".join(FOUR_AXES.findings(four_axes))
    figure = own_figure(result, experiment.draw)
    assert sum("×" in ax.get_title("left") for ax in figure.axes) == 6


def test_a_risk_that_falls_to_the_end_has_no_best_stopping_time():
    mean = np.array([[3, 1, 2, np.inf], [3, 1.00001, 1, 1], [4, 3, 2, 1]])
    view = View("descent_risk", ("p", "step"), {}, Summary(*[mean] * len(Summary._fields)))
    assert view.best().tolist() == [1, 1, 3]
    assert view.ends_best().tolist() == [False, True, True]


def test_the_route_without_svds_gives_the_same_cells(monkeypatch):
    monkeypatch.setattr(Solver, "by_svd", None)
    experiment = CapacityLandscape(
        over=("p", "n", "ridge"),
        features=tuple(range(1, 13)),
        train_sizes=(1, 5, 9),
        ridges=(0, 1e-3, 5),
    )
    result = simcap.run(experiment, 2)
    for index, X, y, ridge, risk in cells(experiment, np.eye(12), 2):
        assert result["risk"][index] == pytest.approx(risk(ridge_fit(X, y, ridge)), rel=1e-8)


@pytest.mark.parametrize("keys", [{"ridges": (1e-12, 1)}, {"dtype": "float32"}])
def test_a_gram_matrix_is_not_used_where_it_would_lose_the_peak(keys, monkeypatch, x64):
    monkeypatch.setattr(Solver, "_by_cholesky", None)
    assert jax.eval_shape(benchmark.GRID.replace(**keys).replicate, key_of(0, 0))["risk"].ndim == 2


def test_the_benchmarks_baselines_compute_the_same_risks():
    experiment = benchmark.GRID.replace(features=tuple(range(1, 13)), n_train=6, ridges=(0.01, 3))
    (data,) = benchmark.training_sets(experiment, 1)
    ours = simcap.replay(experiment, 0)["risk"]
    for solver in (benchmark.solve_per_cell, benchmark.eigh_per_p):
        np.testing.assert_allclose(benchmark.numpy_risks(solver, experiment, *data), ours, 1e-9)


def test_a_million_cells_need_little_memory_beside_their_results(x64):
    experiment = CapacityLandscape(resolution=100)
    keys = jax.ShapeDtypeStruct((1,), key_of(0, 0).dtype)
    memory = jax.jit(jax.vmap(experiment.replicate)).lower(keys).compile().memory_analysis()
    assert memory.output_size_in_bytes > 8e6
    # Holding every cell's weights would take 400 MB or more.
    assert memory.temp_size_in_bytes < 4e6


def test_every_grid_holds_the_threshold():
    for threshold, count in np.ndindex(20, 12):
        values = evenly_spaced(threshold + 1, count + 2)
        assert threshold + 1 in values
        assert (np.diff(values) > 0).all()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"over": ("p",)}, "two or more"),
        ({"over": ("p", "n", "p")}, "each once"),
        ({"train_sizes": (1, 2)}, "add n to over"),
        ({"ridge": 1}, "as ridges"),
        ({"n_features": 9}, "as features"),
        ({"over": ("p", "n"), "lr": 1}, "add step to over"),
        ({"ridges": (1, 1)}, "distinct"),
    ],
)
def test_a_landscape_that_cannot_be_meant_is_refused(keys, words):
    with pytest.raises(InputError, match=words):
        CapacityLandscape(**keys)


def assert_matches_exact_theory(result, name):
    summary = result.summary[name]
    checked = summary.mean_reliable
    assert result.layout.theory[name].kind == "exact"
    assert checked.sum() > 0.5 * checked.size
    assert np.abs((summary.mean - summary.theory)[checked] / summary.stderr[checked]).max() < 4.5


def test_more_data_hurts_unless_the_ridge_is_tuned():
    experiment = SampleWise(
        n_features=10, noise_var=5, train_sizes=(2, 4, 6, 8, 10, 14, 18, 24), ridges=(2.5, 10)
    )
    result = simcap.run(experiment, 1500)
    assert_matches_exact_theory(result, "risk")
    tuned = result.summary["tuned_risk"]
    assert experiment.tuned_ridge == 5
    assert (np.diff(tuned.mean) < 0).all()
    assert (tuned.mean[:, None] < result.summary["ridge_risk"].mean).all()
    np.testing.assert_allclose(tuned.mean, tuned.theory, rtol=0.04)
    plain, ridged = experiment.findings(result)
    assert re.search(r"raises the typical risk from n = [24] to 10\.$", plain)
    assert "no step to more data raises" in ridged
    (legend,) = simcap.plot(result).legends
    looks = {
        text.get_text(): line
        for text, line in zip(legend.texts, legend.legend_handles, strict=True)
    }
    exact, limit = (looks[f"{kind} theory"] for kind in ("exact", "asymptotic"))
    assert drawn(exact) != drawn(limit)


def assert_the_parts_add_up(result, noise_var):
    variances = [result[f"{source}_variance"] for source in ("noise", "input", "feature")]
    np.testing.assert_allclose(sum(variances), result["variance"])
    np.testing.assert_allclose(result["squared_bias"] + sum(variances) + noise_var, result["risk"])


def test_the_parts_add_up_and_match_the_exact_theory():
    result = simcap.run(RiskDecomposition(n_train=8, input_dim=18, true_dim=6, noise_var=1), 400)
    assert_the_parts_add_up(result, 1)
    for name in result.summary:
        assert_matches_exact_theory(result, name)
    doubted = ~result.summary["squared_bias"].mean_reliable
    assert result["p"][doubted].tolist() == [7, 8, 9]


def test_the_parts_of_a_ridge_on_correlated_inputs_near_their_limit():
    experiment = RiskDecomposition(
        n_train=24,
        input_dim=30,
        covariance="ar1",
        correlation=0.5,
        ridge=20,
        feature_draw="leading",
        repeats=2,
    )
    result = simcap.run(experiment, 300)
    assert_the_parts_add_up(result, 10)
    assert not result["feature_variance"].any()
    for name, summary in result.summary.items():
        assert result.layout.theory[name].kind == "asymptotic"
        np.testing.assert_allclose(summary.mean[11:], summary.theory[11:], rtol=0.1)
    assert np.isnan(experiment.replace(feature_draw="subset").theory()["risk"].values).all()
