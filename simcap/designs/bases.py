"""The feature maps that a peak is checked under. Narrow ones are the start of wide ones."""

from typing import Literal, get_args

import jax.numpy as jnp
from jax import Array

from simcap.kernels.features import fourier_features, random_directions, relu_features
from simcap.kernels.polynomials import Basis, polynomial_basis

FeatureBasis = Literal["legendre", "chebyshev", "monomial", "raw", "relu", "fourier"]
POLYNOMIALS: tuple[Basis, ...] = get_args(Basis)


def expand(key: Array, x: Array, n_train: int, basis: FeatureBasis, width: int) -> Array:
    """Polynomial or random features of x, whose first ``n_train`` rows are for training."""
    if basis in POLYNOMIALS:
        # The domain holds the test inputs too. Outside it, a high degree explodes in any precision.
        middle, half = (x.max() + x.min()) / 2, (x.max() - x.min()) / 2
        unit = (x[:, 0] - middle) / jnp.where(half > 0, half, 1)
        return polynomial_basis(unit, width - 1, basis=basis)

    train = x[:n_train]
    spread = jnp.sqrt(train.var(axis=0).sum())
    x = (x - train.mean(axis=0, keepdims=True)) / jnp.where(spread > 0, spread, 1)
    # For a bias, small enough that hardly any ReLU is dead on all the training rows.
    x = jnp.pad(x, ((0, 0), (0, 1)), constant_values=0.3)
    if basis == "relu":
        return relu_features(x, random_directions(key, jnp.arange(width), x.shape[1]))
    directions = random_directions(key, jnp.arange((width + 1) // 2), x.shape[1])
    return fourier_features(x, directions)[:, :width]
