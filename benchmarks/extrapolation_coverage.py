"""`simcap.extrapolate` on what `simcap.curve` measures, against training on the rows for real."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import simcap
from benchmarks.extrapolation_problems import SOURCES, TABLES, Data
from benchmarks.timing import Row
from simcap.extrapolation import CannotExtrapolate, read_curve

_DOUBLING, _REACHES = [25, 50, 100, 200], np.array([4, 16])
_LARGER = (_REACHES * _DOUBLING[-1]).tolist()
_TEST_ROWS, _TRUTH_FITS = 8000, 3
_SCORERS = {"error": None, "AUC": "roc_auc", "squared loss": None}
# The rows of the user's table, and the keys of the call. In the last, the error bars are too
# narrow to hide a wrong shape.
_STUDIES: tuple[tuple[int, dict[str, Any]], ...] = (
    (250, {"train_sizes": _DOUBLING, "replicates": 10}),
    (1000, {"train_sizes": [25, 35, 50, 71, 100, 141, 200], "cv": 5}),
    (16_000, {"train_sizes": _DOUBLING, "replicates": 10}),
)


class Case(NamedTuple):
    """A measured curve, and the scores that 4 and 16 times its largest size really give."""

    result: simcap.Result
    truth: np.ndarray


def extrapolation_coverage(rounds: int) -> Iterator[Row]:
    """90% intervals from `curve`'s own output. Each round draws new tables and splits."""
    by_study: dict[int, list[Case]] = {rows: [] for rows, _ in _STUDIES}
    for kind in _SCORERS:
        own = []
        for make in (make for its_kind, make in TABLES.values() if its_kind == kind):
            for rows, case in _table_cases(kind, make(), rounds):
                own.append(case)
                by_study[rows].append(case)
        yield {"cases": kind} | _coverage(own)
    for rows, own in by_study.items():
        yield {"cases": f"all three, tables of {rows:,} rows"} | _coverage(own)
    generated = [case for source in SOURCES.values() for case in _source_cases(source, rounds)]
    yield {"cases": "squared loss, generated sources"} | _coverage(generated)


def _coverage(cases: Sequence[Case]) -> Row:
    """How often the interval holds the truth, among the curves that are not refused."""
    covered, widths, nearer = [], [], []
    for result, truth in cases:
        try:
            forecast = simcap.extrapolate(result, _LARGER)
        except CannotExtrapolate:
            continue
        low, median, high = forecast[["low", "median", "high"]].to_numpy().T
        curve = read_curve(result)
        covered.append((low <= truth) & (truth <= high))
        widths.append((high[-1] - low[-1]) / abs(curve.test[-1] - curve.best))
        nearer.append(abs(median[-1] - truth[-1]) < abs(curve.test[-1] - truth[-1]))
    shares = np.mean(covered, axis=0)
    return {
        "curves": str(len(cases)),
        "refused": str(len(cases) - len(covered)),
        **{f"covered at {r} times": f"{s:.0%}" for r, s in zip(_REACHES, shares, strict=True)},
        "median width at 16 times, over the last loss": f"{np.median(widths):.2f}",
        "nearer there than the last value": f"{np.mean(nearer):.0%}",
    }


def _table_cases(kind: str, data: Data, rounds: int) -> Iterator[tuple[int, Case]]:
    """Curves from tables drawn out of a large one. The truth is tested on rows that none has."""
    rng, (x, y) = np.random.default_rng(0), data
    test, pool = np.split(rng.permutation(len(y)), [_TEST_ROWS])
    for model in _models(kind):
        truth = np.zeros(len(_LARGER))
        for i, n in enumerate(_LARGER):
            trains = [rng.choice(pool, n, replace=False) for _ in range(_TRUTH_FITS)]
            truth[i] = np.mean([_score(model, kind, data, train, test) for train in trains])
        for rows, keys in _STUDIES:
            for seed in range(rounds):
                table = rng.choice(pool, rows, replace=False)
                own = x[table], y[table]
                yield (
                    rows,
                    Case(_curve(model, own, scoring=_SCORERS[kind], seed=seed, **keys), truth),
                )


def _source_cases(source: Any, rounds: int) -> Iterator[Case]:
    for model in _models("squared loss"):
        truth = _curve(model, source, train_sizes=_LARGER, replicates=5, seed=rounds)
        for seed in range(rounds):
            result = _curve(model, source, train_sizes=_DOUBLING, seed=seed)
            yield Case(result, truth.summary["test_mse"].mean)


def _curve(model: Any, data: Any, **keys: Any) -> simcap.Result:
    # A fit that fails at a small size is part of what a user meets.
    with warnings.catch_warnings(action="ignore"):
        return simcap.curve(model, data, **keys)


def _score(model: Any, kind: str, data: Data, train: np.ndarray, test: np.ndarray) -> float:
    """The score of one fit, by scikit-learn alone."""
    from sklearn.base import clone
    from sklearn.metrics import get_scorer

    x, y = data
    fitted = clone(model).fit(x[train], y[train])
    if kind == "AUC":
        return get_scorer("roc_auc")(fitted, x[test], y[test])
    predicted = fitted.predict(x[test])
    return float(np.mean(predicted != y[test] if kind == "error" else (predicted - y[test]) ** 2))


def _models(kind: str) -> list[Any]:
    from sklearn import ensemble, linear_model, neighbors, svm, tree

    forest = {"n_estimators": 10, "max_features": "sqrt"}
    if kind == "squared loss":
        return [
            linear_model.Ridge(),
            neighbors.KNeighborsRegressor(algorithm="brute"),
            tree.DecisionTreeRegressor(max_depth=6, random_state=0),
            ensemble.ExtraTreesRegressor(**forest, random_state=0),
            svm.SVR(epsilon=0.3),
        ]
    return [
        linear_model.LogisticRegression(max_iter=500),
        neighbors.KNeighborsClassifier(algorithm="brute"),
        tree.DecisionTreeClassifier(max_depth=6, random_state=0),
        ensemble.ExtraTreesClassifier(**forest, random_state=0),
        svm.SVC(),
    ]
