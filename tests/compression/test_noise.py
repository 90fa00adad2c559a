import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from simcap.compression import (
    CompressedNetwork,
    LeNet,
    QuantisedMatrix,
    Subspace,
    decode,
    effective_bits,
    encode,
    mixture_kl,
)


def integrated_kl(centres, counts, std=1.0):
    def integrand(w):
        logs = -(((w - centres) / std) ** 2) / 2 - math.log(std * math.sqrt(2 * math.pi))
        return counts @ (np.exp(logs) * (logs - special.logsumexp(logs, b=counts / counts.sum())))

    ends = centres.min() - 12 * std, centres.max() + 12 * std
    return integrate.quad(integrand, *ends, points=centres, epsabs=1e-10, limit=200)[0]


@pytest.mark.parametrize("spread", [0.01, 0.5, 3, 10])
def test_the_kl_is_just_above_the_integral(spread):
    random = np.random.default_rng(0)
    centres, counts = spread * random.normal(size=5), random.integers(1, 300, 5)
    excess = mixture_kl(centres, counts) - integrated_kl(centres, counts)
    assert 0 < excess < 1e-4 * counts.sum()


def test_faint_noise_leaves_the_entropy():
    counts = np.array([1, 30, 69])
    excess = mixture_kl(np.array([-1e3, 0, 1e4]), counts) - 100 * stats.entropy(counts)
    assert 0 < excess < 1e-6


def test_noise_earns_back_only_the_indices():
    integers = np.random.default_rng(1).choice([0, 4, 5, 9, 20], (12, 12))
    lenet, subspace = LeNet((8, 8, 1), (4, 4), 10), Subspace(144, 0, 100)
    exact, noisy, drowned = (
        decode(
            encode(CompressedNetwork(lenet, subspace, (QuantisedMatrix(integers, -3),), percent)),
            (8, 8, 1),
            10,
        )
        for percent in (0, 10, 1000)
    )
    assert effective_bits(exact) == exact.length
    levels, counts = np.unique(integers[integers > 0] / 8, return_counts=True)
    kl = integrated_kl(levels, counts, std=0.1 * 20 / 8) / math.log(2)
    assert effective_bits(noisy) == pytest.approx(
        noisy.length - noisy.sizes["indices"] + kl, abs=0.02
    )
    assert 0 < effective_bits(drowned) - (drowned.length - drowned.sizes["indices"]) < 1
