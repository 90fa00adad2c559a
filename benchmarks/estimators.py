"""Estimators through `simcap.curve`, beside `validation_curve` on the very same splits."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import psutil

import simcap
from benchmarks.timing import Row, duration, megabytes, ratio, take_turns, timer

_MANY_SETTINGS = """
import numpy as np, simcap
from sklearn.dummy import DummyClassifier

rng = np.random.default_rng(0)
data = rng.random((200_000, 5)), rng.integers(10, size=200_000)
simcap.curve(DummyClassifier(), data, {"random_state": range(50)}, n_train=80_000, replicates=4)
"""


def estimators(rounds: int) -> Iterator[Row]:
    """Five folds, with the training scores, beside a warm `validation_curve` with two jobs."""
    from sklearn.datasets import make_classification
    from sklearn.dummy import DummyClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import validation_curve
    from sklearn.tree import DecisionTreeClassifier

    cases: list[tuple[Any, str, Any, str | None]] = [
        (DummyClassifier(), "random_state", range(20), None),
        (LogisticRegression(), "C", [10.0**k for k in range(-5, 5)], "roc_auc"),
        (LogisticRegression(), "C", [10.0**k for k in range(-5, 5)], "balanced_accuracy"),
        (DecisionTreeClassifier(), "max_depth", range(1, 9), None),
    ]
    for rows in (2000, 20_000):
        data = make_classification(rows, random_state=0)
        for model, key, values, scoring in cases:
            keys: dict[str, Any] = {"cv": 5, "scoring": scoring}
            curve = partial(simcap.curve, model, data, {key: values}, **keys)
            ours = timer(partial(_summary, curve))
            options = {"param_name": key, "param_range": list(values), "n_jobs": 2}
            peer = timer(partial(validation_curve, model, *data, **options, **keys))
            take_turns(1, ours, peer)
            our_times, their_times = take_turns(rounds, ours, peer)
            yield {
                "estimator": f"`{type(model).__name__}`, {scoring or 'error'}",
                "rows": f"{rows:,}",
                "simcap": duration(*our_times),
                "peer": duration(*their_times),
                "speed-up": ratio(their_times, our_times),
            }
    label = "50 settings, 10 classes, 200,000 rows"
    yield {"`DummyClassifier`": label, "peak memory of all processes": megabytes(_peak_bytes())}


def _summary(curve: Any) -> Any:
    return curve().summary


def _peak_bytes() -> int:
    process, peak = (
        psutil.Popen([sys.executable, "-c", _MANY_SETTINGS], stderr=subprocess.DEVNULL),
        0,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError("the curve of many settings failed")
    return peak
