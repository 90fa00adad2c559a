"""Large tables and generated sources on which a forecast can be checked by training for real."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from simcap import sources
from simcap.datasets import load_dataset

_ROWS = 24_000

Data = tuple[np.ndarray, np.ndarray]


def _digits() -> Data:
    """MNIST in blocks of 4 × 4 pixels, so that fits are quick."""
    data = load_dataset("mnist")
    pixels = np.asarray(data.x_train[:_ROWS], float).reshape(-1, 7, 4, 7, 4) / 255
    return pixels.mean(axis=(2, 4)).reshape(-1, 49), np.asarray(data.y_train[:_ROWS])


def _two_groups(positive: tuple[int, ...]) -> Data:
    x, y = _digits()
    return x, np.isin(y, positive).astype(int)


def _hidden_block(block: int) -> Data:
    """The brightness of one block, from the rest."""
    x, _ = _digits()
    return _standardised(np.delete(x, block, axis=1), x[:, block])


def _standardised(x: np.ndarray, y: np.ndarray) -> Data:
    return x / x.std(axis=0).clip(0.1), (y - y.mean()) / y.std()


def _regression(maker: str, **keys: Any) -> Data:
    from sklearn import datasets

    return _standardised(*getattr(datasets, maker)(n_samples=_ROWS, random_state=0, **keys))


def _classes(maker: str, **keys: Any) -> Data:
    from sklearn import datasets

    return getattr(datasets, maker)(n_samples=_ROWS, random_state=0, **keys)


def _skewed_prices() -> Data:
    x, y = _regression("make_regression", n_features=8, n_informative=5, noise=40)
    return _standardised(x, np.exp(0.6 * y))


def _clusters(**keys: Any) -> Data:
    return _classes("make_classification", **keys)


# None of these was used to choose the method or its constants.
TABLES: dict[str, tuple[str, Callable[[], Data]]] = {
    "MNIST, high digits": ("error", lambda: _two_groups((5, 6, 7, 8, 9))),
    "four classes": ("error", lambda: _clusters(n_informative=8, n_classes=4)),
    "shells": ("error", lambda: _classes("make_gaussian_quantiles", n_features=4)),
    "MNIST, loops": ("AUC", lambda: _two_groups((0, 6, 8))),
    "weak signal": ("AUC", lambda: _clusters(n_informative=5, class_sep=0.5, flip_y=0.2)),
    "circles": ("AUC", lambda: _classes("make_circles", noise=0.15, factor=0.6)),
    "MNIST, upper right": ("squared loss", lambda: _hidden_block(12)),
    "Friedman 3": ("squared loss", lambda: _regression("make_friedman3", noise=0.1)),
    "skewed prices": ("squared loss", _skewed_prices),
}
SOURCES: dict[str, Any] = {
    "dense": sources.Linear(dimension=5),
    "wide": sources.Linear(dimension=30, noise_var=4.0),
    "noisy wave": sources.Function(lambda x: jnp.sin(9 * x), noise_std=0.5),
    "clean step": sources.Function(lambda x: jnp.sign(x - 0.4), noise_std=0.05),
}
