"""The derandomised bound for ReLU networks."""

import jax
import numpy as np
import pytest

from simcap import bounds
from simcap.bounds.networks import _upset_probability

pytestmark = pytest.mark.usefixtures("x64")


def test_noise_upsets_the_output_no_more_often_than_claimed():
    rng = np.random.default_rng(0)
    # Units at their kink with outputs of one sign drift most, and units far past it vary most.
    for hidden in (0.0, 3.0):
        width, sigma, radius, draws = 20, 0.05, 2.0, 20_000
        noise = sigma * (radius**2 + 1) ** 0.5 * rng.normal(size=(draws, width))
        output = 1 + sigma * rng.normal(size=(draws, width))
        units = np.maximum(hidden * radius + noise, 0)
        change = np.sum(output * units - hidden * radius, axis=1) + sigma * rng.normal(size=draws)
        gammas = 2 * np.quantile(change, [0.6, 0.9, 0.99])
        claimed = _upset_probability(sigma, gammas, radius, width * (hidden**2 + 1), width, width)
        assert np.all(claimed >= np.array([0.4, 0.1, 0.01]))
        assert claimed[-1] < 0.5


def test_it_certifies_an_easy_problem_and_pays_for_distance_and_margin_errors():
    network = bounds.ReluNetwork(np.array([[3.0, -3.0]]), np.zeros(2), np.array([3.0, -3.0]), 0.0)
    origin = jax.tree.map(np.zeros_like, network)

    @jax.jit
    def bound(initial, risk, n):
        return bounds.relu_margin(network, initial, risk, n, 0.05, gamma=8.0, radius=1.0)

    assert bound(network, 0.0, 10**6) < bound(origin, 0.0, 10**6) < 0.05
    assert 0.2 < bound(origin, 0.2, 10**6) < 0.4
    assert bound(origin, 0.0, 100) > 0.5
    assert np.isnan(bound(origin, -0.1, 100))
