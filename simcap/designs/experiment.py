"""The keys that describe generated data, and the draws that follow from them."""

import warnings
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from simcap.designs.laws import Law, LawName, draw
from simcap.designs.population import Inputs, Population, squared_norms
from simcap.engine.experiment import Experiment
from simcap.engine.memory import free_host_bytes, too_large
from simcap.engine.parameters import param
from simcap.errors import InputError, SimcapWarning
from simcap.kernels.nested import min_norm_path

# Keys that act only where another key has this value.
_NEEDS = {
    "decay": ("covariance", "power_law"),
    "spikes": ("covariance", "spiked"),
    "spike_var": ("covariance", "spiked"),
    "correlation": ("covariance", "ar1"),
    "design_df": ("design", "student_t"),
    "noise_df": ("noise", "student_t"),
}
# The most that ε·√(the covariance's condition number) may be. A peak multiplies it by 100 or more.
_ROUNDING_LIMIT = 1e-3


class DesignExperiment(Experiment):
    """An experiment on generated inputs. Give it a `dimension`; list it before a staged base."""

    covariance: Literal["isotropic", "power_law", "spiked", "ar1", "spectrum"] = param(
        "isotropic", "The features' covariance. All but ar1 are diagonal."
    )
    decay: float = param(
        1.0, "power_law: feature j has variance j^−decay.", at_least=0, at_most=20, static=True
    )
    spikes: int = param(5, "spiked: how many leading features are strong.", at_least=1)
    spike_var: float = param(25.0, "spiked: their variance; the rest have 1.", above=0, static=True)
    correlation: float = param(
        0.7, "ar1: the correlation of neighbouring features.", above=-1, below=1, static=True
    )
    spectrum: tuple[float, ...] = param(
        (),
        "spectrum: the features' variances, in order. With fewer values than features, each is "
        "that of an equal block.",
        above=0,
    )
    design: LawName = param("gaussian", "The law of the inputs' independent entries.")
    design_df: float = param(5.0, "student_t: their degrees of freedom.", above=2, static=True)

    @property
    def dimension(self) -> int:
        """How many features a point has."""
        raise self._missing("dimension", "the number of features, as a property")

    def check(self) -> None:
        super().check()
        if (self.covariance == "spectrum") != bool(self.spectrum):
            raise InputError(
                "covariance=spectrum and a list of variances go together; give both, as in "
                "covariance=spectrum spectrum=[1,0.01], or another covariance and spectrum=[]"
            )
        # Not errors, because a sweep over covariance or design holds these keys fixed.
        for key in sorted(self.changed().keys() & _NEEDS.keys()):
            switch, value = _NEEDS[key]
            if getattr(self, switch) != value:
                message = f"{key} has no effect without {switch}={value}"
                warnings.warn(message, SimcapWarning, stacklevel=2)

    @cached_property
    def inputs(self) -> Inputs:
        # These arrays are built before the engine can trace a replicate and refuse it.
        needed = 64 * self.dimension ** (2 if self.covariance == "ar1" else 1)
        if needed > (free := free_host_bytes()):
            raise too_large(self, needed, free)
        law, position = Law(self.design, self.design_df), np.arange(self.dimension)
        match self.covariance:
            case "ar1":
                return Inputs.autoregressive(self.dimension, self.correlation, law)
            case "power_law":
                variances = (position + 1.0) ** -self.decay
            case "spiked":
                variances = np.where(position < self.spikes, self.spike_var, 1.0)
            case "spectrum":
                blocks = min(len(self.spectrum), self.dimension)
                variances = np.array(self.spectrum)[position * blocks // self.dimension]
            case "isotropic":
                variances = np.ones(self.dimension)
        return Inputs(np.sqrt(variances), law)

    @property
    def rank_cutoff(self) -> float | None:
        """The ``rcond`` of every fit.

        A continuous design has full rank, so any cutoff could only shave the peak. Signs can be
        singular, and get the kernels' default.
        """
        return None if self.design == "rademacher" else 0

    def draw_entries(self, key: Array, shape: tuple[int, ...]) -> list[Array]:
        """Standard normals, and the same draws as entries of the design."""
        return [each.astype(self.dtype) for each in draw(key, shape, self.inputs.law)]

    def min_norm_fits(self, X: Array, y: Array) -> Array:
        """`min_norm_path`, by the route that suits the design."""
        # On an ill-conditioned design the quick route would have to solve most fits again.
        tolerance = 1e-9 if self.inputs.isotropic else 0
        return min_norm_path(X, y, rcond=self.rank_cutoff, tolerance=tolerance)


class LinearExperiment(DesignExperiment):
    """An experiment whose labels are linear in generated inputs, plus noise."""

    if TYPE_CHECKING:  # each experiment declares these keys, with defaults of its own
        true_dim: int | None
        noise_var: float

    measures_rounding: ClassVar[bool] = False

    alignment: float = param(
        0.0,
        "The true weights' variance goes as the inputs' to this power: above 0 the signal favours "
        "the strong directions, and below 0 the weak ones.",
        static=True,
    )
    noise: LawName = param("gaussian", "The law of the label noise.")
    noise_df: float = param(5.0, "student_t: its degrees of freedom.", above=2, static=True)

    def check(self) -> None:
        super().check()
        if self.alignment and self.covariance == "isotropic":
            message = "alignment has no effect with covariance=isotropic"
            warnings.warn(message, SimcapWarning, stacklevel=2)
        if self.covariance != "isotropic" and not self.measures_rounding:
            self._warn_of_rounding()

    def _warn_of_rounding(self) -> None:
        if self.covariance == "ar1":
            spread = (1 + abs(self.correlation)) / (1 - abs(self.correlation))
        else:
            spread = self.inputs.root.max() / self.inputs.root.min()
        if spread * np.finfo(self.dtype).eps > _ROUNDING_LIMIT:
            fix = "set dtype=float64" if self.dtype == "float32" else "narrow the spectrum"
            message = (
                f"the inputs' scales span a factor of {spread:.0e}, so in {self.dtype} a fit with "
                f"little or no ridge may be swayed by rounding error; {fix}, or see peak_check"
            )
            warnings.warn(message, SimcapWarning, stacklevel=2)

    @cached_property
    def population(self) -> Population:
        true_dim = self.dimension if self.true_dim is None else self.true_dim
        noise = Law(self.noise, self.noise_df)
        return Population(self.inputs, true_dim, self.alignment, noise, self.noise_var)

    def draw_points(self, key: Array, count: int) -> Array:
        """``(count, dimension + 1)``: each point's entries, and then its unit noise."""
        return self._draw(key, count)[0]

    def draw_training(self, key: Array, count: int) -> tuple[Array, Array]:
        """`draw_points`, and a truth for which a point's label is point · truth."""
        # The row after the points supplies the true weights.
        points, normals = self._draw(key, count + 1)
        return points[:count], self._truth(normals[count, : self.population.true_dim])

    def draw_truth(self, key: Array) -> Array:
        """A truth by itself, for several training sets to share."""
        return self._truth(draw(key, (self.population.true_dim,))[0].astype(self.dtype))

    def risk_of(self, weights: Array, truth: Array) -> Array:
        """The population risk of weights on the leading features, along the last axis."""
        p = weights.shape[-1]
        errors = self.inputs.on_entries(weights) - jnp.broadcast_to(truth[:p], weights.shape)
        return squared_norms(errors) + truth[p:] @ truth[p:]

    def _truth(self, normals: Array) -> Array:
        signal = self.population.signal(normals)
        return jnp.append(signal, jnp.sqrt(self.noise_var).astype(self.dtype))

    def _draw(self, key: Array, count: int) -> tuple[Array, Array]:
        laws = self.inputs.law, self.population.noise
        normals, entries, noise = draw(key, (count, self.dimension + 1), *laws)
        points = entries if noise is entries else entries.at[:, -1].set(noise[:, -1])
        return points.astype(self.dtype), normals.astype(self.dtype)
