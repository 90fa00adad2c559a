"""The training error of the best of many hypotheses that are equally good and independent."""

import numpy as np


def log_hazard_of_errors(n: int, risk: float) -> np.ndarray:
    """log(−log P(one hypothesis makes more than k errors on n points)), for k = 0, …, n.

    The best of M makes at most k with probability 1 − exp(−M · hazard). In logarithms that can
    be sampled for any M, even e¹⁰⁰⁰.

    >>> np.exp(-np.exp(log_hazard_of_errors(2, 0.5))).round(3).tolist()
    [0.75, 0.25, 0.0]
    """
    k = np.arange(n + 1)
    log_choose = np.append(0, np.cumsum(np.log((n - k[:-1]) / k[1:])))
    log_mass = log_choose + k * np.log(risk) + (n - k) * np.log1p(-risk)
    at_most = np.logaddexp.accumulate(log_mass)
    more = np.append(np.logaddexp.accumulate(log_mass[::-1])[-2::-1], -np.inf)
    with np.errstate(all="ignore"):  # each form is used only where it is accurate
        hazard = np.where(at_most < -1, -np.log1p(-np.exp(at_most)), -more)
        return np.where(at_most < -40, at_most, np.log(hazard))
