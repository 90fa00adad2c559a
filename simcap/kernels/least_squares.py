"""Minimum-norm least squares by the singular value decomposition."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from simcap.kernels.arrays import as_floats, map_systems, matmul
from simcap.kernels.decompositions import svd


def min_norm(X: ArrayLike, y: ArrayLike, *, rcond: float | Array | None = None) -> Array:
    """The least-squares solution of smallest Euclidean norm, w = X⁺y, for any matrix.

    Args:
        X: ``(..., n, p)``, of any shape and rank.
        y: ``(..., n)``, or ``(..., n, targets)``.
        rcond: singular values at most ``rcond`` times the largest count as zero. The default is
            `default_rcond`; 0 keeps them all.

    Returns:
        ``(..., p)``, or ``(..., p, targets)``.

    >>> min_norm(jnp.array([[1.0, 1.0]]), jnp.array([2.0])).round(3).tolist()
    [1.0, 1.0]
    """
    X, y = as_floats(X, y)
    check_rcond(rcond)
    return _min_norm(X, y, rcond)


@jax.jit
def _min_norm(X: Array, y: Array, rcond: Array | None) -> Array:
    def solve(X: Array, Y: Array) -> Array:
        n, p = X.shape
        cutoff = default_rcond(n, p, X.dtype) if rcond is None else rcond
        return leading_fit(X, Y, jnp.asarray(p), jnp.asarray(cutoff, X.dtype))

    return map_systems(solve, X, y)


def default_rcond(n: int, p: int | Array, dtype: DTypeLike) -> Array:
    """The rank cutoff of an n × p matrix: ε·max(n, p) in float64, 2ε·√max(n, p) in float32.

    The first is NumPy's rule. In float32 that rule would discard singular values well above the
    rounding error, and with them the double-descent peak.
    """
    size = jnp.maximum(n, p).astype(dtype)
    precision = jnp.finfo(dtype)
    return precision.eps * (size if precision.bits == 64 else 2 * jnp.sqrt(size))


def check_rcond(rcond: float | Array | None) -> None:
    if isinstance(rcond, int | float) and not 0 <= rcond < 1:
        raise ValueError(f"rcond={rcond} must lie in [0, 1); leave it out for the default")


@jax.custom_jvp
def leading_fit(X: Array, Y: Array, columns: Array, rcond: Array) -> Array:
    """The minimum-norm fit of ``Y`` on the first ``columns`` of ``X``, zero-padded."""
    left, right = _pseudoinverse_factors(X, columns, rcond)
    return matmul(left, matmul(right, Y))


@leading_fit.defjvp
def _leading_fit_jvp(
    primals: tuple[Array, ...], tangents: tuple[Array, ...]
) -> tuple[Array, Array]:
    # Golub and Pereyra's derivative of the pseudoinverse at constant rank. The SVD's own
    # derivative is NaN wherever singular values repeat.
    X, Y, columns, rcond = primals
    W = leading_fit(X, Y, columns, rcond)
    inverse = matmul(*_pseudoinverse_factors(X, columns, rcond))
    X, dX, dY = _keep(X, columns), _keep(tangents[0], columns), tangents[1]
    from_null_space = matmul(dX.T, matmul(inverse.T, W))
    from_residual = matmul(inverse.T, matmul(dX.T, Y - matmul(X, W)))
    in_range = dY - matmul(dX, W) + from_residual - matmul(X, from_null_space)
    return W, matmul(inverse, in_range) + from_null_space


def _keep(X: Array, columns: Array) -> Array:
    return jnp.where(jnp.arange(X.shape[1])[None, :] < columns, X, 0)


def _pseudoinverse_factors(X: Array, columns: Array, rcond: Array) -> tuple[Array, Array]:
    """VΣ⁺ and Uᵀ. Applied one after the other they leave a smaller residual than their product."""
    U, s, Vt = svd(_keep(X, columns))
    # Written so that a NaN singular value is kept, and reaches the answer.
    dropped = (s <= rcond * s[0]) | (jnp.arange(s.size) >= columns)
    reciprocal = jnp.where(dropped, 0, 1 / jnp.where(dropped, 1, s))
    return _keep(Vt * reciprocal[:, None], columns).T, U.T
