"""Running simcap's commands as real processes."""

import os
import subprocess
import sys
import time
from pathlib import Path

SUPPORT = Path(__file__).parent
ROOT = SUPPORT.parents[1]
TOYS = ("--config-dir", str(SUPPORT / "conf"))


def start(cwd, *arguments, program=("-m", "simcap"), env=None, **options):
    return subprocess.Popen(
        [sys.executable, *program, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )


def finish(process, *, status=0):
    """The process's output, once it has ended with that status and without a traceback."""
    try:
        output, _ = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def command(cwd, *arguments, status=0, **options):
    return finish(start(cwd, *arguments, **options), status=status)


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.005)


def size(path):
    return path.stat().st_size if path.exists() else 0
