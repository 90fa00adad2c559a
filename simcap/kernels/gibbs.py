"""Gibbs posteriors, ρ ∝ exp(−λ r) π, which minimise λ E[r] + KL(ρ ‖ π) over all distributions."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from simcap.errors import InputError
from simcap.kernels.arrays import as_floats, matmul
from simcap.kernels.domains import NON_NEGATIVE, POSITIVE, vetted
from simcap.kernels.gaussians import whiten


def finite_gibbs(log_prior: ArrayLike, risks: ArrayLike, lam: ArrayLike) -> Array:
    """The log probabilities ``(..., k)`` of k hypotheses, for ``lam`` of shape ``(...)``.

    >>> jnp.exp(finite_gibbs(0.0, jnp.array([0.0, 1.0]), jnp.log(3.0))).round(2).tolist()
    [0.75, 0.25]
    """
    log_prior, risks, lam = as_floats(log_prior, risks, lam)
    lam = vetted("lam", lam, NON_NEGATIVE)
    log_prior, risks, lam = jnp.broadcast_arrays(log_prior, risks, lam[..., None])
    return jax.nn.log_softmax(log_prior - lam * risks)


def linear_gibbs(
    X: ArrayLike, y: ArrayLike, lam: ArrayLike, noise_var: ArrayLike, prior_var: ArrayLike = 1.0
) -> tuple[Array, Array]:
    """The mean and covariance for r(w) = ‖Xw − y‖²/(2n · noise_var) and π = N(0, prior_var · I).

    That r is the negative log likelihood per point, up to a constant. So this is the posterior
    with its likelihood raised to the power η = λ/n, and Bayes's at λ = n.

    Args:
        X, y: ``(..., n, p)`` and ``(..., n)``. The other arguments are ``(...)``.
    """
    X, y, lam, noise_var, prior_var = as_floats(X, y, lam, noise_var, prior_var)
    if X.ndim < 2 or y.shape[-1:] != X.shape[-2:-1]:
        raise InputError(
            f"X has shape {X.shape} and y has {y.shape}; pass (..., n, p) and (..., n)"
        )
    lam, noise_var = vetted("lam", lam, NON_NEGATIVE), vetted("noise_var", noise_var, POSITIVE)
    prior_var = vetted("prior_var", prior_var, POSITIVE)
    n, p = X.shape[-2:]
    with jax.numpy_rank_promotion("allow"):
        weight = (lam / (n * noise_var))[..., None, None]
        identity = jnp.eye(p, dtype=X.dtype)
        chol = jnp.linalg.cholesky(weight * matmul(X.mT, X) + identity / prior_var[..., None, None])
        root = whiten(chol, jnp.broadcast_to(identity, chol.shape))
        cov = matmul(root.mT, root)
        return matmul(cov, weight * matmul(X.mT, y[..., None]))[..., 0], cov
