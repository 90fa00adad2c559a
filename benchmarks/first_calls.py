"""A curve's first call: in a new process with nothing cached, and with the imports apart."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.commands import checked_out
from benchmarks.curves import validation_curves
from benchmarks.timing import Row, duration, ratio, take_turns, timer

# The last version that compiled a program for each sample size.
_RELEASE = "f15b8f7"
_RIDGES, _SIZES = np.geomspace(1e-3, 10, 10).tolist(), list(range(20, 161, 20))
_PROGRAM = """
import json, time, numpy as np, pandas, scipy.linalg, scipy.special, sklearn.datasets
import simcap, simcap.experiments.curve, simcap.questions
from simcap import learners

diabetes = sklearn.datasets.load_diabetes(return_X_y=True)
started = time.perf_counter()
result = simcap.curve({arguments})
result.summary
print(json.dumps([time.perf_counter() - started, result.manifest.timings.compile_seconds]))
"""


def _first_call(arguments: str, source: str | None = None, *, compiling: bool = False) -> float:
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    program = [sys.executable, "-c", _PROGRAM.format(arguments=arguments)]
    folder = source or Path(__file__).parents[1]
    said = subprocess.check_output(program, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    return json.loads(said)[int(compiling)]


def first_calls(rounds: int) -> Iterator[Row]:
    """First calls of `simcap.curve`, each in a new process."""
    from sklearn.datasets import load_diabetes
    from sklearn.linear_model import Ridge

    def row(label: str, ours: list[float], other: str, theirs: list[float]) -> Row:
        times = {"simcap": duration(*ours), "beside": f"{other}: {duration(*theirs)}"}
        return {"first call": label, **times, "the other over ours": ratio(theirs, ours)}

    ridge = f"learners.Linear(), diabetes, dict(ridge={_RIDGES}), train_sizes="
    data = load_diabetes(return_X_y=True)
    peer = timer(partial(validation_curves, Ridge(), data, "alpha", _RIDGES, _SIZES, 40, 88))
    peer()
    ours, theirs = take_turns(rounds, partial(_first_call, f"{ridge}{_SIZES}"), peer)
    yield row("10 ridges × 8 sizes on diabetes", ours, "warm `validation_curve`", theirs)

    default = partial(_first_call, "learners.RandomFeatures(), 'digits'")
    with tempfile.TemporaryDirectory() as old:
        checked_out(_RELEASE, old)
        ours, theirs = take_turns(rounds, default, partial(default, old))
    yield row("the default curve", ours, "a program for each size", theirs)

    few, many = (
        partial(_first_call, f"{ridge}{list(range(step, 161, step))}", compiling=True)
        for step in (40, 5)
    )
    ours, theirs = take_turns(rounds, few, many)
    yield row("compiling the ridges for 4 sizes", ours, "for 32 sizes", theirs)
