"""A researcher's own model, on a certifier whose true risk has a closed form."""

from dataclasses import replace

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy import stats

from simcap.certificates import VerificationError, certify_model, own_model, verify, verify_model
from simcap.certificates.certifier import Certifier, Split
from simcap.errors import InputError

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=1000)
CENTRE = np.array([1.0, -0.5, 0.5])
X = (2 * Y[:, None] - 1) * CENTRE + RNG.normal(size=(1000, 3))
INITIAL = {"w": np.zeros((3, 2)), "name": "linear"}
GOOD = {"w": np.outer(CENTRE, [-1, 1]), "name": "linear"}


def apply(params, x):
    return x @ params["w"]


def true_risk(w):
    direction = w[..., 1] - w[..., 0]
    return stats.norm.sf(direction @ CENTRE / np.linalg.norm(direction, axis=-1))


@pytest.fixture(scope="module")
def certified():
    return certify_model(apply, INITIAL, X, Y, settings={"degree": 1}, epochs=20, lr=0.2)


def test_the_bounds_hold_and_are_tight(certified):
    draws = np.random.default_rng(1).normal(certified.mean["w"], certified.std["w"], (4000, 3, 2))
    gibbs, single = true_risk(draws).mean(), true_risk(certified.single_draw["w"])
    assert gibbs < certified.certificate.bound < true_risk(GOOD["w"]) + 0.15
    assert single < certified.certificate["single_draw"].bound < 0.3
    assert [each.name for each in certified.certificate.settings[1:3]] == ["degree", "prior_std"]
    assert certified.mean["name"] == "linear"


def test_it_verifies_with_the_same_model_prior_and_data_only(certified, tmp_path):
    certified.save(tmp_path)
    assert verify_model(tmp_path, apply, INITIAL, X, Y) == certified.certificate
    for wrong in [
        (lambda params, x: -apply(params, x), INITIAL, X, Y),
        (apply, INITIAL | {"w": np.ones((3, 2))}, X, Y),
        (apply, INITIAL, X, np.r_[1 - Y[0], Y[1:]]),
    ]:
        with pytest.raises(VerificationError):
            verify_model(tmp_path, *wrong)
    with pytest.raises(VerificationError, match="verify_model"):
        verify(tmp_path)


def test_a_backbone_is_named_among_the_assumptions_and_in_the_verdict(certified, tmp_path):
    assert certified.certificate.sentences()[-1].startswith("Assumed: No backbone or feature map")
    certified.save(tmp_path)
    assert "any backbone" in verify_model(tmp_path, apply, INITIAL, X, Y).sentences()[0]


def test_only_relearning_exposes_a_prior_fitted_to_the_bounds_rows(tmp_path, monkeypatch):
    options = {"prior_share": 0.5, "prior_epochs": 2, "epochs": 0, "samples": 100}
    certify_model(apply, INITIAL, X, Y, settings={}, **options).save(tmp_path / "honest")
    with monkeypatch.context() as patch:
        learn = Certifier.learn_prior

        def on_the_bounds_rows(certifier, *keys):
            return learn(replace(certifier, split=Split(*certifier.split[::-1])), *keys)

        patch.setattr(Certifier, "learn_prior", on_the_bounds_rows)
        certify_model(apply, INITIAL, X, Y, settings={}, **options).save(tmp_path / "fitted")
    assert "the learnt prior" in verify_model(tmp_path / "fitted", apply, INITIAL, X, Y).verdict
    honest = verify_model(tmp_path / "honest", apply, INITIAL, X, Y, relearn=True)
    assert "the learnt prior" not in honest.verdict
    with pytest.raises(VerificationError, match="is not the one that its split gives"):
        verify_model(tmp_path / "fitted", apply, INITIAL, X, Y, relearn=True)


def test_trained_parameters_may_start_the_posterior_but_not_centre_the_prior():
    with pytest.raises(InputError, match="voids the bound"):
        certify_model(apply, GOOD, X, Y, settings={})
    found = certify_model(apply, INITIAL, X, Y, settings={}, trained=GOOD, epochs=0)
    assert found.certificate["gibbs"].kl == pytest.approx(np.sum(GOOD["w"] ** 2) / 0.02)


def fitted_to_coin_flips():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2000, 100)), rng.integers(2, size=2000)
    w = np.linalg.lstsq(x, np.eye(2)[y] - 0.5)[0]
    assert 0.35 < np.mean((x @ w).argmax(axis=1) != y) < 0.45
    return {"w": w}, x, y


def test_a_prior_that_only_just_beats_guessing_on_its_own_rows_is_refused():
    keys = {"settings": {}, "prior_std": 1e-3, "epochs": 0}
    with pytest.raises(InputError, match=r"for guessing the commonest class.*voids the bound"):
        certify_model(apply, *fitted_to_coin_flips(), **keys)
    # The true error is a half, so this is the false bound that the refusal prevents.
    vouched = certify_model(apply, *fitted_to_coin_flips(), **keys, pretrained=True)
    assert vouched.certificate.bound < 0.5


def test_verifying_names_a_prior_that_would_be_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(own_model, "_seems_trained", lambda certifier: False)
        unguarded = certify_model(apply, *fitted_to_coin_flips(), settings={}, epochs=0, samples=99)
    unguarded.save(tmp_path)
    assert "beat guessing" in verify_model(tmp_path, apply, *fitted_to_coin_flips()).verdict


def test_random_weights_that_beat_guessing_are_taken_for_lucky():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    x = 0.4 * (2 * y[:, None] - 1) + rng.normal(size=(1000, 30))
    starts = rng.normal(size=(40, 30, 2))
    errors = np.mean((x @ starts).argmax(axis=2) != y, axis=1)
    lucky = starts[(errors > 0.3) & (errors < 0.45)][:3]
    assert len(lucky) == 3
    for w in lucky:
        found = certify_model(apply, {"w": w}, x, y, settings={}, epochs=0, samples=1000)
        direction = w[:, 1] - w[:, 0]
        risk = stats.norm.sf(0.4 * direction.sum() / np.linalg.norm(direction))
        assert found.certificate.bound > risk


@pytest.mark.parametrize(
    ("x", "y", "options", "words"),
    [
        (X, 2 * Y - 1, {}, "number the classes from 0"),
        (X, Y + 0.5, {}, "class number"),
        (X[1:], Y, {}, "one row of x"),
        (X * np.nan, Y, {}, "not finite"),
        (X, Y, {"prior_sd": 1}, "did you mean prior_std"),
        (X, Y, {"prior_share": 1e-6}, "with none"),
    ],
)
def test_bad_input_is_named(x, y, options, words):
    with pytest.raises(InputError, match=words):
        certify_model(apply, INITIAL, x, y, settings={}, **options)


def test_a_numpy_function_and_batch_norm_are_told_what_to_change():
    import flax.linen as nn

    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    x = rng.normal(size=(400, 3)) + 2 * y[:, None] - 1
    keys = {"settings": {}, "prior_std": 1.0, "epochs": 20, "samples": 2000, "pretrained": True}
    with pytest.raises(InputError, match=r"write it with jax\.numpy"):
        certify_model(lambda w, x: np.tanh(np.dot(x, w)), np.zeros((3, 2)), x, y, **keys)

    model = nn.Sequential([nn.BatchNorm(use_running_average=True), nn.Dense(2)])
    variables = model.init(jax.random.key(0), x[0])
    with pytest.raises(InputError, match="pass only the params"):
        certify_model(model.apply, variables, x, y, **keys)

    def apply(params, x):
        return model.apply(variables | {"params": params}, x)

    assert certify_model(apply, variables["params"], x, y, **keys).certificate.bound < 0.5


@pytest.mark.slow
def test_an_equinox_model_is_certified_and_can_be_called():
    mlp = eqx.nn.MLP(3, 2, width_size=8, depth=1, key=jax.random.key(0))
    found = certify_model(lambda model, x: model(x), mlp, X, Y, settings={}, prior_std=0.3)
    with jax.enable_x64(True):
        wrong = np.asarray(jax.vmap(found.single_draw)(X)).argmax(axis=1) != Y
    assert wrong.mean() == pytest.approx(found.certificate["single_draw"].empirical_risk)
    assert true_risk(GOOD["w"]) < found.certificate.bound < 0.35
