"""Both routes of `nested_errors` on empty batches and on entries that are not finite."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from simcap import kernels
from simcap.kernels import native

pytestmark = pytest.mark.usefixtures("x64")
N, P, M = 6, 11, 5


@pytest.fixture(params=["0", *native.available()], autouse=True)
def route(request, monkeypatch):
    monkeypatch.setenv("SIMCAP_NATIVE", request.param)


def problems(*batch):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(*batch, *shape)) for shape in ((N, P), (N,), (M, P), (M,))]


def by_numpy(X, y, X_test, y_test):
    def scores(p):
        w = np.linalg.lstsq(X[:, :p], y)[0]
        misses = X_test[:, :p] @ w - y_test, X[:, :p] @ w - y
        return *(np.mean(miss**2) for miss in misses), np.linalg.norm(w)

    return np.array([scores(p) for p in range(1, P + 1)]).T


@pytest.mark.parametrize("batch", [(0,), (2, 0)])
@pytest.mark.parametrize("repair", [True, False])
def test_an_empty_batch_has_no_errors(batch, repair):
    def errors(*arrays):
        return kernels.nested_errors(*arrays, columns=4, repair=repair)

    for score in (errors, jax.vmap(errors)):
        assert np.stack(score(*problems(*batch))).shape == (3, *batch, 4)
    assert kernels.min_norm_path(*problems(*batch)[:2]).shape == (*batch, P, P)


@pytest.mark.parametrize("in_test_rows", [True, False])
def test_an_input_that_is_not_finite_spoils_only_the_fits_that_use_it(in_test_rows):
    arrays = problems(4)
    expected = np.array(list(map(by_numpy, *arrays)))
    inputs, spoilt = (arrays[2], 0) if in_test_rows else (arrays[0], slice(None))
    for problem, (column, value) in enumerate([(P - 1, np.nan), (2, np.nan), (8, np.inf)]):
        inputs[problem, 1, column] = value
        expected[problem, spoilt, column:] = np.nan
    assert_allclose(np.stack(kernels.nested_errors(*arrays), 1), expected, 1e-8, 1e-18)
    leading = kernels.nested_errors(*arrays, columns=P - 1)
    assert_allclose(np.stack(leading, 1), expected[..., :-1], 1e-8, 1e-18)
