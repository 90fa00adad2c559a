"""Whether two devices' measurements of the same replicates agree."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from simcap.engine.experiment import Experiment, StagedExperiment


class DisagreementError(Exception):
    """A device's answer is further from the reference than rounding explains."""


class Tolerance(NamedTuple):
    """The relative differences allowed in each metric.

    Attributes:
        floor: the share of a metric's typical size, or of 1, below which a value is only rounding.
    """

    median: float
    largest: float
    floor: float


DIRECT = Tolerance(median=1e-9, largest=1e-6, floor=1e-5)
# An optimiser amplifies rounding, and Adam most of all.
ITERATED = Tolerance(median=1e-6, largest=1e-3, floor=1e-5)
# A GPU rounds float32 products to ten bits, and a few changed predictions move a small error rate.
SINGLE = Tolerance(median=0.05, largest=0.5, floor=1e-2)
# They train in float32, whatever the dtype of their bounds.
_TRAINED_IN_SINGLE = {"certify", "flat_minima"}


def tolerance_of(experiment: Experiment) -> Tolerance:
    if experiment.dtype == "float32" or experiment.name in _TRAINED_IN_SINGLE:
        return SINGLE
    iterates = isinstance(experiment, StagedExperiment) or "optimizer" in experiment.keys_by_name()
    return ITERATED if iterates else DIRECT


def agreement(
    ours: Mapping[str, np.ndarray], theirs: Mapping[str, np.ndarray], tolerance: Tolerance
) -> str:
    """How far the metrics are apart. Raises `DisagreementError` if that is beyond the tolerance."""
    # Two devices that fail alike would otherwise agree.
    if empty := [name for name, values in ours.items() if not np.isfinite(values).any()]:
        raise DisagreementError(f"there is no finite value in {', '.join(empty)}")
    gaps = {name: relative_gaps(ours[name], theirs[name], tolerance.floor) for name in theirs}
    medians = {name: np.median(each) for name, each in gaps.items()}
    largest = {name: each.max() for name, each in gaps.items()}
    typical, worst = max(medians, key=medians.__getitem__), max(largest, key=largest.__getitem__)
    found = (
        f"relative differences have a median of {medians[typical]:.0e} in {typical} and reach "
        f"{largest[worst]:.0e} in {worst}, where {tolerance.median:.0e} and "
        f"{tolerance.largest:.0e} are allowed"
    )
    if medians[typical] > tolerance.median or largest[worst] > tolerance.largest:
        raise DisagreementError(found)
    return found


def relative_gaps(ours: np.ndarray, theirs: np.ndarray, floor: float) -> np.ndarray:
    """Relative differences, which are infinite where only one side is finite."""
    ours, theirs = ours.astype(float), theirs.astype(float)
    typical = np.percentile(np.abs(np.where(np.isfinite(theirs), theirs, 0)), 90)
    with np.errstate(invalid="ignore"):
        gaps = np.abs(ours - theirs) / np.maximum(np.abs(theirs), floor * max(typical, 1))
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(same, 0, np.where(np.isnan(gaps), np.inf, gaps))
