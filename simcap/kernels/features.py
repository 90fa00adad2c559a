"""Random feature maps, and the kernels that they converge to.

The maps are scaled so that the mean, over columns, of φ(a)φ(b) tends to the kernel k(a, b).
Divide p columns by √p, and their minimum-norm fit tends to the kernel machine, norm included.
For a bandwidth σ, pass inputs divided by σ.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from simcap.kernels.arrays import as_floats, matmul
from simcap.kernels.elementary import sin_pi
from simcap.kernels.sampling import standard_normal, subkeys

# Up to here, subtracting points is as quick as expanding the square, and it does not cancel.
_FEW_DIMENSIONS = 16


def random_directions(key: Array, numbers: Array, dimension: int) -> Array:
    """N(0, I) columns in float64, ``(dimension, len(numbers))``.

    Each depends on the key and its own number alone, so narrow maps are the start of wide ones.
    """
    draw = jax.vmap(lambda j: standard_normal(subkeys(key, 1, j)[0], (dimension,)))
    return draw(numbers).T


def fourier_features(x: ArrayLike, directions: ArrayLike) -> Array:
    """√2 cos(v·x) and √2 sin(v·x) side by side, for each direction v (Rahimi and Recht 2007).

    Args:
        x: ``(..., n, d)``.
        directions: ``(..., d, m)``. The answer is ``(..., n, 2m)``.
    """
    half_turns = matmul(*as_floats(x, directions)) / jnp.pi
    # XLA's own float64 sine is not vectorised on a CPU, and would cost more than the product.
    whole = jnp.round(half_turns)
    rest = half_turns - whole
    signed = 2**0.5 * (1 - 2 * (whole - 2 * jnp.floor(whole / 2)))
    cosine = sin_pi(0.5 - jnp.where(rest < 0, -rest, rest))
    pairs = jnp.stack([signed * cosine, signed * sin_pi(rest)], axis=-1)
    return pairs.reshape(*rest.shape[:-1], -1)


def relu_features(x: ArrayLike, directions: ArrayLike) -> Array:
    """√2 max(v·x, 0) for each direction v: ``(..., n, d)``, ``(..., d, m)`` to ``(..., n, m)``.

    For biases, give x a column of ones.
    """
    return 2**0.5 * jnp.maximum(matmul(*as_floats(x, directions)), 0)


def squared_distances(a: ArrayLike, b: ArrayLike) -> Array:
    """‖aᵢ − bⱼ‖²: ``(..., n, d)`` and ``(..., m, d)`` to ``(..., n, m)``."""
    a, b = as_floats(a, b)
    if a.shape[-1] <= _FEW_DIMENSIONS:
        gaps = (a[..., :, None, i] - b[..., None, :, i] for i in range(a.shape[-1]))
        return sum((gap**2 for gap in gaps), jnp.zeros((), a.dtype))
    centre = b.mean(axis=-2, keepdims=True)
    a, b = a - centre, b - centre
    squares = jnp.vecdot(a, a)[..., :, None] + jnp.vecdot(b, b)[..., None, :]
    return jnp.maximum(squares - 2 * matmul(a, b.mT), 0)


def gaussian_kernel(a: ArrayLike, b: ArrayLike) -> Array:
    """exp(−‖aᵢ − bⱼ‖²/2), the limit of `fourier_features`."""
    return jnp.exp(-squared_distances(a, b) / 2)


def arc_cosine_kernel(a: ArrayLike, b: ArrayLike) -> Array:
    """‖a‖‖b‖(sin θ + (π − θ) cos θ)/π, the limit of `relu_features` (Cho and Saul 2009).

    >>> round(float(arc_cosine_kernel(jnp.eye(2), jnp.eye(2))[0, 1]), 3)  # 1/π
    0.318
    """
    a, b = as_floats(a, b)
    lengths = jnp.sqrt(jnp.vecdot(a, a)[..., :, None] * jnp.vecdot(b, b)[..., None, :])
    return lengths * _angular_part(matmul(a, b.mT) / jnp.where(lengths > 0, lengths, 1))


@jax.custom_jvp
def _angular_part(cosine: Array) -> Array:
    cosine = jnp.clip(cosine, -1, 1)
    return (jnp.sqrt((1 - cosine) * (1 + cosine)) + jnp.arccos(-cosine) * cosine) / jnp.pi


# Between parallel vectors the two terms have infinite slopes that cancel.
_angular_part.defjvps(lambda dot, _, cosine: dot * jnp.arccos(jnp.clip(-cosine, -1, 1)) / jnp.pi)
