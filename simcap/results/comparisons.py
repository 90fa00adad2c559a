"""Reading curves of test error: where they climb, and which changes are beyond doubt."""

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.05


def clear_signs(changes: np.ndarray) -> np.ndarray:
    """+1 where the mean of ``(replicates, *cells)`` is clearly positive, −1 if negative, else 0.

    These are t-tests with Bonferroni's correction: for each sign, the chance that noise alone
    gives it to any cell is at most `LEVEL`. One replicate, or a NaN, decides nothing.
    """
    changes = changes.astype(float)  # the square of a diverging loss overflows float32
    count, mean = len(changes), changes.mean(axis=0)
    if count < 2 or not mean.size:
        return np.zeros(mean.shape, int)
    margin = stdtrit(count - 1, 1 - LEVEL / mean.size) * changes.std(axis=0, ddof=1) / count**0.5
    return (mean > margin).astype(int) - (mean < -margin)


def describe_course(means: np.ndarray, widths: np.ndarray) -> str:
    """The largest climb of a curve over increasing widths, and where the curve ends."""
    rises, end = means - np.fmin.accumulate(means), f"ends at {means[-1]:.3g}"
    if not (rises > 0).any():
        return f"never climbs, and {end}"
    peak = np.nanargmax(rises)
    climb = f"from {means[peak] - rises[peak]:.3g} to {means[peak]:.3g}"
    return f"climbs most {climb}, at width {widths[peak]}, and {end}"
