"""Gradient descent on least squares, warm, against NumPy."""

from collections.abc import Callable, Iterator
from functools import partial

import jax
import numpy as np

from simcap.benchmarks.timing import Row, duration, ratio, take_turns, timer, with_best_threads
from simcap.kernels import gd_trajectory, log_steps

REPLICATES, STEPS, N, P = 200, 10_000, 50, 100
# NumPy is timed on this many replicates. As a batch they suit it best, staying in the cache.
_SAMPLE = 10

# From inputs (replicates, n, p), labels (replicates, n), a step size and a count, to the last w.
Baseline = Callable[[np.ndarray, np.ndarray, float, int], np.ndarray]


def loop(X: np.ndarray, y: np.ndarray, lr: float, steps: int) -> np.ndarray:
    weights = np.zeros_like(X[:, 0])
    for inputs, labels, w in zip(X, y, weights, strict=True):
        scaled = lr / len(labels) * inputs.T
        for _ in range(steps):
            w -= scaled @ (inputs @ w - labels)
    return weights


def batched(X: np.ndarray, y: np.ndarray, lr: float, steps: int) -> np.ndarray:
    scaled, labels = lr / X.shape[1] * X.mT, y[..., None]
    w = np.zeros_like(scaled[..., :1])
    for _ in range(steps):
        w -= scaled @ (X @ w - labels)
    return w[..., 0]


def gram_loop(X: np.ndarray, y: np.ndarray, lr: float, steps: int) -> np.ndarray:
    return np.stack([gram_batched(*system, lr, steps) for system in zip(X, y, strict=True)])


def gram_batched(X: np.ndarray, y: np.ndarray, lr: float, steps: int) -> np.ndarray:
    """With the kernel's own saving: w stays Xᵀz, and z needs one n × n product per step."""
    n = X.shape[-2]
    keep, pull = np.eye(n) - lr / n * X @ X.mT, lr / n * y[..., None]
    z = np.zeros_like(pull)
    for _ in range(steps):
        z = keep @ z + pull
    return (X.mT @ z)[..., 0]


BASELINES: dict[str, Baseline] = {
    "NumPy loop per replicate": loop,
    "batched NumPy": batched,
    "NumPy loop on the Gram matrix": gram_loop,
    "batched NumPy on the Gram matrix": gram_batched,
}


def descent(rounds: int) -> Iterator[Row]:
    """Warm `gd_trajectory` on the CPU: 200 replicates of 10,000 steps at n = 50, p = 100."""
    rng = np.random.default_rng(0)
    X, y, lr = rng.normal(size=(REPLICATES, N, P)), rng.normal(size=(REPLICATES, N)), 0.1
    trajectories = jax.jit(partial(gd_trajectory, steps=STEPS, record=log_steps(STEPS, 60)))

    def simulate() -> None:
        with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
            trajectories(X, y, lr).block_until_ready()

    simulate()
    theirs = [
        with_best_threads(timer(partial(baseline, X[:_SAMPLE], y[:_SAMPLE], lr, STEPS), _SAMPLE))
        for baseline in BASELINES.values()
    ]
    ours, *others = take_turns(rounds, timer(simulate, REPLICATES), *theirs)
    for name, times in zip(BASELINES, others, strict=True):
        yield {
            "baseline": name,
            "its time per replicate": duration(*times),
            "simcap's": duration(*ours),
            "speed-up": ratio(times, ours),
        }
