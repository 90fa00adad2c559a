"""The keys and the noisy sample that the experiments on networks share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from simcap.engine.experiment import StagedExperiment
from simcap.engine.parameters import param, require_distinct
from simcap.models.scores import Score, error, score_all
from simcap.results.result import Result
from simcap.supervised.experiment import DatasetExperiment
from simcap.supervised.samples import Sample, standardized

if TYPE_CHECKING:
    import optax

    from simcap.models.cohorts import Predictor

# A training is cut into blocks of about this many steps, and into no more than this many blocks.
_BLOCK_STEPS = 2000
_MOST_BLOCKS = 200


class Keys(NamedTuple):
    """A replicate's random keys. Blocks redraw the sample, so that no checkpoint holds it."""

    sample: Array
    noise: Array
    weights: Array
    order: Array
    steps: Array

    @classmethod
    def of(cls, key: Array) -> "Keys":
        return cls(*jax.random.split(key, len(cls._fields)))


class NetworkExperiment(DatasetExperiment, StagedExperiment):
    """Networks of several widths, trained by minibatches on a sample with noisy labels."""

    default_replicates: ClassVar[int] = 4

    dtype: Literal["float64", "float32"] = param("float32", "The precision of the networks.")
    widths: tuple[int, ...] = param((4, 16, 64), "Hidden units.", at_least=1, below=2**31)
    epochs: int = param(100, "Passes over the training points.", at_least=1, below=2**31)
    batch_size: int = param(100, "Points per step.", at_least=1)
    optimizer: Literal["sgd", "adam"] = param("sgd", "The optimiser.")
    lr: float = param(0.01, "The learning rate.", above=0)
    momentum: float = param(0.9, "The momentum of SGD, or Adam's β₁.", at_least=0, below=1)
    label_noise: float = param(
        0.0,
        "The chance that a training label is replaced, once and for all.",
        at_least=0,
        at_most=1,
    )
    noise_kind: Literal["wrong", "any"] = param(
        "wrong", "Whether the new label is one of the wrong classes, or any class."
    )

    def check(self) -> None:
        super().check()
        require_distinct(widths=self.widths)

    @property
    def sorted_widths(self) -> tuple[int, ...]:
        return tuple(sorted(self.widths))

    @property
    def n_outputs(self) -> int:
        return self.data.n_classes or 1

    @property
    def error_name(self) -> str:
        return "error" if self.data.n_classes else "MSE / label variance"

    def chosen_optimizer(self, decay: float | Array = 1.0) -> "optax.GradientTransformation":
        import optax

        lr, momentum = (jnp.asarray(x, self.dtype) for x in (self.lr * decay, self.momentum))
        return optax.sgd(lr, momentum) if self.optimizer == "sgd" else optax.adam(lr, momentum)

    def epochs_per_block(self, n: int) -> int:
        steps = -(-n // self.batch_size)
        return max(_BLOCK_STEPS // steps, -(-self.epochs // _MOST_BLOCKS))

    def divergence_note(self, result: Result) -> list[str]:
        diverged = result.summary["train_error"].n_failed.any()
        return [f"Some networks diverged; lower lr from {self.lr:g}."] * bool(diverged)

    def noisy_sample(self, keys: Keys, rows: int, count: int | Array) -> Sample:
        """``rows`` training examples, of which the first ``count`` are to be trained on.

        Those do not depend on ``rows``. Test labels stay clean. Regression targets are
        standardised, and a noisy one is drawn from the other examples' targets.
        """
        x, y, x_test, y_test = self.draw_sample(keys.sample, rows)
        pool, classes = jnp.asarray(self.data.y_train), self.data.n_classes
        draws = jax.random.uniform(keys.noise, (rows,), jnp.float64)
        noisy = draws < self.label_noise
        choice = jnp.where(noisy, draws / self.label_noise, 0)  # uniform again, where it is used
        if classes:
            least = int(self.noise_kind == "wrong")
            other = (y + least + (choice * (classes - least)).astype(y.dtype)) % classes
        else:
            other = pool[(choice * len(pool)).astype(int)].astype(y.dtype)
        y = jnp.where(noisy, other, y)

        used = jnp.arange(rows) < count
        if not classes:
            y, y_test = standardized(y, y_test, used=used)
        # The sample comes scaled by all of its rows.
        if self.data.standardized.size and not (isinstance(count, int) and count == rows):
            x, x_test = standardized(x, x_test, self.data.standardized, used[:, None])
        return Sample(x, y, x_test, y_test)


def assess(
    predictors: Sequence["Predictor"], sample: Sample, count: int | Array, loss: Score
) -> Array:
    """Test error, test loss, and the same on the first ``count`` training rows, by network."""

    def predict(x: Array) -> Array:
        return jnp.concatenate([predictor(x) for predictor in predictors])

    x = jnp.concatenate([sample.x_train, sample.x_test])
    y = jnp.concatenate([sample.y_train, sample.y_test])
    train, test = jnp.split(score_all(predict, x, y, (error, loss)), [len(sample.y_train)], axis=2)
    used = jnp.arange(len(sample.y_train))[None, None, :] < count
    return jnp.concatenate([test.mean(axis=2), train.mean(axis=2, where=used)])
