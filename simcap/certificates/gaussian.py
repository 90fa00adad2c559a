"""The keys of a Gaussian certificate on a data set, from which its prior is rebuilt."""

import math
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, get_args

import jax
import numpy as np

from simcap.certificates.feature_maps import FeatureMap, fixed_features
from simcap.certificates.fit import POSTERIOR, Fit
from simcap.certificates.learning import Schedule
from simcap.certificates.model import Examples, Gaussian, Weights
from simcap.certificates.network import Network
from simcap.certificates.problem import Problem, Split
from simcap.certificates.record import Certificate
from simcap.certificates.settings import Setting, spell
from simcap.certificates.verification import VerificationError, read_certificate
from simcap.datasets import NAMED, Dataset
from simcap.engine.hardware import select_devices
from simcap.engine.parameters import param
from simcap.errors import InputError
from simcap.supervised import DatasetExperiment

Architecture = Literal["linear", "mlp", "cnn"]

_GRIDS = {"model": get_args(Architecture), "feature_map": get_args(FeatureMap)}
_TABLE = "The table's columns, categories and classes were known before its rows were seen."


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


class GaussianRecipe(NetworkKeys):
    """All the keys that a certificate depends on, besides its posterior."""

    prior_scale: float = param(0.5, "The prior's standard deviation, times √fan-in.", above=0)
    prior_share: float = param(
        0.0, "The share of the points that trains the prior; 0 is data-free.", at_least=0, below=1
    )
    prior_epochs: int = param(30, "Passes of a learnt prior over its points.", at_least=1)
    prior_batch_size: int = param(100, "Points per step of a learnt prior.", at_least=1)
    prior_lr: float = param(0.3, "A learnt prior's first step size, in deviations.", above=0)
    prior_noise: float = param(1.0, "Multiplies a learnt prior's noise in training.", above=0)

    def load_data(self) -> Dataset:
        data = super().load_data()
        self._split(len(data.y_train))  # so that an empty side is refused before any work
        return data

    @property
    def prior_schedule(self) -> Schedule:
        return Schedule(self.prior_epochs, self.prior_batch_size, self.prior_lr)

    @cached_property
    def problem(self) -> Problem:
        split = self._split(len(self.data.y_train))
        stds = [
            np.full((inputs, 1), self.prior_scale / math.sqrt(inputs))
            for inputs, _ in self.network.shapes
        ]
        keys = GaussianRecipe.keys_by_name().keys() - {"dtype", "n_test"}
        table = self.dataset not in NAMED
        return Problem(
            kind="gaussian",
            description=self._description(),
            model=self.network,
            initial=Gaussian(self.initial_weights, stds),
            stored=Examples(self.data.x_train, self.data.y_train),
            features=self.features,
            split=split,
            samples=self.passes * len(split.bound),
            delta=self.delta,
            settings=self._settings(),
            recipe={key: value for key, value in self.as_dict().items() if key in keys},
            assumptions=(_TABLE,) * table,
            given=(self.data.x_test,) * table,
        )

    def _split(self, available: int) -> Split:
        return Split.of(available, self.n_train or available, self.prior_share, self.prior_seed)

    def _settings(self) -> tuple[Setting, ...]:
        names = ["model", "feature_map"]
        names += {"linear": [], "mlp": ["hidden"], "cnn": ["channels", "hidden"]}[self.model]
        names += ["init_gain", "prior_scale", "prior_seed", "n_train", "prior_share"]
        if self.prior_share:
            names += ["prior_epochs", "prior_batch_size", "prior_lr", "prior_noise"]
        if self.dataset in NAMED:
            return spell({name: getattr(self, name) for name in names}, _GRIDS)
        names += ["ignore", "categorical", "numeric", "decimal"]
        # Categories and classes are numbered as they first appear, so the rows choose which
        # initial weights each gets. Any of the orders costs the same.
        counts = (np.count_nonzero(~self.data.standardized), self.data.n_classes)
        bits = (math.prod(map(math.factorial, counts)) - 1).bit_length()
        order = Setting("order of categories and classes", "as they appear", "0" * bits)
        return (*spell({name: getattr(self, name) for name in names}, _GRIDS), order)

    def _description(self) -> str:
        network = self.network
        sizes = (math.prod(network.input_shape), *network.hidden, network.n_classes)
        model = {
            "linear": "a linear model",
            "mlp": f"a {'-'.join(map(str, sizes))} MLP",
            "cnn": f"a CNN with channels {list(self.channels)} and units {list(self.hidden)}",
        }[self.model]
        raw = self.feature_map == "raw"
        return f"{model} on {'raw inputs' if raw else f'fixed {self.feature_map} features'}"


def issue(recipe: Mapping[str, Any], artefacts: Mapping[str, bytes]) -> Certificate:
    return GaussianRecipe(**recipe).problem.reissue(artefacts[POSTERIOR])


def relearn(recipe: Mapping[str, Any], artefacts: Mapping[str, bytes]) -> Certificate:
    """`issue`, once a learnt prior has been trained again from its split and found the same."""
    keys = GaussianRecipe(**recipe)
    problem, fit = keys.problem, Fit.from_bytes(artefacts[POSTERIOR])
    fit.require_valid(problem.size, problem.learnt)

    def repeats_on(device: Any) -> bool:
        with jax.default_device(device):
            again = problem.learn_prior(keys.prior_schedule, keys.prior_noise, keys.prior_seed)
        # Exactly: any tolerance leaves room to tune the prior on the bound's examples.
        return np.array_equal(again, fit.prior_mean)

    # A machine with a GPU may be checking a prior that was learnt on a CPU.
    (device,) = select_devices("auto")
    if not (
        repeats_on(device) or (device.platform != "cpu" and repeats_on(*select_devices("cpu")))
    ):
        raise InputError(
            "the saved prior is not the one that its split gives here. Float32 training repeats "
            "only on like hardware and software"
        )
    return problem.reissue(artefacts[POSTERIOR])


def load_weights(folder: str | os.PathLike[str]) -> tuple[Gaussian, Weights]:
    """A run's posterior and its certified single draw, layer by layer as `Network` has them."""
    certificate, artefacts = read_certificate(folder)
    if certificate.kind != "gaussian":
        raise InputError(f"{folder} is not a run of certify or flat_minima; name one that is")
    fit, problem = (
        Fit.from_bytes(artefacts[POSTERIOR]),
        GaussianRecipe(**certificate.recipe).problem,
    )
    if problem.checksum != certificate.data_checksum:
        raise VerificationError(f"refused: the data are not those that {folder} certifies")
    return problem.posterior(fit), problem.weights(fit.single_draw(certificate.data_checksum))
