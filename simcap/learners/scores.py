"""The scores of predictions, which are the same whichever learner made them."""

from typing import Any

from simcap.results.layout import Metric
from simcap.solvers.losses import disagreements
from simcap.sources import Sample


def scores(sample: Sample, predicted: Any) -> dict[str, Any]:
    """The `score_metrics` of ``(..., rows, outputs)`` predictions at ``sample.inputs``."""
    xp, n = predicted.__array_namespace__(), len(sample.y_train)
    parts = {
        "train": (predicted[..., :n, :], sample.y_train),
        "test": (predicted[..., n:, :], sample.y_test),
    }
    values = {}
    for part, (outputs, targets) in parts.items():
        targets = xp.broadcast_to(targets, outputs.shape)
        values[f"{part}_mse"] = mean_square(outputs - targets)
        errors = disagreements(outputs, targets).mean(axis=-1)
        values[f"{part}_error"] = errors if targets.shape[-1] > 1 else xp.full_like(errors, xp.nan)
    return values


def as_they_are(outputs: Any) -> Any:
    """The probabilities of a learner whose outputs are probabilities already."""
    return outputs


def mean_square(differences: Any) -> Any:
    """Summed over the outputs and averaged over the rows, which are the last two axes."""
    xp, squares = differences.__array_namespace__(), differences * differences
    flat = squares.reshape(*squares.shape[:-2], -1)
    # As a product, which XLA's CPU backend vectorises where it does not vectorise a sum.
    return flat @ xp.full(flat.shape[-1], 1 / squares.shape[-2], flat.dtype)


def score_metrics(n_classes: int, *axes: str) -> dict[str, Metric]:
    """The error rates and squared losses. A regression has no error rate, so losses lead there."""
    applies = None if n_classes else False
    errors = {
        "test_error": Metric(axes, "test error", applies=applies),
        "train_error": Metric(axes, "training error", applies=applies),
    }
    losses = {
        "test_mse": Metric(axes, "test squared loss", "log"),
        "train_mse": Metric(axes, "training squared loss"),
    }
    return errors | losses if n_classes else losses | errors
