import sys
from dataclasses import replace

import numpy as np
import pytest
from commands import ROOT, command

from benchmarks import gpu_check
from benchmarks.agreement import DIRECT, SINGLE, DisagreementError, agreement, relative_gaps
from simcap import experiments, learners
from simcap.errors import InputError

SCRIPT = (ROOT / "scripts/gpu_check.py",)
VALUES = np.linspace(1, 2, 9)


def check(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["gpu_check.py", *map(str, arguments)])
    return gpu_check.command()


def test_the_headlines_come_first_and_every_default_and_jax_learner_has_a_step():
    subjects = [name.partition(",")[0] for name in gpu_check.steps()]
    assert subjects[:4] == ["double_descent", "bias_variance"] * 2
    assert {getattr(experiments, name).name for name in experiments.__all__} <= set(subjects)
    checked = {type(learner).__name__ for learner, *_ in gpu_check.curves().values()}
    assert checked == set(learners.__all__) - {"Estimator", "Forest", "Learner"}


def test_a_failure_on_one_side_is_an_infinite_difference():
    gaps = relative_gaps(np.array([1.1, np.nan, np.nan, 0]), np.array([1, 2, np.nan, 0]), 1e-6)
    np.testing.assert_allclose(gaps, [0.1, np.inf, 0, 0])


def test_rounding_passes():
    ours = {"loss": VALUES * (1 + 1e-12), "residual": 1e-28 * VALUES}
    assert "reach 1e-12 in loss" in agreement(
        ours, {"loss": VALUES, "residual": 0 * VALUES}, DIRECT
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [
        (np.nan * VALUES, VALUES, SINGLE),
        (np.nan * VALUES, np.nan * VALUES, SINGLE),
        (np.append(VALUES[:-1], np.nan), VALUES, SINGLE),
        (VALUES, np.append(VALUES[:-1], np.inf), SINGLE),
        (1.1 * VALUES, VALUES, SINGLE),
        (VALUES.astype(np.float32) / 3, VALUES / 3, DIRECT),
        (np.append(VALUES[:-1], 2.0001), VALUES, DIRECT),
    ],
)
def test_anything_more_in_one_metric_fails(ours, theirs, tolerance):
    with pytest.raises(DisagreementError, match="in loss"):
        agreement({"fine": VALUES, "loss": ours}, {"fine": VALUES, "loss": theirs}, tolerance)


@pytest.mark.parametrize(("factor", "status"), [(1, 0), (np.nan, 1), (1 + 1e-5, 1)])
def test_a_step_fails_on_a_device_that_is_wrong(monkeypatch, factor, status):
    run = gpu_check.run

    def on_a_mock_gpu(*arguments, device, **options):
        result = run(*arguments, device="cpu", **options)
        draws = {name: factor * values for name, values in result.draws.items()}
        return replace(result, draws=draws) if device == "gpu" else result

    monkeypatch.setattr(gpu_check, "run", on_a_mock_gpu)
    assert check(monkeypatch, "--step=curve, Polynomial, against the CPU") == status


def test_a_solver_that_gives_nan_fails(monkeypatch):
    monkeypatch.setattr("jax.numpy.linalg.cholesky", lambda grams: np.nan * grams)
    assert check(monkeypatch, "--step=Cholesky solves, against NumPy", "--device=cpu") == 1


def test_the_status_is_0_only_once_every_step_has_passed_on_that_device(monkeypatch, tmp_path):
    script, report = tmp_path / "step.py", tmp_path / "report"
    monkeypatch.setattr(gpu_check, "_SCRIPT", script)
    options = (monkeypatch, "--only=Cholesky", "--out", report)
    script.write_text("print('close')")
    assert check(*options, "--minutes=0") == 3
    assert check(*options, "--device=cpu") == 0
    script.write_text("raise SystemExit('far')")
    assert [check(*options), check(*options), check(*options, "--device=cpu")] == [1, 1, 0]
    verdicts = [line.partition(": ")[2] for line in report.read_text().splitlines()]
    assert verdicts == ["passed on the CPU; close", *["FAILED; status 1: far"] * 2]
    with pytest.raises(InputError, match="no step"):
        check(*options, "--only=Colesky")


@pytest.mark.slow
def test_it_saves_as_it_goes_and_goes_on_from_there(tmp_path):
    for _ in range(2):
        command(tmp_path, "--device=cpu", "--only=Cholesky", "--out=report", program=SCRIPT)
    (line,) = (tmp_path / "report").read_text().splitlines()
    assert "passed on the CPU" in line
