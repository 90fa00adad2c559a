"""What the experiments on gradient descent share: their keys, optimisers and staging."""

from simcap.descent.experiment import (
    DescentExperiment,
    Family,
    Problem,
    optimizer_key,
    steps_key,
)
from simcap.descent.measures import DIVERGED, distance, diverged, or_infinite

__all__ = [
    "DIVERGED",
    "DescentExperiment",
    "Family",
    "Problem",
    "distance",
    "diverged",
    "optimizer_key",
    "or_infinite",
    "steps_key",
]
