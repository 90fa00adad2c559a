"""Training a network of every width on every sample size, and scoring it along the way."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from simcap.datasets import Dataset
from simcap.engine.experiment import Measurements
from simcap.engine.parameters import param, require_distinct
from simcap.errors import InputError
from simcap.kernels.trajectories import log_steps
from simcap.models.cohorts import Architecture, Cohort, cohorts
from simcap.models.convolutional import cropped_and_flipped
from simcap.models.scores import natural_loss
from simcap.models.training import Training, shuffled, train_in_order
from simcap.results.layout import Axis, Metric
from simcap.supervised.networks import Keys, NetworkExperiment, assess

SCORES = ("test_error", "test_loss", "train_error", "train_loss")
_WIDTH_LABELS = {"mlp": "hidden units per layer", "transformer": "embedding size"}
# Batch norms are fitted to at most this many training points before a network is scored.
_CALIBRATION_ROWS = 1024


class Leg(NamedTuple):
    """One block of training. ``record`` is where its scores go, or -1 if it is not scored."""

    size_index: Any
    first_epoch: Any
    stop_epoch: Any
    record: Any


class State(NamedTuple):
    keys: Keys
    legs_done: Array
    scores: Array
    training: Training | None


class WidthSweep(NetworkExperiment):
    """Scores over width × epoch × sample size. A subclass says which sizes, and what they show.

    Sizes and epochs are looked up in a table and are not shapes, so a cohort compiles once.

    Attributes:
        usual_multiples: of ``n_train``; the sizes that ``train_sizes=null`` stands for.
    """

    usual_multiples: ClassVar[tuple[float, ...]] = ()

    model: Architecture = param("mlp", "The network.")
    widths: tuple[int, ...] = param(
        (5, 7, 9, 12, 16, 20, 25, 36, 64),
        "Hidden units of mlp, first channels k of cnn and resnet18, embedding size of transformer.",
        at_least=1,
        below=2**31,
    )
    depth: int = param(2, "Hidden layers of mlp, or blocks of transformer.", at_least=1)
    train_sizes: tuple[int, ...] | None = param(
        None, "Sample sizes besides n_train; null spreads a few around it.", at_least=1
    )
    records: int = param(16, "How many log-spaced epochs are scored.", at_least=1)
    augment: bool = param(False, "Whether training images are shifted and mirrored at random.")

    def check(self) -> None:
        super().check()
        if self.train_sizes:
            require_distinct(train_sizes=self.train_sizes)

    def load_data(self) -> Dataset:
        data = super().load_data()
        if max(self.train_sizes or (0,)) > len(data.y_train):
            raise InputError(
                f"train_sizes={list(self.train_sizes or ())} goes beyond the {len(data.y_train)} "
                f"training points that dataset={self.dataset} has; lower train_sizes"
            )
        if self.augment and len(data.input_shape) != 3:
            raise InputError(f"dataset={self.dataset} holds no images; give augment=false")
        return data

    @property
    def sizes(self) -> list[int]:
        available = len(self.data.y_train)
        usual = np.clip(np.multiply(self.usual_multiples, self.train_size).round(), 1, available)
        others = map(int, usual) if self.train_sizes is None else self.train_sizes
        return sorted({self.train_size, *others})

    @property
    def recorded_epochs(self) -> np.ndarray:
        return log_steps(self.epochs, self.records)

    @property
    def cohorts(self) -> list[Cohort]:
        shapes = (self.data.input_shape, self.n_outputs, self.depth, self.sorted_widths)
        return cohorts(self.model, *shapes, self.dtype)

    @property
    def title(self) -> str:
        analogue = ": an analogue of the translation experiment" * (self.model == "transformer")
        return f"{self.model} on {self.dataset}, {self.label_noise:.0%} label noise{analogue}"

    def width_axis(self) -> Axis:
        counts = [count for cohort in self.cohorts for count in cohort.parameter_counts()]
        label = _WIDTH_LABELS.get(self.model, "channels k")
        return Axis(self.sorted_widths, label, "log", {"parameters": counts})

    def axes(self) -> dict[str, Axis]:
        return {
            "width": self.width_axis(),
            "epoch": Axis(self.recorded_epochs, "epoch", "log"),
            "n": Axis(self.sizes, "training points n", "log"),
        }

    def metrics(self) -> dict[str, Metric]:
        kinds = (self.error_name, "loss")
        labels = [f"{part} {kind}" for part in ("test", "training") for kind in kinds]
        pairs = zip(SCORES, labels, strict=True)
        return {name: Metric(("width", "epoch", "n"), label) for name, label in pairs}

    def blocks(self) -> list[tuple[str, int]]:
        # Dropping each network before the next is made keeps the number of state shapes down.
        size_indices = [leg.size_index for leg in self._legs()]
        actions = [
            action
            for index in range(len(self.sizes))
            for action in ("make", *["train"] * size_indices.count(index), "drop")
        ]
        return [(action, cohort) for cohort in range(len(self.cohorts)) for action in actions]

    def start(self, key: Array) -> State:
        shape = (len(SCORES), len(self.widths), len(self.recorded_epochs), len(self.sizes))
        return State(Keys.of(key), jnp.int32(0), jnp.zeros(shape, self.dtype), None)

    def advance(self, state: State, block: tuple[str, int]) -> State:
        action, cohort = block[0], self.cohorts[block[1]]
        if action == "train":
            return self._train(state, cohort)
        if action == "drop":
            return state._replace(training=None)
        params = cohort.initial(state.keys.weights)
        return state._replace(training=Training.start(params, self.chosen_optimizer()))

    def measure(self, state: State) -> Measurements:
        return dict(zip(SCORES, state.scores, strict=True))

    def _legs(self) -> list[Leg]:
        legs, records = [], {int(epoch): i for i, epoch in enumerate(self.recorded_epochs)}
        for index, n in enumerate(self.sizes):
            done = 0
            for epoch, record in records.items():
                while done < epoch:
                    stop = min(done + self.epochs_per_block(n), epoch)
                    legs.append(Leg(index, done, stop, record if stop == epoch else -1))
                    done = stop
        return legs

    def _train(self, state: State, cohort: Cohort) -> State:
        legs, sizes = jnp.array(self._legs(), jnp.int32), self.sizes
        leg = Leg(*legs[_same_in_all_replicates(state.legs_done) % len(legs)])
        # A plain number where it can be, which spares a GPU a round trip to the host per step.
        count = jnp.array(sizes, jnp.int32)[leg.size_index] if len(sizes) > 1 else sizes[0]
        sample = self.noisy_sample(state.keys, sizes[-1], count)
        optimizer, size = self.chosen_optimizer(), min(self.batch_size, sizes[-1])

        def loss(params: Any, batch: Any, key: Array) -> Array:
            (x, y), weights = batch
            outputs = cohort.outputs(params, cropped_and_flipped(key, x) if self.augment else x)
            return jnp.sum(natural_loss(outputs, y) * weights[None, :])

        def epoch(index: Array, parts: list[Training]) -> list[Training]:
            order = shuffled(jax.random.fold_in(state.keys.order, index), sizes[-1], count)
            steps = (sample[:2], size, jax.random.fold_in(state.keys.steps, index), order, count)
            # A loop each: one part's weights then stay in the cache for a whole epoch.
            return [train_in_order(loss, optimizer, part, *steps) for part in parts]

        def scored(parts: list[Training]) -> Array:
            seen = sample.x_train[jnp.arange(min(_CALIBRATION_ROWS, sizes[-1])) % count]
            predictors = [cohort.predictor(part.params, seen) for part in parts]
            values = assess(predictors, sample, count, natural_loss)
            first = self.sorted_widths.index(cohort.widths[0])
            rows = slice(first, first + len(cohort.widths))
            return state.scores.at[:, rows, leg.record, leg.size_index].set(values)

        def work(parts: list[Training]) -> tuple[list[Training], Array]:
            parts = jax.lax.fori_loop(leg.first_epoch, leg.stop_epoch, epoch, parts)
            return parts, jax.lax.cond(leg.record >= 0, scored, lambda _: state.scores, parts)

        assert state.training is not None
        training, scores = cohort.run(work, state.training)
        return State(state.keys, state.legs_done + 1, scores, training)


@jax.custom_batching.custom_vmap
def _same_in_all_replicates(value: Array) -> Array:
    """The value, unbatched. Under vmap, a loop with a batched length copies its state each step."""
    return value


_same_in_all_replicates.def_vmap(lambda size, batched, values: (values[0], False))
