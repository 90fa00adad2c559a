"""PAC-Bayes bounds that measure the posterior's distance from the prior by other means than KL."""

import jax.numpy as jnp
from jax import Array

from simcap.bounds.arguments import COUNT, DELTA, DIVERGENCE, RISK, TWO_OR_MORE, round_up
from simcap.kernels.domains import POSITIVE, checked


@checked(risk=RISK, divergence=DIVERGENCE, n=COUNT, delta=DELTA)
def chi_squared(risk: Array, divergence: Array, n: Array, delta: Array) -> Array:
    """R ≤ r + √((χ²(ρ ‖ π) + 1)/4nδ) (Bégin et al. 2016). It is not clipped at 1.

    For a loss in [0, 1], n independent points and a prior that does not depend on them, with
    probability at least 1 − δ, for all posteriors at once.

    >>> round(float(chi_squared(0.1, 1.0, 1000, 0.05)), 4)
    0.2
    """
    return round_up(risk + jnp.sqrt((divergence + 1) / n / (4 * delta)))


@checked(
    risk=RISK,
    distance=DIVERGENCE,
    n=TWO_OR_MORE,
    delta=DELTA,
    lipschitz=POSITIVE._replace(rounding="up"),
)
def wasserstein(risk: Array, distance: Array, n: Array, delta: Array, lipschitz: Array) -> Array:
    """R ≤ r + √(L·W₁(ρ, π) + log(2n/δ)/2(n − 1)) (Amit et al. 2022). It is not clipped at 1.

    For a loss in [0, 1], n ≥ 2 independent points and a prior that does not depend on them, with
    probability at least 1 − δ, for all posteriors at once, point masses included.

    Args:
        distance: W₁(ρ, π), or anything larger, such as W₂.
        lipschitz: an L for which h ↦ (R(h) − r(h))² is L-Lipschitz with probability at least
            1 − δ/2, on a set that holds both ρ and π. See `squared_loss_lipschitz`.
    """
    deviation = (jnp.log(2 * n) - jnp.log(delta)) / (n - 1) / 2
    return round_up(risk + jnp.sqrt(lipschitz * distance + deviation))


@checked(n=COUNT, delta=DELTA)
def squared_loss_lipschitz(n: Array, delta: Array) -> Array:
    """The L that `wasserstein` needs at this δ, for the loss (w·x − y)²/4.

    It is 2(1 + √(2 log(6/δ)))²/n, by McDiarmid's inequality on the three second moments. It
    assumes ‖x‖ ≤ 1 and ``|y|`` ≤ 1, and that prior and posterior both lie in the ball ‖w‖ ≤ 1. A
    Gaussian does not. Projected onto the ball it does, and projecting cannot raise a distance.
    """
    return round_up(2 * (1 + jnp.sqrt(2 * (jnp.log(6.0) - jnp.log(delta)))) ** 2 / n)
