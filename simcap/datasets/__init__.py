"""Files in, arrays out: the named data sets, and users' own tables."""

from simcap.datasets.dataset import Dataset
from simcap.datasets.named import NAMED
from simcap.datasets.named import load_named as load_dataset

__all__ = ["NAMED", "Dataset", "load_dataset"]
