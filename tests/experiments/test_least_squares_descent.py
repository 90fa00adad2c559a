"""What gd_min_norm, polynomial_interpolation and implicit_bias claim."""

from functools import partial

import numpy as np
import pytest
from numpy.polynomial import Polynomial, chebyshev, legendre, polynomial
from scipy.integrate import simpson

import simcap
from simcap.experiments import GdMinNorm, ImplicitBias, PolynomialInterpolation

run = partial(simcap.run, progress=False)


class TestGdMinNorm:
    @pytest.fixture(scope="class")
    @classmethod
    def result(cls):
        # Every step is recorded, over two blocks. The largest step size overflows.
        sizes = {"n_train": 5, "n_features": 30, "steps": 5000, "records": 5000}
        return run(GdMinNorm(**sizes, lr_fractions=(0.3, 0.99, 1.01, 3)), 4, chunk_size=4)

    def test_iterates_equal_the_closed_form_at_every_step(self, result):
        assert result["step"].tolist() == list(range(1, 5001))
        assert 0 < result["closed_form_error"].max() < 1e-9

    def test_it_converges_under_the_limit_and_reports_divergence_over_it(self, result):
        last = result["distance"][..., -1]
        assert last[:, :2].max() < 1e-12
        assert last[:, 2].min() > 1e30
        assert np.isposinf(last[:, 3]).all()
        assert (result["diverged"] == [False, False, True, True]).all()
        assert not any(summary.n_failed.any() for summary in result.summary.values())

    def test_a_random_start_keeps_its_null_space_part(self, result):
        to_min_norm, to_shifted = result["distance_from_random_start"][..., -1].T
        assert to_shifted.max() < 1e-12
        assert to_min_norm.min() > 0.1

    def test_momentum_and_sgd_reach_the_same_point_and_adam_another(self, result):
        momentum, sgd, adam = result["method_distance"][..., -1].T
        assert max(momentum.max(), sgd.max()) < 1e-9
        assert adam.min() > 0.1
        assert result["train_mse"][..., -1].max() < 1e-5


class TestPolynomialInterpolation:
    @pytest.fixture(scope="class")
    @classmethod
    def result(cls):
        return run(PolynomialInterpolation(steps=5000), 3, chunk_size=1)

    def test_the_drawn_fits_are_numpys(self, result):
        x, y = result["train_x"][0], result["train_y"][0]
        designs = (legendre.legvander, chebyshev.chebvander, polynomial.polyvander)
        assert result["shown_degree"].tolist() == [1, 3, 20, 1000]
        for design, fits in zip(designs, result["coefficients"][0], strict=True):
            for degree, fit in zip(result["shown_degree"], fits, strict=True):
                X, fit = design(x, degree), fit[: degree + 1]
                expected = np.linalg.lstsq(X, y, rcond=1e-30)[0]
                slack = 1e-12 * np.linalg.cond(X)
                assert np.linalg.norm(fit - expected) < slack * np.linalg.norm(expected)
                np.testing.assert_allclose(X @ fit, X @ expected, atol=slack)

    def test_the_risk_is_the_integral_of_the_squared_error(self, result):
        settings, grid = result.manifest.settings, np.linspace(-1, 1, 40_001)
        for degree, fit in zip(result["shown_degree"], result["coefficients"][0, 0], strict=True):
            error = legendre.legval(grid, fit[: degree + 1]) - Polynomial(settings["cubic"])(grid)
            risk = simpson(error**2, x=grid) / 2 + settings["noise_std"] ** 2
            assert result["risk"][0, 0, degree - 1] == pytest.approx(risk, rel=1e-3)

    def test_the_second_descent_depends_on_the_basis(self, result):
        by_legendre, by_chebyshev, by_monomials = result.summary["risk"].median
        assert by_legendre[2] < by_legendre[-1] < by_chebyshev[-1] < 1
        assert by_legendre[19] > 1e3
        assert by_monomials[-1] > 1e3

    def test_descent_arrives_at_the_highest_degree_fit(self, result):
        last, fit = result["descent_coefficients"][:, -1], result["coefficients"][:, 0, -1]
        assert np.median(np.abs(last - fit).max(axis=1)) < 1e-9
        assert result.summary["distance"].median[-1] < 1e-9


class TestImplicitBias:
    @pytest.fixture(scope="class")
    @classmethod
    def result(cls):
        sizes = {"n_train": 20, "true_dim": 2, "max_features": 80, "feature_stride": 10}
        return run(ImplicitBias(**sizes, noise_var=0.25, steps=1000), 30)

    def test_the_risks_match_theory_where_their_means_can_be_trusted(self, result):
        risk = result.summary["risk"]
        known = np.isfinite(risk.theory) & risk.mean_reliable
        assert known.sum() == 15
        assert np.abs((risk.mean - risk.theory) / risk.stderr)[known].max() < 4

    def test_the_methods_agree_while_the_fit_is_unique(self, result):
        risks = result["risk"][..., 0]
        np.testing.assert_allclose(risks[:, 1:3], risks[:, [0, 0]], rtol=1e-9)
        np.testing.assert_allclose(risks[:, 3], risks[:, 0], rtol=0.02)

    def test_all_interpolate_the_same_data_at_different_risks(self, result):
        assert result["train_mse"][:, :3, -1].max() < 1e-15
        assert result["train_mse"][:, 3, -1].max() < 1e-3
        l2, l1, from_w0, adam = result["risk"][..., -1].T
        for lower, higher in ((l1, l2), (l2, adam), (adam, from_w0)):
            gap = higher - lower
            assert gap.mean() > 4 * gap.std() / np.sqrt(len(gap))
