"""Closed forms, in NumPy. They share no code with the kernels, so they remain a check on them."""

from simcap.theory.descent import diagonal_step_limit, factorization_step_limit, margin_asymptote
from simcap.theory.gaussian_design import min_norm_risk, min_norm_train_mse, risk_tail_index
from simcap.theory.polynomial_regression import sine_legendre_coefficients, sine_polynomial_risk
from simcap.theory.selection import log_hazard_of_errors

__all__ = [
    "diagonal_step_limit",
    "factorization_step_limit",
    "log_hazard_of_errors",
    "margin_asymptote",
    "min_norm_risk",
    "min_norm_train_mse",
    "risk_tail_index",
    "sine_legendre_coefficients",
    "sine_polynomial_risk",
]
