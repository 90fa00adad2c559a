"""Sharing one machine's GPUs and cores among worker processes."""

import itertools
import math
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import filelock
import psutil


@dataclass(frozen=True)
class Pool:
    """A set of workers, as their parent describes it.

    Attributes:
        slots: a scratch folder, where each worker locks a file to claim its number.
    """

    size: int
    gpus: tuple[str, ...]
    slots: Path
    parent: int

    def share(self, slot: int, cores: list[int]) -> tuple[dict[str, str], list[int]]:
        """The environment and the cores of the worker in ``slot``."""
        slot %= self.size
        first, last = (len(cores) * edge // self.size for edge in (slot, slot + 1))
        environment = {}
        if self.gpus:
            sharers = math.ceil(self.size / len(self.gpus))
            environment["CUDA_VISIBLE_DEVICES"] = self.gpus[slot % len(self.gpus)]
            environment["XLA_PYTHON_CLIENT_MEM_FRACTION"] = f"{0.9 / sharers:.3f}"
        return environment, cores[first : max(last, first + 1)]


def visible_gpus() -> tuple[str, ...]:
    """The GPUs' ids, found without starting JAX, which would take hold of them all."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        try:
            query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
            listed = subprocess.run(query, capture_output=True, text=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return ()
    return tuple(gpu for gpu in listed.replace(",", " ").split() if gpu != "-1")


@cache
def join(pool: Pool) -> filelock.BaseFileLock:
    """Claim a share for the life of this process, before JAX starts.

    Launchers reuse their workers, so a share chosen by job number would not stick.
    """
    for slot in itertools.count():
        lock = filelock.FileLock(pool.slots / str(slot), timeout=0)
        try:
            lock.acquire()
            break
        except filelock.Timeout:
            continue
    pinnable = hasattr(os, "sched_setaffinity")
    environment, cores = pool.share(slot, sorted(os.sched_getaffinity(0)) if pinnable else [])
    os.environ.update(environment)
    if pinnable:
        os.sched_setaffinity(0, cores)  # XLA and the engine size their threads by this
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with, args=(pool.parent,), daemon=True).start()
    return lock


def _end_with(parent: int) -> None:
    # An orphan would keep its job's folder locked against the command that resumes it.
    with suppress(psutil.Error):
        while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
