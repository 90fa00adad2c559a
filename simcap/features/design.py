"""A sample's design matrix, which is made a block of columns at a time and never stored."""

from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from simcap.kernels import features

FeatureKind = Literal["fourier", "relu", "raw"]

# Wide enough for products at full speed, and narrow enough to waste little past the last size.
_BLOCK = 1000
_NEIGHBOUR_QUERIES = 500


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Design:
    """Inputs, already shifted and scaled, and the recipe for their columns.

    Equal training rows are merged, which changes no least-squares fit and keeps the Gram matrix
    invertible: the first stands for all with their mean target, scaled by the root of their count.

    Attributes:
        row_scales: that root, or 0 for a row that an earlier one stands for.
        targets: the merged targets, times ``row_scales``.
        width: the columns in a block.
    """

    key: Array
    x_train: Array
    x_test: Array
    row_scales: Array
    targets: Array
    bandwidth: Array
    kind: FeatureKind = field(metadata={"static": True})
    width: int = field(metadata={"static": True})

    @property
    def distinct_rows(self) -> np.ndarray:
        return np.flatnonzero(np.asarray(self.row_scales))

    def block_count(self, columns: int) -> int:
        return -(-columns // self.width)

    def train_block(self, number: int) -> Array:
        return self._block(self.x_train, number)

    def test_block(self, number: int) -> Array:
        return self._block(self.x_test, number)

    def _block(self, x: Array, number: int) -> Array:
        if self.kind == "raw":
            return _raw_block(x, number, self.width)
        return _random_block(x, self.directions(number), self.kind)

    def directions(self, number: int) -> Array:
        """Those of a block. A direction gives one ReLU, or a cosine and a sine."""
        count = self.width // 2 if self.kind == "fourier" else self.width
        return _directions(self.key, number * count + np.arange(count), self.x_train.shape[1])


_directions = jax.jit(features.random_directions, static_argnums=2)


@partial(jax.jit, static_argnums=2)
def _random_block(x: Array, directions: Array, kind: FeatureKind) -> Array:
    feature_map = features.fourier_features if kind == "fourier" else features.relu_features
    return feature_map(x, directions.astype(x.dtype))


@partial(jax.jit, static_argnums=2)
def _raw_block(x: Array, number: int, width: int) -> Array:
    padded = jnp.pad(x, ((0, 0), (0, -x.shape[1] % width)))
    return lax.dynamic_slice_in_dim(padded, number * width, width, axis=1)


def design_of(
    key: Array,
    x_train: np.ndarray,
    x_test: np.ndarray,
    targets: np.ndarray,
    kind: FeatureKind,
    most_columns: int,
    bandwidth: float | None = None,
) -> Design:
    """The design for ``(n, d)`` inputs. Without a bandwidth, the training rows choose one."""
    seen: dict[bytes, int] = {}
    # Adding 0 turns −0 into 0.
    first = np.array([seen.setdefault(row.tobytes(), i) for i, row in enumerate(x_train + 0)])
    row_scales = np.sqrt(np.bincount(first, minlength=len(first)))
    sums = np.zeros_like(targets)
    np.add.at(sums, first, targets)
    merged = sums / np.maximum(row_scales, 1)[:, None]

    if kind == "relu":  # about the origin, many units would be on for every image or for none
        x_train, x_test = x_train - x_train.mean(axis=0), x_test - x_train.mean(axis=0)
    bandwidth = bandwidth or _natural_bandwidth(x_train[row_scales > 0], kind)
    inputs = [x / bandwidth for x in (x_train, x_test)]
    if kind == "relu":  # the weights on a column of ones are biases
        inputs = [np.pad(x, ((0, 0), (0, 1)), constant_values=1) for x in inputs]
    arrays = (np.asarray(a, x_train.dtype) for a in (*inputs, row_scales, merged, bandwidth))
    train, test, scales, merged, length = map(jax.device_put, arrays)
    width = min(most_columns + most_columns % 2, _BLOCK)
    return Design(key, train, test, scales, merged, length, kind, width)


def _natural_bandwidth(x: np.ndarray, kind: FeatureKind) -> float:
    """For waves, the median distance to a nearest neighbour; for ReLUs, the typical norm.

    The usual median over all pairs leaves the waves of a table with few columns collinear.
    """
    if kind == "raw" or len(x) == 1:
        return 1.0
    if kind == "relu":
        return float(np.linalg.norm(x) / len(x) ** 0.5)
    x = x - x.mean(axis=0, dtype=float)
    queries = x[:_NEIGHBOUR_QUERIES]
    closeness = queries @ x.T - np.vecdot(x, x) / 2
    np.fill_diagonal(closeness, -np.inf)
    return float(np.median(np.linalg.norm(queries - x[closeness.argmax(axis=1)], axis=1))) or 1.0
