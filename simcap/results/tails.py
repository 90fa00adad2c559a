"""The tail diagnostic: is a sample's mean carried by draws too rare to have been seen?"""

import numpy as np

# Past this Pareto shape no practical number of replicates pins the mean down.
HEAVY_SHAPE = 0.7
# Fewer replicates leave under ten points in the tail, and the fit is noise.
MIN_REPLICATES = 50
_MIN_TAIL = MIN_REPLICATES // 5


def tail_shape(sizes: np.ndarray) -> np.ndarray:
    """The generalised Pareto shape of the largest min(R/5, 3√R) values in each row of R.

    Moments of order 1/shape and up are infinite. The estimator is Zhang and Stephens's (2009):
    the likelihood-weighted mean of θ = −shape/scale over a grid. It is NaN where the sample is
    too small or too tied to have a tail.
    """
    cells, count = sizes.shape
    if count < MIN_REPLICATES:
        return np.full(cells, np.nan)
    length = int(min(count / 5, 3 * count**0.5))
    top = np.sort(np.partition(sizes, count - length - 1)[:, -length - 1 :])
    excess = top[:, 1:] - top[:, :1]
    # Values tied with the threshold are not in the tail. Their zeros add nothing to the sums.
    used = np.count_nonzero(excess > 0, axis=1)
    points = 30 + int(length**0.5)

    with np.errstate(all="ignore"):
        excess = excess / excess[:, -1:]
        rank = length - used + np.maximum((used + 2) // 4, 1) - 1
        quartile = excess[np.arange(cells), np.minimum(rank, length - 1)]
        grid = 1 - np.sqrt(points / (np.arange(points) + 0.5))
        thetas = 1 + grid[:, None] / (3 * quartile[None, :])

        def shape_at(theta: np.ndarray) -> np.ndarray:
            return np.log1p(-theta[:, None] * excess).sum(axis=1) / used

        shapes = np.array([shape_at(theta) for theta in thetas])
        log_likelihood = used * (np.log(-thetas / shapes) - shapes - 1)
        log_likelihood[np.isnan(log_likelihood)] = -np.inf
        weights = np.exp(log_likelihood - log_likelihood.max(axis=0))
        shape = shape_at((weights * thetas).sum(axis=0) / weights.sum(axis=0))
    return np.where(used >= _MIN_TAIL, shape, np.nan)
