"""Fits by SciPy, CVXPY and scikit-learn, in float64 on the host.

They share no code with the kernels, so they remain a check on the descents. Each library is
imported when it is first needed.
"""

from simcap.solvers.interpolators import (
    min_frobenius_norm,
    min_hyperbolic_entropy,
    min_l1_norm,
    min_l2_norm,
    min_nuclear_norm,
    require_cvxpy,
)
from simcap.solvers.margins import Ray, limit_ray, max_margin

__all__ = [
    "Ray",
    "limit_ray",
    "max_margin",
    "min_frobenius_norm",
    "min_hyperbolic_entropy",
    "min_l1_norm",
    "min_l2_norm",
    "min_nuclear_norm",
    "require_cvxpy",
]
