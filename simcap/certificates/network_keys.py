"""The keys that choose a classifier of a data set, its features and its initial weights."""

import math
from functools import cached_property
from typing import Literal

import numpy as np

from simcap.certificates.feature_maps import FeatureMap, fixed_features
from simcap.certificates.model import Examples, Weights
from simcap.certificates.network import Network
from simcap.datasets import Dataset
from simcap.engine.parameters import param
from simcap.errors import InputError
from simcap.supervised import DatasetExperiment

Architecture = Literal["linear", "mlp", "cnn"]


class NetworkKeys(DatasetExperiment):
    """An experiment that certifies a classifier of a data set."""

    model: Architecture = param("mlp", "The classifier.")
    feature_map: FeatureMap = param("cosine", "Fixed features, computed from each example alone.")
    hidden: tuple[int, ...] = param((32,), "Units of each dense layer of mlp and cnn.", at_least=1)
    channels: tuple[int, ...] = param((8,), "Channels of each convolution of cnn.", at_least=1)
    init_gain: float = param(1.0, "The initial weights' spread, times √fan-in.", at_least=0)
    prior_seed: int = param(
        0, "Seeds the initial weights, the split and a learnt prior.", at_least=0, below=2**32
    )
    passes: int = param(100, "Passes over the examples that estimate a noisy error.", at_least=1)
    delta: float = param(0.05, "The probability with which a bound may fail.", above=0, below=1)

    def check(self) -> None:
        super().check()
        if self.dtype != "float64":
            raise InputError("certificates are computed in float64; leave dtype as it is")
        if self.model == "cnn" and self.feature_map not in ("raw", "normalized"):
            raise InputError("model=cnn needs images; give feature_map=normalized or raw")

    def load_data(self) -> Dataset:
        data = super().load_data()
        if data.n_classes < 2:
            raise InputError(
                f"dataset={self.dataset} has no classes, and certificates bound the 0–1 error; "
                "list a table's target under categorical"
            )
        if len(data.input_shape) != 3 and (self.model == "cnn" or self.feature_map == "scattering"):
            raise InputError(
                f"dataset={self.dataset} is not of images; give model=mlp or linear, and a "
                "feature_map other than scattering"
            )
        if self.model == "cnn" and min(data.input_shape[:2]) >> len(self.channels) == 0:
            raise InputError(f"channels={list(self.channels)} pools the images away; list fewer")
        return data

    @cached_property
    def network(self) -> Network:
        shape = self.features(self.data.x_train[:1]).shape[1:]
        channels = self.channels if self.model == "cnn" else ()
        hidden = () if self.model == "linear" else self.hidden
        return Network(shape, channels, hidden, self.data.n_classes)

    @cached_property
    def initial_weights(self) -> Weights:
        """Rounded to float32, so that training starts from exactly the prior's mean."""
        normal = np.random.Generator(np.random.PCG64([self.prior_seed, 1])).standard_normal
        return [
            (normal(shape) * self.init_gain / math.sqrt(shape[0])).astype(np.float32)
            for shape in self.network.shapes
        ]

    @cached_property
    def test_examples(self) -> Examples:
        x, y = self.data.x_test[: self.n_test], self.data.y_test[: self.n_test]
        return Examples(self.features(x), y)

    def features(self, x: np.ndarray) -> np.ndarray:
        if self.data.standardized.any():  # by the test rows, which no bound counts
            flags, rows = self.data.standardized, self.data.x_test
            x = (x - flags * rows.mean(0)) / np.where(flags & (np.ptp(rows, 0) > 0), rows.std(0), 1)
        return fixed_features(self.feature_map, x)
