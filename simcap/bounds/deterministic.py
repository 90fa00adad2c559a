"""Bounds on the true risk of one predictor, not of a posterior's mean."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from simcap.bounds.arguments import COUNT, DELTA, RISK, maurer_term, round_up
from simcap.bounds.inversion import kl_inverse
from simcap.errors import InputError
from simcap.kernels.domains import VECTOR, Domain, checked

_LOG_RATIO = Domain(lambda x: x > -np.inf, "a number, or +infinity", "up")
_MARGINS = Domain(lambda x: abs(x) <= 1, "margins in [−1, 1], from normalised_margins", "down", 1)
_SIGNS = Domain(lambda x: abs(x) == 1, "labels of −1 and +1")
_COUNTS = Domain(
    lambda x: (x >= 0) & (x % 1 == 0) & (x > 0).any(axis=-1 if x.ndim else None, keepdims=True),
    "whole numbers, at least 0 and not all 0",
    axes=1,
)
_SCALES = 48


@checked(risk=RISK, n=COUNT, delta=DELTA)
def holdout(risk: Array, n: Array, delta: Array) -> Array:
    """R ≤ kl⁻¹(r, log(1/δ)/n) (Hoeffding 1963, theorem 1).

    For n independent losses in [0, 1] whose means average to R, with probability at least 1 − δ.
    The predictor must not depend on those n points: applied to the best of several, this is
    unsound. Use `best_of` for that.
    """
    return kl_inverse(risk, round_up(-jnp.log(delta) / n))


@checked(risk=RISK, log_ratio=_LOG_RATIO, n=COUNT, delta=DELTA, draws=COUNT._replace(rounding="up"))
def single_draw(
    risk: Array, log_ratio: Array, n: Array, delta: Array, draws: Array | int = 1
) -> Array:
    """R(h) ≤ kl⁻¹(r(h), max(0, log(ρ(h)/π(h)) + log(2√n/δ))/n) (Rivasplata et al. 2020).

    For a loss in [0, 1], n independent points and a prior that does not depend on them, with
    probability at least 1 − δ over the sample and one h drawn from ρ together. The rule that
    turns a sample into ρ is fixed before the draw, and h must really be drawn: the posterior's
    mean or mode is not covered.

    Args:
        log_ratio: log(ρ(h)/π(h)), which may be negative.
        draws: how many were drawn to choose h from. Each gets δ/draws.
    """
    price = round_up(maurer_term(n, delta) + jnp.log(draws))
    # The two may cancel, so each is rounded up before they are added.
    log_ratio = jnp.where(log_ratio < 0, round_up(log_ratio, -2), log_ratio)
    return kl_inverse(risk, round_up(jnp.maximum(log_ratio + price, 0) / n))


@checked(margins=_MARGINS, delta=DELTA, counts=_COUNTS)
def margin(margins: Array, delta: Array, counts: Array | int = 1) -> Array:
    """R ≤ 2 kl⁻¹(mean Φ(−μγᵢ), (μ²/2 + log(2√n/δ))/n), for the 0–1 risk of sign(w·x).

    This is `seeger` for the prior N(0, I) and the posterior N(μw/‖w‖, I), at least half of which
    errs wherever w does (Langford and Shawe-Taylor 2002). For n independent points and features
    that do not depend on them, with probability at least 1 − δ, for all w and μ > 0 at once. So
    the search over μ, made here on a grid, is free. It is not clipped at 1.

    Args:
        margins: ``(..., n)``, the γᵢ of `normalised_margins` for every training point.
        counts: how many points have each margin, where many are tied.
    """
    if margins.ndim == 0 or margins.shape[-1] == 0:
        raise InputError(f"margins has shape {margins.shape}; pass one per point, as (..., n)")
    margins, counts = jnp.broadcast_arrays(margins, counts)
    n = jnp.sum(counts, axis=-1)

    def bound_at(position: Array) -> Array:
        # From ½, where the posterior errs on over 30% of points, to √2n, where the bound passes 1.
        mu = lax.stop_gradient(jnp.sqrt(8 * n) ** position / 2)
        errors = jnp.sum(counts * lax.erfc(mu[..., None] * margins * 0.5**0.5), axis=-1) / (2 * n)
        budget = round_up((mu**2 / 2 + maurer_term(n, delta)) / n)
        # The allowance covers the normal tail's own error, and that of the long sum.
        return 2 * kl_inverse(jnp.minimum(round_up(errors, 64), 1), budget)

    return jnp.min(lax.map(bound_at, np.linspace(0, 1, _SCALES, dtype=margins.dtype)), axis=0)


def normalised_margins(w: Array, X: Array, y: Array) -> Array:
    """γᵢ = yᵢ w·xᵢ/‖w‖‖xᵢ‖ for ``w (..., p)``, ``X (..., n, p)`` and signs ``y (..., n)``.

    A zero w or x has margin 0.
    """
    w, X, y = (jnp.asarray(a) if isinstance(a, list | tuple) else a for a in (w, X, y))
    if np.ndim(X) < 2 or np.shape(y)[-1:] + np.shape(w)[-1:] != X.shape[-2:]:
        raise InputError(
            f"w, X and y have shapes {np.shape(w)}, {np.shape(X)} and {np.shape(y)}; pass them as "
            "(..., p), (..., n, p) and (..., n)"
        )
    return _margin_of_point(w[..., None, :], X, y)


@checked(w=VECTOR, X=VECTOR, y=_SIGNS)
def _margin_of_point(w: Array, X: Array, y: Array) -> Array:
    return jnp.clip(y * jnp.sum(_direction(w) * _direction(X), axis=-1), -1, 1)


def _direction(vectors: Array) -> Array:
    """Unit vectors, or zero. Scaled first, since a square that underflows would inflate them."""
    largest = lax.stop_gradient(jnp.abs(vectors).max(axis=-1, keepdims=True))
    # By the root twice, because XLA flushes the reciprocal of a very large number to zero.
    root = lax.rsqrt(jnp.where(largest == 0, 1, largest))
    scaled = vectors * root * root
    squares = jnp.sum(scaled**2, axis=-1, keepdims=True)
    return scaled * lax.rsqrt(jnp.where(squares == 0, 1, squares))
