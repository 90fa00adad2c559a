"""The built-in experiments, one file each."""

from simcap.experiments.bias_variance import BiasVariance
from simcap.experiments.diagonal_network import DiagonalNetwork
from simcap.experiments.double_descent import DoubleDescent
from simcap.experiments.gd_min_norm import GdMinNorm
from simcap.experiments.implicit_bias import ImplicitBias
from simcap.experiments.logistic_margin import LogisticMargin
from simcap.experiments.matrix_factorization import MatrixFactorization
from simcap.experiments.polynomial_interpolation import PolynomialInterpolation

__all__ = [
    "BiasVariance",
    "DiagonalNetwork",
    "DoubleDescent",
    "GdMinNorm",
    "ImplicitBias",
    "LogisticMargin",
    "MatrixFactorization",
    "PolynomialInterpolation",
]
