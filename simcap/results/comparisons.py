"""Reading curves of test error: where they climb, and which changes are beyond doubt."""

from itertools import combinations

import numpy as np

LEVEL = 0.05
ROUNDING = 1e-12


def clear_signs(changes: np.ndarray) -> np.ndarray:
    """+1 where the mean of ``(replicates, *cells)`` is clearly positive, −1 if negative, else 0.

    These are t-tests with Bonferroni's correction: for each sign, the chance that noise alone
    gives it to any cell is at most `LEVEL`. One replicate, or a NaN, decides nothing.
    """
    from scipy.special import stdtrit

    changes = changes.astype(float)  # the square of a diverging loss overflows float32
    count, mean = len(changes), changes.mean(axis=0)
    if count < 2 or not mean.size:
        return np.zeros(mean.shape, int)
    margin = stdtrit(count - 1, 1 - LEVEL / mean.size) * changes.std(axis=0, ddof=1) / count**0.5
    return (mean > margin).astype(int) - (mean < -margin)


def clear_changes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`clear_signs` of the paired changes of a loss, each as a share of the two losses' sum.

    Near a peak a loss has no variance, and plain differences would never be clear. A pair in
    which either fit failed counts as no change.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        shares = (after - before) / (np.abs(after) + np.abs(before))
    return clear_signs(np.where(np.abs(shares) > ROUNDING, shares, 0))


def lowest_so_far(values: np.ndarray) -> np.ndarray:
    """At each place along the last axis, the latest place up to it that has the least value."""
    is_lowest = values == np.minimum.accumulate(values, axis=-1)
    return np.maximum.accumulate(np.where(is_lowest, np.arange(values.shape[-1]), 0), axis=-1)


def clear_peaks(losses: np.ndarray, medians: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Where a loss stands clearly above an earlier and a later one, along the last axis.

    Returns:
        Those cells, and for every cell the lowest of the ``medians`` up to it and from it on.
    """
    medians = np.where(np.isnan(medians), np.inf, medians)
    clear, floors = np.isfinite(medians), []
    for way in (np.s_[:], np.s_[::-1]):
        at = lowest_so_far(medians[..., way])
        before = np.take_along_axis(losses[..., way], at[None], -1)
        clear &= (clear_changes(before, losses[..., way]) > 0)[..., way]
        floors.append(np.take_along_axis(medians[..., way], at, -1)[..., way])
    return clear, floors


def more_data_hurts(scores: np.ndarray, sizes: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """For each pair of the rising sizes, the widths whose score is clearly higher with more.

    Args:
        scores: ``(replicates, widths, sizes)``.
    """
    pairs = list(combinations(range(len(sizes)), 2))
    fewer, more = np.array(pairs, int).reshape(-1, 2).T
    rises = clear_signs(scores[..., more] - scores[..., fewer]).T > 0
    return {(int(sizes[i]), int(sizes[j])): up for (i, j), up in zip(pairs, rises, strict=True)}


def describe_harm(
    scores: np.ndarray, widths: np.ndarray, sizes: np.ndarray, name: str
) -> list[str]:
    """`more_data_hurts`, in a sentence for each pair of sizes."""
    said = []
    for (fewer, more), hurts in more_data_hurts(scores, sizes).items():
        claim = "beyond Monte Carlo error"
        if len(scores) == 1:
            by_size = dict(zip(sizes, scores[0].T, strict=True))
            claim, hurts = "in this one replicate", by_size[more] > by_size[fewer]
        where = ", ".join(map(str, widths[hurts]))
        verdict = f"at width {where}" if where else "at no width"
        said.append(f"Going from {fewer:,} to {more:,} examples raises {name} {claim} {verdict}.")
    return said


def lowest_cell(losses: np.ndarray) -> tuple[int, ...]:
    """The cell of ``(replicates, *cells)`` with the least mean, among those that failed least."""
    finite = np.isfinite(losses)
    counts = finite.sum(axis=0)
    totals = np.where(counts == counts.max(), losses.sum(axis=0, where=finite, dtype=float), np.inf)
    return tuple(map(int, np.unravel_index(np.argmin(totals), totals.shape)))


def describe_course(means: np.ndarray, widths: np.ndarray) -> str:
    """The largest climb of a curve over increasing widths, and where the curve ends."""
    rises, end = means - np.fmin.accumulate(means), f"ends at {means[-1]:.3g}"
    if not (rises > 0).any():
        return f"never climbs, and {end}"
    peak = np.nanargmax(rises)
    climb = f"from {means[peak] - rises[peak]:.3g} to {means[peak]:.3g}"
    return f"climbs most {climb}, at width {widths[peak]}, and {end}"
