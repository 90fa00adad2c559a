"""From counted errors and a divergence to a claim, in float64 and rounded up."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import jax
import msgspec
import numpy as np
from jax import Array

from simcap import bounds
from simcap.certificates.record import Claim, Inequality, Share
from simcap.certificates.settings import Setting, nats
from simcap.errors import InputError

# Whoever reruns and keeps the best has also picked the luckiest noise. Each attempt's noise is
# fresh, so here, unlike for settings, a union over their number is sound. This many are paid for.
ATTEMPTS = 64
ASSUMPTIONS = (
    "The examples are independent draws from the distribution whose risk is bounded.",
    "Nothing but the listed settings was chosen with the bound's examples to shape the prior.",
    f"This is the best of at most {ATTEMPTS} certificates computed for these examples.",
)
# Covers the rounding of a float64 sum over all the weights of a network.
_SUM_ERROR = 1e-11


def equal_share(delta: float, parts: int) -> float:
    """δ/parts, rounded down."""
    return math.nextafter(delta / parts, 0)


def noise_key(*fixed: Any) -> Array:
    """A key that follows from what is being certified, so that there is no seed to choose.

    Pass JSON values that fix the predictor and the evaluation, such as checksums and the recipe.
    """
    digest = hashlib.sha256(msgspec.json.encode(fixed, order="sorted")).digest()
    words = jax.device_put(np.frombuffer(digest[:8], "<u4"))
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def claim(
    name: str,
    predictor: str,
    inequality: Inequality,
    *,
    errors: int,
    n: int,
    kl: float,
    settings: Sequence[Setting],
    delta: float,
    passes: int | None = None,
    samples: int | None = None,
    sampling_delta: float | None = None,
) -> Claim:
    """Bound a true 0–1 risk. It spends ``delta``, and ``sampling_delta`` on top of that.

    Args:
        inequality: ``holdout`` is for one fixed predictor. With a code length as ``kl`` it is
            Occam's bound.
        errors: the mistakes in all passes over the ``n`` examples.
        passes: of a random predictor; None if the count is exact.
        samples: the independent draws of weights in those passes, each of which met equally many
            examples. By default every example had its own in every pass. Without ``passes``, each
            draw met one example, and on average all examples were met equally often.
    """
    if (passes is None and samples is None) != (sampling_delta is None):
        raise InputError("a sampled risk needs sampling_delta, and passes or samples")
    trials = n * passes if passes else samples or n
    if not 0 <= errors <= trials or (samples or 0) > trials:
        raise InputError(f"errors={errors} or samples={samples} cannot come from {trials} trials")
    risk = min(math.nextafter(errors / trials, 2), 1.0) if errors else 0.0
    price = nats(settings)
    divergence = kl + price + (abs(kl) + price) * _SUM_ERROR
    shares = [Share(delta, _PAID_FOR[inequality])]
    with jax.enable_x64(True):
        raised = risk
        if sampling_delta is not None:
            samples = samples or trials
            raised = float(bounds.holdout(risk, samples, equal_share(sampling_delta, ATTEMPTS)))
            shares.append(Share(sampling_delta, f"Monte Carlo error, in {ATTEMPTS} attempts"))
        bound, unsampled = (_bound(inequality, r, divergence, n, delta) for r in (raised, risk))
    return Claim(
        name=name,
        predictor=predictor,
        bound=bound,
        inequality=inequality,
        n=int(n),
        empirical_risk=risk,
        samples=samples,
        monte_carlo_correction=raised - risk,
        kl=float(kl),
        settings_nats=price,
        shares=tuple(shares),
        bound_without_sampling_error=unsampled,
    )


_PAID_FOR = {
    "seeger": "the Seeger–Maurer inequality, for all posteriors and settings",
    "catoni": "Catoni's inequality, for all λ, posteriors and settings",
    "single_draw": f"the single-draw inequality, for all settings, in {ATTEMPTS} attempts",
    "holdout": "the Chernoff–Hoeffding inequality, for all settings",
}


def _bound(inequality: Inequality, risk: float, divergence: float, n: int, delta: float) -> float:
    if inequality == "single_draw":
        return float(bounds.single_draw(risk, divergence, n, delta, draws=ATTEMPTS))
    if inequality == "holdout":
        return float(bounds.kl_inverse(risk, (divergence - math.log(delta)) / n * (1 + _SUM_ERROR)))
    formula = {"seeger": bounds.seeger, "catoni": bounds.catoni}[inequality]
    return float(formula(risk, divergence, n, delta))
