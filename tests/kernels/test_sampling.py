import jax
import numpy as np
import pytest
from scipy import stats

from simcap import kernels
from simcap.kernels.elementary import log_positive, sin_pi

pytestmark = pytest.mark.usefixtures("x64")
# A true null is rejected once in ten thousand seeds.
LEVEL = 1e-4


def test_the_series_are_accurate_to_rounding():
    t = np.linspace(-0.5, 0.5, 10_001)
    np.testing.assert_allclose(sin_pi(t), np.sin(np.pi * t), rtol=1e-15)
    x = np.concatenate([np.geomspace(1e-300, 1e300, 10_001), 1 + t, [1 - 2.0**-32]])
    np.testing.assert_allclose(log_positive(x), np.log(x), rtol=1e-15)


def test_normals_have_the_right_law_and_pairs_are_independent():
    z = np.asarray(kernels.standard_normal(jax.random.key(0), (2, 500_000)))
    assert min(stats.kstest(half, "norm").pvalue for half in z) > LEVEL
    assert stats.binomtest(int((abs(z) > 4).sum()), z.size, 2 * stats.norm.sf(4)).pvalue > LEVEL
    cells = np.histogram2d(*stats.norm.cdf(z), bins=20, range=[[0, 1], [0, 1]])[0]
    assert stats.chisquare(cells.ravel()).pvalue > LEVEL


@pytest.mark.parametrize(("samples", "dimension"), [(3, 4), (5, 4), (6, 5), (10_000, 4)])
def test_the_wishart_factor_has_the_law_of_real_points(samples, dimension):
    keys = jax.random.split(jax.random.key(0), 40_000)
    draw = jax.jit(jax.vmap(lambda key: kernels.wishart_factor(key, samples, dimension)))
    F = np.asarray(draw(keys))
    for v in [*np.eye(dimension), np.full(dimension, dimension**-0.5)]:
        assert stats.kstest(((F @ v) ** 2).sum(axis=1), stats.chi2(samples).cdf).pvalue > LEVEL
    # Distinct entries of a Wishart matrix are uncorrelated, which a reused draw would spoil.
    entries = (F.mT @ F)[:, *np.triu_indices(dimension)]
    assert np.abs(np.corrcoef(entries.T) - np.eye(entries.shape[1])).max() < 0.035


def test_draws_need_x64():
    with jax.enable_x64(False), pytest.raises(ValueError, match="jax_enable_x64"):
        kernels.standard_normal(jax.random.key(0), (2,))
