"""Pure JAX building blocks.

Kernels take leading batch axes, follow the dtype of their inputs, and work under ``jit``,
``vmap`` and, where smooth, ``grad``. Importing them changes no JAX setting.
"""

from simcap.kernels.gradient_descent import gd_closed_form, gd_step_limit, gd_trajectory
from simcap.kernels.least_squares import default_rcond, min_norm
from simcap.kernels.margins import log_margin_loss
from simcap.kernels.nested import min_norm_path
from simcap.kernels.polynomials import PolynomialFits, polynomial_basis, polynomial_path
from simcap.kernels.sampling import standard_normal, wishart_factor
from simcap.kernels.trajectories import descend, log_steps

__all__ = [
    "PolynomialFits",
    "default_rcond",
    "descend",
    "gd_closed_form",
    "gd_step_limit",
    "gd_trajectory",
    "log_margin_loss",
    "log_steps",
    "min_norm",
    "min_norm_path",
    "polynomial_basis",
    "polynomial_path",
    "standard_normal",
    "wishart_factor",
]
