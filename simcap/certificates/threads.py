"""NumPy work on slices of the examples, on every core."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from simcap.engine.hardware import blas_limit, core_count

Value = TypeVar("Value")


def map_slices(work: Callable[[slice], Value], count: int, size: int) -> list[Value]:
    """``work`` on consecutive slices of ``count`` rows. They do not depend on the core count."""
    slices = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    if len(slices) < 2:
        return list(map(work, slices))
    with blas_limit(1), ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(work, slices))
