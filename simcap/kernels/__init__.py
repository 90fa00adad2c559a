"""Pure JAX building blocks.

Kernels take leading batch axes, follow the dtype of their inputs, and work under ``jit``,
``vmap`` and, where smooth, ``grad``. Importing them changes no JAX setting.
"""

from simcap.kernels.least_squares import default_rcond, min_norm
from simcap.kernels.nested import min_norm_path
from simcap.kernels.polynomials import PolynomialFits, polynomial_basis, polynomial_path
from simcap.kernels.sampling import standard_normal, wishart_factor

__all__ = [
    "PolynomialFits",
    "default_rcond",
    "min_norm",
    "min_norm_path",
    "polynomial_basis",
    "polynomial_path",
    "standard_normal",
    "wishart_factor",
]
