"""The built-in experiments, one file each."""

from simcap.experiments.bias_variance import BiasVariance
from simcap.experiments.certified_double_descent import CertifiedDoubleDescent
from simcap.experiments.diagonal_network import DiagonalNetwork
from simcap.experiments.double_descent import DoubleDescent
from simcap.experiments.gaussian_identities import GaussianIdentities
from simcap.experiments.gd_min_norm import GdMinNorm
from simcap.experiments.gibbs_posterior import GibbsPosterior
from simcap.experiments.implicit_bias import ImplicitBias
from simcap.experiments.logistic_margin import LogisticMargin
from simcap.experiments.matrix_factorization import MatrixFactorization
from simcap.experiments.pac_bayes_bounds import PacBayesBounds
from simcap.experiments.polynomial_interpolation import PolynomialInterpolation
from simcap.experiments.safe_bayes import SafeBayes
from simcap.experiments.uniform_convergence import UniformConvergence

__all__ = [
    "BiasVariance",
    "CertifiedDoubleDescent",
    "DiagonalNetwork",
    "DoubleDescent",
    "GaussianIdentities",
    "GdMinNorm",
    "GibbsPosterior",
    "ImplicitBias",
    "LogisticMargin",
    "MatrixFactorization",
    "PacBayesBounds",
    "PolynomialInterpolation",
    "SafeBayes",
    "UniformConvergence",
]
