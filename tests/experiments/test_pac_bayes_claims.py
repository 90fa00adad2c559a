"""What each PAC-Bayes experiment claims to show, at the least size that shows it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import simcap
from simcap import theory
from simcap.errors import InputError
from simcap.experiments import (
    CertifiedDoubleDescent,
    GaussianIdentities,
    GibbsPosterior,
    PacBayesBounds,
    SafeBayes,
    UniformConvergence,
)


def run(experiment, replicates):
    return simcap.run(experiment, replicates, chunk_size=replicates, progress=False).to_xarray()


def test_gaussian_identities():
    data = run(GaussianIdentities(dimensions=(1, 8), alphas=(0.01, 0.5, 2.0), samples=1000), 40)
    for name in (
        "kl",
        "chi_squared",
        "squared_wasserstein",
        "renyi_integral",
        "powered_likelihood",
    ):
        mean, stderr, closed = (data[f"{name}_{part}"] for part in ("mean", "stderr", "theory"))
        assert np.all(abs(mean - closed) < 4.5 * stderr), name
        assert np.all(stderr < 0.1 * closed), name

    assert np.all(data.objective[..., -1] > data.objective[..., 0])
    distance = data.kl_to_posterior_median[:, -1].values
    assert distance[0] < 1e-6  # the ELBO's optimum is the exact posterior
    assert distance[1] < 1e-3
    assert np.all(np.diff(distance) > 0)


def test_pac_bayes_bounds():
    ratio = np.log(200.5) / 500  # the best of 200 hypotheses at n = 500
    data = run(PacBayesBounds(train_sizes=(500, 50), kl_per_point=(ratio, 0.3)), 2000)
    assert not data.violated_n_failed.any()
    rate = data.violated_mean
    assert rate.drop_sel(inequality="unsound").count() == 4 * (8 + 6)
    assert rate.drop_sel(inequality="unsound").max() <= 0.05

    errors = np.arange(150)
    kl = stats.entropy([errors, 500 - errors], [[0.3], [0.7]])
    expected = 1 - stats.binom.sf(errors[kl > np.log(20) / 500].max(), 500, 0.3) ** 200
    caught = rate.sel(inequality="unsound", problem="best of many", n=500)[0]
    assert expected > 0.75
    assert abs(caught - expected) < 0.04

    slack = data.slack_mean.sel(problem="cells").isel(kl_per_point=0)
    shrinks = slack.sel(n=500) < slack.sel(n=50)
    assert shrinks.drop_sel(inequality="χ²").all()
    others = slack.sel(inequality=["McAllester", "linear", "Catoni", "χ²"])
    assert np.all(slack.sel(inequality="Seeger–Maurer") < others)
    # Where every cell's majority is right, the classifier errs on just the flipped labels.
    assert_allclose(data.true_risk.sel(inequality="margin", problem="cells", n=500), 0.1)


def test_the_law_of_the_best_of_many():
    hazard = theory.log_hazard_of_errors(3000, 0.3)
    assert_allclose(hazard[0], 3000 * np.log(0.7))
    k = np.arange(780, 1300)
    assert_allclose(hazard[k], np.log(-stats.binom.logsf(k, 3000, 0.3)), atol=1e-6)


def test_gibbs_posterior():
    data = run(GibbsPosterior(true_dim=2), 20)
    for excess in (data.excess_objective, data.linear_excess_objective):
        assert_allclose(excess.sel(lam=500), 0, atol=1e-8)
        assert excess.drop_sel(lam=500).min() > 0
    to_bayes, to_tempered = (data.distance.sel(reference=name) for name in ("Bayes", "tempered"))
    assert to_tempered.max() < 1e-10
    assert to_bayes.sel(lam=500).max() < 1e-10
    assert to_bayes.drop_sel(lam=500).min() > 1e-3

    for loss, kl in ((data.train_risk, data.kl), (data.linear_train_loss, data.linear_kl)):
        assert loss.diff("lam").max() < 1e-12
        assert kl.diff("lam").min() > -1e-12
    # Each decade by which the variances shrink adds (dimension/2) log 10, without end.
    assert_allclose(data.linear_kl[:, -1] - data.linear_kl[:, -5], np.log(10), rtol=0.01)
    assert_allclose(data.linear_wasserstein[:, -1], data.linear_wasserstein[:, -5], rtol=0.02)

    uninformed, informed, learnt = data.bound.min("lam").mean("replicate")
    assert informed < learnt < uninformed
    assert (data.bound < data.true_risk).any("lam").mean() <= 0.05
    # The learnt prior's bound must count only the 250 points that the prior has not seen.
    split = data.sel(prior="learnt on a split")
    r, bound = split.train_risk.values, split.bound.values
    spent = 250 * stats.entropy([r, 1 - r], [bound, 1 - bound])
    assert_allclose(spent, split.kl + np.log(2 * 250**0.5 / 0.05))


def test_safe_bayes():
    data = run(SafeBayes(n_train=100, record_every=100, halvings=3, samples=32, n_test=50), 30)
    wrong, right = (data.sel(n=100, model=model) for model in ("wrong", "right"))
    bayes, safe = wrong.risk_mean.sel(predictor="mean")
    assert 0.055 < bayes < 0.1
    assert 0.029 < safe < 0.038
    assert wrong.eta.median() < 1
    assert wrong.eta.mean() < right.eta.mean()
    assert wrong.model_size_mean[0] > 20 > wrong.model_size_mean[1]
    assert_allclose(right.risk_mean.sel(predictor=["mean", "median", "MAP"]), 0.0265, atol=0.001)
    # A draw's risk is the mean's, plus the posterior's variance.
    risk = data.risk_mean
    assert np.all(risk.sel(predictor="single draw") > risk.sel(predictor="mean"))


def test_certified_double_descent():
    data = run(CertifiedDoubleDescent(n_train=100, separation=6, max_features=250), 20)
    risk = data.true_risk_mean.sel(predictor="fit")
    assert risk.idxmax() == 100
    assert risk.sel(p=100) > 10 * risk.sel(p=250)
    assert data.train_risk.sel(predictor="fit", p=slice(100, None)).max() == 0

    covered = data.true_risk.sel(predictor=data.covers)
    assert (data.bound < covered).mean("replicate").max() <= 0.05
    vacuous = data.vacuous_mean
    assert vacuous.sel(p=100).min() >= 0.75
    assert vacuous.sel(inequality="Seeger–Maurer", p=[10, 250]).max() == 0
    # With few features little is overfitted, so the training risk checks the exact risk.
    gap = (data.true_risk_mean - data.train_risk_mean).sel(p=slice(1, 3))
    assert abs(gap).max() < 0.02


def test_uniform_convergence():
    experiment = UniformConvergence(input_dim=48, width=256, train_sizes=(64, 512), n_test=2000)
    data = run(experiment, 1).isel(replicate=0)
    assert data.margin_share.min() >= 0.99
    assert data.train_error.max() <= 0.01
    assert data.test_error[1] < data.test_error[0] - 0.05
    assert data.swapped_error.min() > 0.9
    assert data.two_sided_gap.min() > 0.5
    assert data.pac_bayes_bound.min() > 0.99
    assert data.test_error[1] < data.holdout_bound[1] < 0.5


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [
        (GaussianIdentities, "alphas", []),
        (GaussianIdentities, "steps", 30),
        (PacBayesBounds, "train_sizes", [10, 10]),
        (PacBayesBounds, "delta", 1),
        (GibbsPosterior, "prior_share", 1e-6),
        (SafeBayes, "n_train", 25),
        (SafeBayes, "true_dim", 60),
        (SafeBayes, "samples", 3),
        (UniformConvergence, "train_sizes", [100]),
    ],
)
def test_a_refusal_names_the_key(kind, key, value):
    with pytest.raises(InputError, match=key):
        kind(**{key: value})
