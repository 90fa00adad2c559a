"""Which way a score improves, and the best value that it can take, where nobody has said."""

import numpy as np

# scikit-learn's scorers that can be negative throughout, though their best value is 1.
_BEST_AT_ONE = ("r2", "d2_", "explained_variance", "matthews_corrcoef", "adjusted_")


def looks_higher_is_better(n: np.ndarray, test: np.ndarray, train: np.ndarray | None) -> bool:
    """Whether a table holds a score that should rise. In doubt it is a loss."""
    trend = _clear_trend(n, test)
    if train is not None:
        # Dropout or augmentation can leave a falling training loss above the test loss.
        if trend < 0 and _clear_trend(n, train) < 0:
            return False
        # A model does better on the rows that it was trained on.
        if np.mean(train < test) >= 0.75:
            return False
        if np.mean(train > test) >= 0.75:
            return True
    # A score rises ever more slowly, and a loss that nears a peak rises ever faster.
    halfway = np.interp(np.log(n[[0, -1]]).mean(), np.log(n), test)
    return bool(trend > 0 and test[-1] - halfway <= 1.5 * (halfway - test[0]))


def likely_best(name: str, values: np.ndarray, higher_is_better: bool) -> float:
    """The nearest of the usual bounds that these values keep to, or ±∞ if there is none."""
    if not higher_is_better:
        return 0.0 if values.min() >= 0 else -np.inf
    if values.max() <= 0 and not name.removeprefix("test_").startswith(_BEST_AT_ONE):
        return 0.0
    return 1.0 if values.max() <= 1 else np.inf


def _clear_trend(n: np.ndarray, values: np.ndarray) -> int:
    """1 if the values rise with log n, -1 if they fall, and 0 if neither stands out from noise."""
    if np.ptp(values) == 0:
        return 0
    correlation = np.corrcoef(np.log(n), values)[0, 1]
    return int(np.sign(correlation)) if abs(correlation) > 0.7 else 0
