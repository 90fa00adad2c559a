"""Training a network to be short: prune it by degrees, then fine-tune it through its codebooks."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from simcap.compression.lenet import LeNet
from simcap.compression.network import CompressedNetwork, QuantisedMatrix, coded_shapes
from simcap.compression.pruning import keep_highest
from simcap.compression.quantisation import fit_codebook, quantised, whole_numbers
from simcap.compression.subspace import Subspace
from simcap.models.training import Training

PRUNING_ROUNDS, TUNING_ROUNDS = 48, 16
ROUNDS = PRUNING_ROUNDS + TUNING_ROUNDS
_FIRST_CUT, _LAST_CUT = 4, 42
_WARM_UP = 0.03


class Progress(NamedTuple):
    """``training.params`` is a list of matrices and, in the tuning rounds, one of codebooks."""

    training: Training
    masks: list[Array]
    rounds: Array


@dataclass(frozen=True)
class Compressor:
    """Adam on the cross-entropy, in rounds of equal length, at a rate that falls linearly to 0.

    Attributes:
        density: the share of the entries that is left in the end.
        levels: the entries of each matrix's codebook.
    """

    lenet: LeNet
    subspace: Subspace | None
    density: float
    levels: int
    steps_per_round: int
    batch_size: int
    lr: ArrayLike
    weight_decay: ArrayLike
    dtype: DTypeLike

    @property
    def entries(self) -> int:
        return sum(map(math.prod, coded_shapes(self.lenet, self.subspace)))

    def start(self, key: Array) -> Progress:
        if self.subspace:
            matrices = [jnp.zeros(self.subspace.shape, self.dtype)]
        else:
            draws = jax.random.uniform(key, (self.entries,), self.dtype, -1, 1)
            sizes = [math.prod(shape) for shape in self.lenet.shapes]
            matrices = [
                flat.reshape(shape) * math.sqrt(3 / shape[0])
                for flat, shape in zip(jax.lax.split(draws, sizes), self.lenet.shapes, strict=True)
            ]
        masks = [jnp.ones(matrix.shape, bool) for matrix in matrices]
        return Progress(Training.start((matrices, []), self._adam(0)), masks, jnp.int32(0))

    def prune(self, progress: Progress) -> Progress:
        """Drop the entries whose loss would be felt least, down to this round's density.

        An entry scores |w|·√v, where Adam's mean squared gradient v stands for the curvature, as
        in Optimal Brain Damage (LeCun et al. 1990). Unlike |w| alone, that compares across layers.
        """
        import optax

        if self.density == 1:
            return progress
        matrices, _ = progress.training.params
        squares, _ = optax.tree_utils.tree_get(progress.training.optimizer_state, "nu")
        scores = [
            jnp.where(mask, jnp.abs(matrix) * jnp.sqrt(square) + 1e-30, 0)
            for matrix, square, mask in zip(matrices, squares, progress.masks, strict=True)
        ]
        done = jnp.clip((progress.rounds - _FIRST_CUT + 1) / (_LAST_CUT - _FIRST_CUT + 1), 0, 1)
        density = self.density ** (1 - (1 - done.astype(float)) ** 2)
        masks = keep_highest(scores, jnp.ceil(density * self.entries).astype(jnp.int32))
        return progress._replace(masks=masks)

    def add_codebooks(self, progress: Progress) -> Progress:
        matrices, _ = progress.training.params
        pairs = zip(matrices, progress.masks, strict=True)
        codebooks = [fit_codebook(matrix, mask, self.levels) for matrix, mask in pairs]
        return progress._replace(training=Training.start((matrices, codebooks), self._adam(0)))

    def train(
        self, progress: Progress, images: Array, labels: Array, key: Array
    ) -> tuple[Progress, Array]:
        """One round on batches drawn at random from the images' bytes, and its mean loss."""
        import optax

        adam = self._adam(PRUNING_ROUNDS if progress.training.params[1] else 0)

        def loss(params: Any, rows: Array) -> Array:
            matrices, codebooks = params
            if codebooks:
                matrices = list(map(quantised, matrices, codebooks))
            layers = [jnp.where(k, m, 0) for m, k in zip(matrices, progress.masks, strict=True)]
            if self.subspace:
                layers = self.subspace.layers(self.lenet, layers[0])
            logits = self.lenet.logits(layers, images[rows].astype(self.dtype) / 255)
            return optax.losses.softmax_cross_entropy_with_integer_labels(logits, labels[rows]).mean()

        def step(training: Training, rows: Array) -> tuple[Training, Array]:
            value, gradient = jax.value_and_grad(loss)(training.params, rows)
            updates, state = adam.update(gradient, training.optimizer_state, training.params)
            return Training(optax.apply_updates(training.params, updates), state), value

        shape = (self.steps_per_round, self.batch_size)
        batches = jax.random.bits(key, shape, jnp.uint32) % len(labels)
        training, values = jax.lax.scan(step, progress.training, batches)
        return Progress(training, progress.masks, progress.rounds + 1), values.mean()

    def finished(self, progress: Progress) -> CompressedNetwork:
        """The network after the last round. This cannot be traced."""
        rounded = map(whole_numbers, *progress.training.params)
        matrices = (
            QuantisedMatrix(np.where(mask, integers, 0), int(exponent))
            for (integers, exponent), mask in zip(rounded, progress.masks, strict=True)
        )
        return CompressedNetwork(self.lenet, self.subspace, tuple(matrices))

    def _adam(self, first_round: int) -> Any:
        import optax

        def rate(step: Array) -> Array:
            elapsed = (step + 0.5) / self.steps_per_round / ROUNDS
            left = 1 - first_round / ROUNDS - elapsed
            return (self.lr * jnp.minimum(elapsed / _WARM_UP, left)).astype(self.dtype)

        decay = jnp.asarray(self.weight_decay, self.dtype)
        return optax.adamw(rate, b2=0.99, weight_decay=decay)
