"""Other processes, which draw the figures while this one simulates."""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simcap.engine.experiment import Experiment
    from simcap.engine.stored_run import Paint
    from simcap.results.result import Result

# The other process reads and summarises the draws again, which pays only while they are few.
_MOST_BYTES = 20 << 20


@contextmanager
def waiting_painter() -> Iterator["Paint"]:
    """For one run: a process that loads matplotlib while this one loads JAX.

    Each import takes longer than a default run's simulation.
    """

    def paint(experiment: "Experiment", result: "Result") -> None:
        from simcap.engine.outputs import draw_figure

        small = sum(values.nbytes for values in result.draws.values()) < _MOST_BYTES
        if small and not experiment.has_own_figure():
            process.communicate(os.fsencode(result.folder or ""))
        if process.returncode != 0:  # drawing here also brings any error to light
            draw_figure(experiment, result)

    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as process:
        try:
            yield paint
        finally:
            process.kill()


@contextmanager
def painter_pool(size: int) -> Iterator[Callable[[Callable[[], None]], None]]:
    """For many runs: gives a function that queues a drawing. Leaving waits for them all."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    pool = ProcessPoolExecutor(size, get_context("spawn"), _start_painter, (os.getpid(),))
    painters = set()

    def submit(drawing: Callable[[], None]) -> None:
        others = active_children()  # such as a launcher's workers
        with suppress(RuntimeError):  # a painter was killed
            pool.submit(drawing)
        painters.update(set(active_children()).difference(others))

    try:
        yield submit
        pool.shutdown()
    except BaseException:
        for painter in painters:
            painter.kill()
        raise


def _start_painter(parent: int) -> None:
    from simcap.cli.process import importing, show_messages
    from simcap.cli.workers import follow

    if hasattr(os, "nice"):
        os.nice(10)
    os.environ["JAX_PLATFORMS"] = "cpu"
    follow(parent)
    show_messages()
    with importing():
        import simcap.plotting.figures  # noqa: F401


def draw_stored(folder: str | os.PathLike[str]) -> None:
    from simcap.plotting.figures import save_run_figure
    from simcap.results.store import load

    save_run_figure(load(folder), None)


def _serve() -> None:
    gc.disable()
    from simcap.plotting.figures import warm_up

    warm_up()
    if folder := sys.stdin.buffer.read():
        draw_stored(os.fsdecode(folder))
    os._exit(0)


if __name__ == "__main__":
    _serve()
