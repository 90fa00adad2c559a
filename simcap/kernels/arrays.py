"""How every kernel reads its inputs and multiplies them."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from simcap.errors import SimcapWarning

# GPUs otherwise round float32 products to ten bits.
matmul = partial(jnp.matmul, precision="highest")


def by_platform(*arguments: Any, cpu: Callable[..., Any], other: Callable[..., Any]) -> Any:
    """``lax.platform_dependent``, but a machine without accelerators is spared tracing both."""
    if jax.default_backend() == "cpu":
        return cpu(*arguments)
    return jax.lax.platform_dependent(*arguments, cpu=cpu, default=other)


def x64_enabled() -> bool:
    return jax.dtypes.canonicalize_dtype(np.float64) == np.float64


def as_floats(*values: ArrayLike) -> list[Array]:
    """The values in their common floating dtype, with a warning if JAX would narrow them."""
    if not x64_enabled() and any(getattr(v, "dtype", None) == np.float64 for v in values):
        warnings.warn(
            "float64 input is being computed in float32, because JAX's 64-bit mode is off. Call "
            'jax.config.update("jax_enable_x64", True) at start-up, or set JAX_ENABLE_X64=1.',
            SimcapWarning,
            stacklevel=3,
        )
    arrays = [jnp.asarray(value) for value in values]
    if any(jnp.iscomplexobj(array) for array in arrays):
        raise TypeError("simcap's kernels take real arrays; stack real and imaginary parts")
    floats = [array for array in arrays if jnp.issubdtype(array.dtype, jnp.floating)]
    dtype = jnp.result_type(*floats, float)
    if jnp.finfo(dtype).bits < 32:
        dtype = jnp.dtype("float32")
    return [array.astype(dtype) for array in arrays]


def map_systems(solve: Callable[[Array, Array], Array], X: Array, y: Array) -> Array:
    """Apply ``solve(X[n, p], Y[n, targets])`` over the batch axes of ``X`` and ``y``.

    ``y`` holds several targets if it has as many axes as ``X``. Otherwise it holds one, and the
    answer's last axis is dropped.
    """
    several = y.ndim >= X.ndim
    Y = y if several else y[..., None]
    if X.ndim < 2 or Y.ndim < 2 or X.shape[-2] != Y.shape[-2] or 0 in X.shape[-2:]:
        raise ValueError(
            f"X has shape {X.shape} and y has shape {y.shape}; pass X as (..., n, p) and y as "
            "(..., n), or as (..., n, targets) with as many axes as X, where n, p ≥ 1"
        )
    batch = jnp.broadcast_shapes(X.shape[:-2], Y.shape[:-2])
    for _ in batch:
        solve = jax.vmap(solve)
    fit = solve(*(jnp.broadcast_to(a, batch + a.shape[-2:]) for a in (X, Y)))
    return fit if several else fit[..., 0]
