"""PAC-Bayes inequalities: upper bounds on the true risk, for a loss in [0, 1].

They take leading batch axes, follow the dtype of their inputs, round up, and work under ``jit``,
``vmap`` and ``grad``. An invalid argument raises where it is concrete, and gives NaN where it is
traced.
"""

from simcap.bounds.deterministic import holdout, margin, normalised_margins, single_draw
from simcap.bounds.inversion import binary_kl, kl_inverse
from simcap.bounds.kl_bounds import catoni, catoni_fixed, linear, mcallester, seeger
from simcap.bounds.networks import ReluNetwork, relu_margin
from simcap.bounds.other_divergences import chi_squared, squared_loss_lipschitz, wasserstein
from simcap.bounds.union import Choice, best_linear, best_of, best_prior_scale, sampled_seeger

__all__ = [
    "Choice",
    "ReluNetwork",
    "best_linear",
    "best_of",
    "best_prior_scale",
    "binary_kl",
    "catoni",
    "catoni_fixed",
    "chi_squared",
    "holdout",
    "kl_inverse",
    "linear",
    "margin",
    "mcallester",
    "normalised_margins",
    "relu_margin",
    "sampled_seeger",
    "seeger",
    "single_draw",
    "squared_loss_lipschitz",
    "wasserstein",
]
