"""Forecasting tasks cut from the learning curves of LCDB 1.1.

LCDB is by Yan, Mohr and Viering (2025), under CC BY 4.0:
https://github.com/learning-curve-research/LCDB-1.1. docs/extrapolation.md describes the file.
"""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simcap.errors import InputError

_STEPS_PER_OCTAVE = 8
SEVEN_SIZES = (-3, -2.5, -2, -1.5, -1, -0.5, 0)


class Tasks(NamedTuple):
    """A row for each curve: what is seen of it, and its error at the size ``to``."""

    dataset: np.ndarray
    n: np.ndarray
    test: np.ndarray
    stderr: np.ndarray
    train: np.ndarray
    to: np.ndarray
    truth: np.ndarray

    def where(self, kept: np.ndarray) -> "Tasks":
        return Tasks(*(column[kept] for column in self))


@cache
def _curves() -> dict[str, np.ndarray]:
    path = Path(os.environ.get("SIMCAP_DATA", "."), "lcdb.npz")
    if not path.is_file():
        raise InputError(f"{path} is missing; set SIMCAP_DATA to a folder that has lcdb.npz in it")
    with np.load(path) as stored:
        return dict(stored)


def tasks(octaves: Sequence[float], reach: float) -> Tasks:
    """Each curve's last error, to be forecast from sizes that end ``reach`` times earlier.

    Args:
        octaves: the sizes that are seen, in octaves from the largest of them.
    """
    curves = _curves()
    sizes, measured = curves["sizes"].astype(float), np.isfinite(curves["error"])
    end = len(sizes) - 1 - measured[:, ::-1].argmax(axis=1)
    steps = np.round((np.array(octaves) - np.log2(reach)) * _STEPS_PER_OCTAVE).astype(int)
    rows = np.flatnonzero(end + steps[0] >= 0)
    seen = end[rows, None] + steps
    test, stderr, train = (
        curves[name][rows[:, None], seen].astype(float)
        for name in ("error", "stderr", "train_error")
    )
    truth = curves["error"][rows, end[rows]].astype(float)
    every = Tasks(
        curves["dataset"][rows], sizes[seen], test, stderr, train, sizes[end[rows]], truth
    )
    return every.where(np.isfinite(test + stderr + train).all(axis=1))
