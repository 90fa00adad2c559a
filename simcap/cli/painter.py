"""A second process that loads matplotlib while the first loads JAX, and then draws the figure.

Each import takes longer than a default run's simulation, so overlapping them is most of the
difference between a slow command and a quick one.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simcap.engine.experiment import Experiment
    from simcap.engine.stored_run import Paint
    from simcap.results.result import Result

# The other process reads and summarises the draws again, which pays only while they are few.
_MOST_BYTES = 20 << 20


@contextmanager
def waiting_painter() -> Iterator["Paint"]:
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


def _serve() -> None:
    gc.disable()
    from simcap.plotting.figures import save_run_figure, warm_up
    from simcap.results.store import load

    warm_up()
    if folder := sys.stdin.buffer.read():
        save_run_figure(load(os.fsdecode(folder)))
    os._exit(0)


if __name__ == "__main__":
    _serve()
