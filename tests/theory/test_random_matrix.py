import numpy as np
import pytest
from scipy.linalg import toeplitz

from simcap import theory

N, RIDGES, NOISE_VAR = 400, np.array([0, 4, 400]), 0.5
SPECTRA = {
    "isotropic": np.ones,
    "power law": lambda p: 1 / np.arange(1, p + 1),
    "spiked": lambda p: np.where(np.arange(p) < 10, 25.0, 1.0),
    "ar1": lambda p: np.linalg.eigvalsh(toeplitz(0.7 ** np.arange(p)))[::-1],
}


def simulated_risks(X, spectrum, signal):
    """For each ridge, given X. The noise and the true weights' signs are averaged out exactly."""
    n, p = X.shape
    squares, vectors = np.linalg.eigh(X.T @ X if p < n else X @ X.T)
    V = vectors if p < n else X.T @ vectors / np.sqrt(squares)
    covariance, prior = V.T * spectrum @ V, V.T * signal @ V
    kept = squares / (squares + RIDGES[:, None])
    bias = spectrum @ signal - 2 * kept @ (spectrum * signal @ V**2)
    bias += np.sum(kept @ (covariance * prior) * kept, axis=1)
    return bias + NOISE_VAR * (1 + kept**2 / squares @ np.diag(covariance))


@pytest.mark.parametrize(
    ("name", "law", "p"),
    [(name, "gaussian", p) for name in SPECTRA for p in (320, 480)]
    + [("power law", "signs", 480), ("spiked", "t", 320), ("ar1", "t", 100), ("ar1", "signs", 800)],
)
def test_the_limit_is_within_3_percent_of_simulation_at_n_400(name, law, p):
    rng, spectrum = np.random.default_rng(p), SPECTRA[name](p)
    signal = np.where(np.arange(p) < p // 2, 4, 1) / (2 * spectrum.sum())
    draw = {
        "gaussian": rng.standard_normal,
        "signs": lambda shape: rng.choice([-1, 1], shape),
        "t": lambda shape: rng.standard_t(8, shape) * 0.75**0.5,
    }[law]
    designs = (draw((N, p)) * spectrum**0.5 for _ in range(8))
    simulated = np.mean([simulated_risks(X, spectrum, signal) for X in designs], axis=0)
    limit = theory.asymptotic_risk(spectrum, signal, N, RIDGES, NOISE_VAR)
    np.testing.assert_allclose(limit, simulated, rtol=0.03)


def test_the_isotropic_limit_is_that_of_the_exact_risk():
    p, n = 10**6, np.array([2, 8, 12, 50]) * 10**5
    limit = theory.asymptotic_risk(np.ones(p), 1, n, 0, 1e5)
    np.testing.assert_allclose(limit, theory.min_norm_risk(p, n, p, 1e5), rtol=1e-4)


def test_the_effective_ridge_solves_its_equation_for_wild_spectra():
    rng = np.random.default_rng(0)
    for _ in range(30):
        spectrum, ridge = 10 ** rng.uniform(-15, 5, rng.integers(1, 60)), 10 ** rng.uniform(-20, 9)
        n = np.arange(1, 70)
        kappa = theory.ridge_limit(spectrum, 1, n, ridge).effective_ridge
        freedom = np.sum(spectrum / (spectrum + kappa[:, None]), axis=1)
        np.testing.assert_allclose(freedom + ridge / kappa, n, rtol=1e-9)


def test_the_edges_of_the_limit():
    assert theory.asymptotic_risk([1, 2, 0], 1, [2, 4], 0, 1).tolist() == [np.inf, 2]
    assert theory.asymptotic_risk([1, 2], 1, 2, 0, 0) == 0
    assert theory.asymptotic_risk([1, 2], 1, 2, 1e15, 1) == pytest.approx(4)
    with pytest.raises(ValueError, match="at least 0"):
        theory.asymptotic_risk([1, -2], 1, 2, 0, 0)
    with pytest.raises(ValueError, match=r"both as \(p,\)"):
        theory.asymptotic_risk([1, 2], [1, 2, 3], 2, 0, 0)
