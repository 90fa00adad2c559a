"""An experiment that breaks the contract, or a bad value, gets an error that names the fix."""

import dataclasses
import random

import jax.numpy as jnp
import numpy as np
import pytest
from toys import Ramp, Slow, SlowStages

import simcap
from simcap.errors import ContractError, InputError
from simcap.experiments import DoubleDescent


def variant(base=Ramp, **methods):
    return type("Faulty", (base,), methods)()


def branching(self, key):
    return {"height": jnp.ones(3) if self.slope > 0 else jnp.zeros(3)}


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"replicate": lambda s, k: {"height": jnp.ones(4)}}, r"shape \(4,\).*give \(3,\)"),
        ({"replicate": lambda s, k: {"hight": jnp.ones(3)}}, "hight.*declares.*height"),
        ({"replicate": lambda s, k: jnp.ones(3)}, "must return a dict"),
        ({"replicate": lambda s, k: {"height": [1.0, 2.0, 3.0]}}, "one array of real numbers"),
        ({"replicate": lambda s, k: {"height": "tall"}}, "not an array"),
        ({"replicate": branching}, r"test_contract_errors.py:\d+.*slope > 0.*traceable = False"),
        ({"replicate": lambda s, k: {"height": np.sin(s.slope)}}, "jax.numpy"),
        ({"replicate": lambda s, k: {"height": jnp.ones(s.slope)}}, "static=True"),
        ({"replicate": lambda s, k: jnp.ones(3).__setitem__(0, 1)}, r"x\.at\[i\]\.set"),
        ({"replicate": lambda s, k: {"height": random.random()}}, "jax.random from the key"),
        ({"metrics": lambda s: {"height": ("y",)}}, r"axis 'y'.*\['x'\]"),
        ({"metrics": lambda s: {"x": ()}}, "cannot name an axis or metric 'x'"),
        ({"metrics": lambda s: {"height": ("x",), "log_weight": ("x",)}}, "no axes"),
        ({"axes": lambda s: {"x": [1, 1, 2]}}, "repeats a value"),
        ({"axes": lambda s: {"x": [None, 1, 2]}}, "numbers or strings"),
        ({"theory": lambda s: {"height": np.ones(5)}}, r"shape \(5,\) for height"),
        ({"panels": lambda s: [simcap.Panel(("width",))]}, "panels lists"),
        ({"base": simcap.Experiment}, r"must define metrics\(self\)"),
    ],
)
def test_contract_faults_are_named_before_any_folder_is_made(methods, message, tmp_path):
    with pytest.raises(ContractError, match=message):
        simcap.run(variant(**methods), 2, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_plain_python_is_checked_too():
    with pytest.raises(ContractError, match=r"shape \(3,\)"):
        simcap.run(variant(Slow, replicate=lambda s, k: {"value": [1, 2, 3]}), 2)
    with pytest.raises(ContractError, match="cannot be checkpointed"):
        simcap.run(variant(SlowStages, start=lambda s, k: {"model": object()}), 2)


def test_a_key_cannot_take_one_of_the_engines_names():
    with pytest.raises(ContractError, match="key named seed"):

        class Seeded(simcap.Experiment):
            seed: int = 0


@pytest.mark.parametrize(
    "values",
    [
        {"noise_var": -1},
        {"noise_var": float("nan")},
        {"noise_var": float("inf")},
        {"n_train": 2.5},
        {"n_train": True},
        {"n_train": None},
        {"max_features": 0},
        {"test": "fresh"},
        {"dtype": "float16"},
    ],
)
def test_bad_values_name_their_key(values):
    with pytest.raises(InputError, match=f"^{next(iter(values))}=.* give "):
        DoubleDescent(**values)


def test_a_subclass_can_change_a_default_and_keep_its_limits():
    class Small(DoubleDescent):
        n_train = 7
        noise_var: float = 1.0

    assert (Small().n_train, Small().noise_var, DoubleDescent().n_train) == (7, 1, 50)
    with pytest.raises(InputError, match="at least 0"):
        Small(noise_var=-1)


def test_experiments_are_immutable_values_that_take_any_spelling_of_a_number():
    experiment = DoubleDescent(n_train=1e2, noise_var=np.float32(1), n_test=np.int64(7))
    assert {experiment} == {DoubleDescent(n_train=100, noise_var=1, n_test=7)}
    assert type(experiment.n_train) is int
    with pytest.raises(dataclasses.FrozenInstanceError):
        experiment.n_train = 3


@pytest.mark.parametrize(
    ("experiment", "options", "message"),
    [
        (DoubleDescent(n_train=10**6), {}, "n_train=1000000 needs about .* lower n_train"),
        (DoubleDescent(n_train=10**12), {}, "lower n_train"),
        (DoubleDescent(n_test=10**12, test="points"), {}, "lower n_test"),
        (simcap.experiments.BiasVariance(max_degree=10**7), {}, "lower max_degree"),
        (DoubleDescent(), {"replicates": 4e9}, r"lower replicates to \d+"),
        (DoubleDescent(), {"replicates": 0}, "replicates=0"),
        (DoubleDescent(), {"seed": -1}, "seed=-1"),
        (DoubleDescent(), {"device": "gpu"}, "finds no GPU"),
        (DoubleDescent, {}, "pass an instance"),
    ],
)
def test_what_cannot_run_is_refused_before_compiling(
    experiment, options, message, tmp_path, monkeypatch
):
    monkeypatch.delattr("simcap.engine.program.compile_step")
    with pytest.raises(InputError, match=message):
        simcap.run(experiment, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
