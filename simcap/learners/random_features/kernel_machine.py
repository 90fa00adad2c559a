"""The interpolating kernel machine: the fit on infinitely many random features."""

import jax
import numpy as np
from jax import Array, lax

from simcap.kernels.arrays import matmul
from simcap.kernels.least_squares import default_rcond
from simcap.kernels.nested.conditioned import gram_solve
from simcap.learners.feature_maps import KERNELS
from simcap.learners.kernel_ridge import kernel_duals
from simcap.learners.random_features.columns import Design
from simcap.learners.random_features.streaming import Fits

_TEST_BATCH = 1000


def kernel_machine(design: Design) -> Fits:
    """One fit, whose norm is that of the kernel's Hilbert space.

    A kernel matrix that is singular to rounding gets its pseudoinverse, and a lower rank.
    """
    gram, rank = _kernel_matrix(design), len(design.distinct_rows)
    duals, condition = gram_solve(gram, design.targets, design.row_scales)
    rcond = float(default_rcond(len(gram), len(gram), gram.dtype))
    if not 3 * float(condition) * rcond < 1:
        no_ridge = np.zeros(1, gram.dtype)
        (duals,), (kept,) = _kernel_duals(gram, design.targets, design.row_scales, no_ridge, rcond)
        rank = int(kept)
    train, test = map(np.asarray, _predictions(design, gram, duals))
    norm = np.sqrt(np.abs(np.sum(train * np.asarray(duals))))
    return Fits(np.concatenate([train, test])[None], norm[None], np.array([rank]))


@jax.jit
def _kernel_matrix(design: Design) -> Array:
    return KERNELS[design.kind](design.x_train, design.x_train)


_kernel_duals = jax.jit(kernel_duals)


@jax.jit
def _predictions(design: Design, gram: Array, duals: Array) -> tuple[Array, Array]:
    def predict(point: Array) -> Array:
        return matmul(KERNELS[design.kind](point[None], design.x_train)[0], duals)

    return matmul(gram, duals), lax.map(predict, design.x_test, batch_size=_TEST_BATCH)
