"""The command, with the names that Windows lacks taken out of Python's modules."""

import os
import subprocess
import sys

import pytest
from commands import TOYS, command

import simcap

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it removes names that Linux has")

WITHOUT_POSIX_NAMES = """
import mmap, os, signal

del os.nice, os.posix_fallocate, os.sched_getaffinity, signal.SIGPIPE, mmap.MADV_DONTNEED
"""
ON_DISK = """
from simcap.results import mapped
mapped.LARGE_BYTES, mapped.BLOCK_BYTES = 2000, 300
"""


def environment(folder, code):
    """One in which every Python process begins with this code."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


def test_a_sweep_on_disk_runs_and_draws_its_figures(tmp_path):
    env = environment(tmp_path, WITHOUT_POSIX_NAMES + ON_DISK)
    keys = ("-m", "+experiment=ramp", "seed=0,1", "replicates=500", "out=s")
    command(tmp_path, *TOYS, *keys, env=env)
    assert simcap.load(tmp_path / "s/seed=1").replicates == 500
    assert (tmp_path / "s/seed=1/figure.png").stat().st_size


def test_a_reader_that_has_left_gets_no_traceback(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | environment(tmp_path, WITHOUT_POSIX_NAMES)
    arguments = [sys.executable, "-m", "simcap"]
    ended = subprocess.run(arguments, cwd=tmp_path, env=env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")
