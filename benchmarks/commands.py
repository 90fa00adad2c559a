"""Whole commands, from process start to figure."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import baselines
from benchmarks.linear import numpy_timer
from benchmarks.timing import Row, duration, megabytes, ratio, take_turns
from simcap.experiments import BiasVariance, DoubleDescent
from simcap.results.draws import DRAWS
from simcap.results.manifest import Timings
from simcap.results.store import MANIFEST, read_manifest

_RELEASE = "a0f4267"


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    result_bytes: int
    timings: Timings
    figure_seconds: float


def cost_of(
    cache: str, *overrides: str, keep: Path | None = None, source: str | None = None
) -> Cost:
    """Run a command. Its memory is the sum over its processes, sampled ten times a second.

    Args:
        cache: the folder of compiled programs.
        keep: a new folder for the run, which is otherwise thrown away.
        source: the folder of another version of simcap, to run in place of this one.
    """
    with nullcontext(str(keep)) if keep else tempfile.TemporaryDirectory() as out:
        argv = [sys.executable, "-m", "simcap", *overrides, f"out={out}"]
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
        started, peak = time.perf_counter(), 0
        with tempfile.TemporaryFile("w+") as log:
            process = psutil.Popen(argv, env=environment, cwd=source, stdout=log, stderr=log)
            while process.returncode is None:
                with suppress(psutil.Error, subprocess.TimeoutExpired):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                with suppress(psutil.TimeoutExpired):
                    process.wait(0.1)
            seconds = time.perf_counter() - started
            run = next((path.parent for path in Path(out).rglob(MANIFEST)), Path(out))
            manifest = read_manifest(run)
            if process.returncode or manifest is None:
                log.seek(0)
                raise RuntimeError(f"{' '.join(argv)} failed:\n{log.read()}")
        drawing = time.time() - (run / MANIFEST).stat().st_mtime  # it is written just before
        return Cost(seconds, peak, (run / DRAWS).stat().st_size, manifest.timings, drawing)


def command(rounds: int) -> Iterator[Row]:
    """Each default command on the CPU, beside the NumPy loop's time for as many replicates."""
    for experiment, baseline, sample in (
        (DoubleDescent(), baselines.double_descent_loop, 40),
        (BiasVariance(), baselines.bias_variance_loop, 1000),
    ):
        loop = numpy_timer(baseline, experiment, sample)
        overrides = (f"+experiment={experiment.name}", "device=cpu")
        first, again, loops = [], [], []
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as cache:
                first.append(cost_of(cache, *overrides))
                loops.append(loop() * experiment.default_replicates)
                again.append(cost_of(cache, *overrides, "seed=1"))
        for label, costs in (("first run", first), ("another seed", again)):
            seconds = [cost.seconds for cost in costs]
            yield {
                "command": f"`{experiment.name}`, {label}",
                "whole": duration(*seconds),
                "compile": duration(*(cost.timings.compile_seconds for cost in costs)),
                "run": duration(*(cost.timings.run_seconds for cost in costs)),
                "NumPy loop": duration(*loops),
                "share of the loop's time": ratio(seconds, loops),
                "peak memory": megabytes(max(cost.peak_bytes for cost in costs)),
            }


def sweep(rounds: int) -> Iterator[Row]:
    """200 jobs of one shape, beside one whole command. Both find their programs compiled."""
    one = ("+experiment=double_descent", "device=cpu")
    with tempfile.TemporaryDirectory() as cache:
        cost_of(cache, *one)
        alone, many = take_turns(
            rounds,
            lambda: cost_of(cache, *one, "seed=1").seconds,
            lambda: cost_of(cache, *one, "-m", "seed=range(200)", "figures=sweep").seconds,
        )
    yield {
        "one command": duration(*alone),
        "200 jobs": duration(*many),
        "ratio": ratio(many, alone),
    }


def checked_out(commit: str, folder: str) -> None:
    """Put that version's files in the folder."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)


def release(rounds: int) -> Iterator[Row]:
    """Beside the release, which is taken from git. Nothing is compiled beforehand."""

    def cost(source: str | None, keys: str) -> float:
        with tempfile.TemporaryDirectory() as cache:
            found = cost_of(
                cache, "+experiment=double_descent", "device=cpu", *keys.split(), source=source
            )
        return found.seconds if "-m" in keys else found.timings.run_seconds

    with tempfile.TemporaryDirectory() as old:
        checked_out(_RELEASE, old)
        for keys, timed in (
            ("n_train=500 replicates=40", "running"),
            ("-m n_train=range(10,60,5)", "whole"),
        ):
            ours, theirs = take_turns(rounds, partial(cost, None, keys), partial(cost, old, keys))
            yield {
                "`double_descent`": f"`{keys}`, {timed}",
                "now": duration(*ours),
                "release": duration(*theirs),
                "speed-up": ratio(theirs, ours),
            }


def scale(rounds: int) -> Iterator[Row]:
    """Time and memory of two large runs, from one command each."""
    jobs = [("double_descent", "replicates=2000000"), ("bias_variance", "replicates=1000000")]
    with tempfile.TemporaryDirectory() as cache:
        for name, keys in jobs:
            cost = cost_of(cache, f"+experiment={name}", *keys.split())
            yield {
                "command": f"`{name} {keys}`",
                "whole": duration(cost.seconds),
                "run, per replicate": duration(cost.timings.run_seconds / cost.timings.replicates),
                "results": megabytes(cost.result_bytes),
                "peak memory": megabytes(cost.peak_bytes),
            }
