"""scikit-learn's commonest scores, for all settings at once and without its checks on each call.

Each takes the responses, the labels and each row's share. It gives None for any case out of the
ordinary, such as a missing class, which is then left to scikit-learn's own scorer.
"""

from collections.abc import Callable

import numpy as np

from simcap.curves.responses import Responses
from simcap.solvers.losses import label_losses

Usual = Callable[[Responses, np.ndarray, np.ndarray], np.ndarray | None]


def _accuracy(responses: Responses, y: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    if responses.classes is None:
        return None
    return 1 - label_losses(responses.get("predict"), y, True) @ shares


def _f1(responses: Responses, y: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    if not _are_all_seen(responses, y, shares) or np.asarray(responses.classes).tolist() != [0, 1]:
        return None
    called, positive = responses.get("predict") == 1, shares * (y == 1)
    return 2 * (called @ positive) / (called @ shares + positive.sum())


def _roc_auc(responses: Responses, y: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    if not _are_all_seen(responses, y, shares) or len(responses.classes) != 2:
        return None
    if "decision_function" in responses.offered:
        ranks = np.asarray(responses.get("decision_function"))
    elif "predict_proba" in responses.offered:
        ranks = np.asarray(responses.get("predict_proba"))[..., 1]
    else:
        return None
    if ranks.ndim != 2 or not np.isfinite(ranks).all():
        return None
    positive = y == responses.classes[1]
    high, low = shares[positive], shares[~positive]

    def area(own: np.ndarray) -> float:
        order = np.argsort(own[~positive])
        negatives, below = own[~positive][order], np.append(0, np.cumsum(low[order]))
        # A tie counts half.
        beaten = [below[np.searchsorted(negatives, own[positive], s)] for s in ("left", "right")]
        return high @ (beaten[0] + beaten[1]) / 2

    return np.array(list(map(area, ranks))) / (high.sum() * low.sum())


def _neg_log_loss(responses: Responses, y: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    if not _are_all_seen(responses, y, shares) or "predict_proba" not in responses.offered:
        return None
    chances = np.asarray(responses.get("predict_proba"))
    if chances.dtype != np.float64 or not np.isfinite(chances).all():
        return None
    own = chances[:, np.arange(len(y)), np.searchsorted(responses.classes, y)]
    if len(responses.classes) == 2:  # scikit-learn reads only the second column
        own = np.where(y == responses.classes[1], chances[..., 1], 1 - chances[..., 1])
    eps = np.finfo(float).eps
    return np.log(own.clip(eps, 1 - eps)) @ shares


def _are_all_seen(responses: Responses, y: np.ndarray, shares: np.ndarray) -> bool:
    """Whether the rows that count hold just the model's classes, of which there are several."""
    if responses.classes is None or y.ndim > 1 or len(responses.classes) < 2:
        return False
    members = [y == label for label in responses.classes]
    counted = sum(map(np.count_nonzero, members)) == len(y)
    return counted and all(shares @ each > 0 for each in members)


def _of_residuals(
    score: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray | None],
) -> Usual:
    def usual(responses: Responses, y: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
        if responses.classes is not None or y.ndim > 1:
            return None
        predicted = responses.get("predict").reshape(responses.settings, len(y))
        residuals = predicted - y.astype(float)
        return score(residuals, y.astype(float), shares) if np.isfinite(residuals).all() else None

    return usual


def _r2(residuals: np.ndarray, y: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    if np.ptp(y[shares > 0]) == 0:
        return None
    return 1 - residuals**2 @ shares / ((y - y @ shares) ** 2 @ shares)


USUAL: dict[str, Usual] = {
    "accuracy": _accuracy,
    "f1": _f1,
    "roc_auc": _roc_auc,
    "neg_log_loss": _neg_log_loss,
    "neg_mean_squared_error": _of_residuals(lambda r, _, shares: -(r**2 @ shares)),
    "neg_root_mean_squared_error": _of_residuals(lambda r, _, shares: -np.sqrt(r**2 @ shares)),
    "neg_mean_absolute_error": _of_residuals(lambda r, _, shares: -(np.abs(r) @ shares)),
    "r2": _of_residuals(_r2),
}
