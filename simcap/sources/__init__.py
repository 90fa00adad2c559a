"""Where a replicate's examples come from: a finite pool, a function, or a linear population."""

from simcap.sources.function import Function
from simcap.sources.label_noise import LabelNoise
from simcap.sources.linear import Linear
from simcap.sources.pool import Pool, Resplit
from simcap.sources.source import Sample, Source

__all__ = ["Function", "LabelNoise", "Linear", "Pool", "Resplit", "Sample", "Source"]
