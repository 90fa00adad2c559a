"""`learners.Logistic` through `simcap.curve`, against scikit-learn for the same fits."""

from collections.abc import Iterator

import numpy as np

import simcap
from benchmarks.timing import Row, duration, ratio, take_turns, timer
from simcap import learners

_RIDGES = np.geomspace(1e-2, 1e2, 10)
_SIZES = [50, 100, 200, 400]
_REPLICATES, _TEST_ROWS = 10, 200
# A replicate of ours fits every setting twice, for the variance, so the peer gets twice the splits.
_FITS = 2


def logistic(rounds: int) -> Iterator[Row]:
    """Warm logistic regression on digits, each class against the rest, beside all cores' peer."""
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    data = (pixels / 16, labels)
    ours = timer(lambda: _curve(data).summary)
    first = ours()
    our_times, their_times = take_turns(rounds, ours, timer(lambda: _validation_curves(data)))
    yield {
        "curve": f"logistic, 10 penalties × 4 sizes × {_REPLICATES} replicates",
        "first call": duration(first),
        "simcap": duration(*our_times),
        "peer": duration(*their_times),
        "speed-up": ratio(their_times, our_times),
    }


def _curve(data: tuple[np.ndarray, np.ndarray]) -> simcap.Result:
    return simcap.curve(
        learners.Logistic(),
        data,
        {"ridge": _RIDGES.tolist()},
        train_sizes=_SIZES,
        replicates=_REPLICATES,
        n_test=_TEST_ROWS,
    )


def _validation_curves(data: tuple[np.ndarray, np.ndarray]) -> None:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import ShuffleSplit, validation_curve
    from sklearn.multiclass import OneVsRestClassifier

    model = OneVsRestClassifier(LogisticRegression())
    for n in _SIZES:
        cv = ShuffleSplit(_FITS * _REPLICATES, train_size=n, test_size=_TEST_ROWS, random_state=0)
        validation_curve(
            model, *data, param_name="estimator__C", param_range=1 / _RIDGES, cv=cv, n_jobs=-1
        )
