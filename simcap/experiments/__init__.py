"""The built-in experiments, one file each."""

from simcap.experiments.bias_variance import BiasVariance
from simcap.experiments.double_descent import DoubleDescent

__all__ = ["BiasVariance", "DoubleDescent"]
