"""The finished replicates of a run, in memory and in the files that hold them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from simcap.results import mapped
from simcap.results.files import RESTORE, damaged, read_arrays, write_arrays
from simcap.results.layout import Layout

DRAWS = "draws.npz"
CHECKPOINTS = "checkpoints"
_PART = re.compile(r"draws-(\d+)-(\d+)\.npz")

Arrays = dict[str, np.ndarray]


class Draws:
    """A row per replicate for each metric, filled in any order.

    Large ones are kept in nameless files in the ``scratch`` folder, if there is one.
    """

    def __init__(self, count: int, scratch: Path | None = None) -> None:
        self.arrays: Arrays = {}
        self.done = np.zeros(count, bool)
        self.saved = np.zeros(count, bool)
        self.scratch, self._resident = scratch, 0

    def put(self, start: int, rows: Mapping[str, np.ndarray], *, saved: bool = False) -> None:
        length, size = len(next(iter(rows.values()))), sum(each.nbytes for each in rows.values())
        large = size * len(self.done) > mapped.LARGE_BYTES * length
        for name, values in rows.items():
            held = self.arrays.get(name)
            # Code that is not traced may return an int for one replicate and a float for the next.
            dtype = values.dtype if held is None else np.result_type(held, values)
            if held is None or dtype != held.dtype:
                shape, folder = (len(self.done), *values.shape[1:]), large and self.scratch
                room = mapped.zeros(shape, dtype, folder) if folder else np.zeros(shape, dtype)
                self.arrays[name] = room if held is None else mapped.copy(held, room)
            mapped.copy(values, self.arrays[name][start : start + length])
        self.saved[start : start + length] = saved
        self.done[start : start + length] = True
        self._resident += size
        if self._resident > mapped.BLOCK_BYTES:
            mapped.release()
            self._resident = 0

    def rows(self, start: int, stop: int) -> Arrays:
        return {name: values[start:stop] for name, values in self.arrays.items()}

    def grown(self, count: int) -> "Draws":
        """These stored draws, with room for at least ``count`` replicates."""
        if count <= len(self.done):
            return self
        grown = Draws(count, self.scratch)
        for start, stop in spans(self.done):
            grown.put(start, self.rows(start, stop), saved=True)
        return grown

    def leading(self) -> int:
        """How many replicates are finished before the first gap."""
        return len(self.done) if self.done.all() else int(np.argmin(self.done))


def spans(mask: np.ndarray) -> Iterator[tuple[int, int]]:
    """The (start, stop) of each unbroken stretch of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


def append_checkpoint(folder: Path, draws: Draws, stamp: str) -> None:
    """Write the replicates that are finished and in no file yet."""
    for start, stop in spans(draws.done & ~draws.saved):
        path = folder / CHECKPOINTS / f"draws-{start}-{stop}.npz"
        write_arrays(path, draws.rows(start, stop), stamp)
        draws.saved[start:stop] = True


def move_checkpoints(source: Path, target: Path, offset: int) -> None:
    """Make one folder's checkpoints another's, in which their replicates come ``offset`` later."""
    for path, (start, stop) in checkpoint_files(source).items():
        path.replace(target / CHECKPOINTS / f"draws-{start + offset}-{stop + offset}.npz")


def checkpoint_files(folder: Path) -> dict[Path, tuple[int, int]]:
    matches = {path: _PART.fullmatch(path.name) for path in (folder / CHECKPOINTS).glob("*.npz")}
    return {path: (int(match[1]), int(match[2])) for path, match in matches.items() if match}


def read_draws(folder: Path, layout: Layout, stamp: str, at_least: int = 0) -> Draws:
    """All stored replicates, with room for ``at_least`` rows."""
    parts = checkpoint_files(folder)
    whole = _read_rows(folder / DRAWS, layout, stamp) if (folder / DRAWS).exists() else {}
    assembled = len(next(iter(whole.values()), ()))
    draws = Draws(max(at_least, assembled, *(stop for _, stop in parts.values())), folder)
    if assembled == len(draws.done):
        draws.arrays = whole
        draws.done[:] = draws.saved[:] = True
        return draws
    if whole:
        draws.put(0, whole, saved=True)
    for path, (start, stop) in parts.items():
        if stop > assembled:
            fix = f"delete it, and the same command computes replicates {start} to {stop - 1} again"
            draws.put(start, _read_rows(path, layout, stamp, stop - start, fix), saved=True)
    return draws


def _read_rows(
    path: Path, layout: Layout, stamp: str, count: int | None = None, fix: str = RESTORE
) -> Arrays:
    arrays = read_arrays(path, stamp, fix)
    rows = {}
    for name in layout.names("measured", "raw"):
        if name not in arrays and name in layout.swings and count:
            # Earlier versions did not measure it, and later replicates make up for that.
            arrays[name] = np.full((count, *layout.shape(name)), np.nan)
        if name not in arrays or arrays[name].ndim == 0:
            raise damaged(path, f"it lacks the metric {name}", fix)
        rows[name] = arrays[name]
        count = len(rows[name]) if count is None else count
        expected = (count, *layout.shape(name))
        if rows[name].shape != expected:
            raise damaged(path, f"{name} has shape {rows[name].shape}, not {expected}", fix)
    return rows
