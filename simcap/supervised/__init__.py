"""The base class of experiments on a data set, and the sample that a replicate draws from it."""

from simcap.supervised.experiment import DatasetExperiment
from simcap.supervised.samples import Sample, scaled_inputs

__all__ = ["DatasetExperiment", "Sample", "scaled_inputs"]
