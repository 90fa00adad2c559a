"""The built-in experiments, one file each."""

from simcap.experiments.bias_variance import BiasVariance
from simcap.experiments.certified_double_descent import CertifiedDoubleDescent
from simcap.experiments.double_descent import DoubleDescent
from simcap.experiments.gaussian_identities import GaussianIdentities
from simcap.experiments.gibbs_posterior import GibbsPosterior
from simcap.experiments.pac_bayes_bounds import PacBayesBounds
from simcap.experiments.safe_bayes import SafeBayes
from simcap.experiments.uniform_convergence import UniformConvergence

__all__ = [
    "BiasVariance",
    "CertifiedDoubleDescent",
    "DoubleDescent",
    "GaussianIdentities",
    "GibbsPosterior",
    "PacBayesBounds",
    "SafeBayes",
    "UniformConvergence",
]
