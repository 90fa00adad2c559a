"""Rates and step-size limits of gradient descent."""

import numpy as np


def margin_asymptote(support: np.ndarray, weights: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The iterate ŵ·log t + w̃ that descent on separable points nears (Soudry et al. 2018).

    Here ŵ = Σ αᵢxᵢ is the hard-margin SVM, and w̃ solves weightᵢ·exp(−xᵢ·w̃) = αᵢ.

    Args:
        support: ``(p, p)``, the distinct support vectors xᵢ, each times its label.
        weights: ``(p,)``, for each of them the factor of exp(−xᵢ·w) in the loss.
        time: ``(steps,)``, the step times the step size.

    Returns:
        ``(steps, p)``.
    """
    duals = np.linalg.solve(support @ support.T, np.ones(len(support)))
    return np.linalg.solve(support, np.log(np.outer(weights / duals, time))).T


def diagonal_step_limit(X: np.ndarray, w: np.ndarray, scale: float) -> float:
    """The largest step size at which the fit w = u² − v² is stable under ‖Xw − y‖²/2n.

    That is 2 over the Hessian's largest eigenvalue. Gradient flow from u = v = scale keeps
    uv = scale², so u² + v² = √(w² + 4·scale⁴).
    """
    tangent_kernel = X * (4 * np.hypot(w, 2 * scale**2)) @ X.T / len(X)
    return 2 / np.linalg.eigvalsh(tangent_kernel)[-1]


def factorization_step_limit(sensors: np.ndarray, W: np.ndarray, depth: int) -> float:
    """The largest step size at which balanced factors of the fit W are stable under ½Σ residual².

    In the basis of W's singular vectors, the factors turn the gradient's entry (i, j) into a
    change of W that is Σₖ σᵢ^(2k/depth)·σⱼ^(2(depth − 1 − k)/depth) times as large (Arora, Cohen
    and Hazan 2018).
    """
    U, s, Vt = np.linalg.svd(W)
    powers = s ** (2 * np.arange(depth)[:, None] / depth)
    jacobian = (U.T @ sensors @ Vt.T) * np.sqrt(powers.T @ powers[::-1])
    jacobian = jacobian.reshape(len(sensors), -1)
    return 2 / np.linalg.eigvalsh(jacobian @ jacobian.T)[-1]
