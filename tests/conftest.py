import os
import tempfile
from pathlib import Path

# Set before JAX loads, and inherited by every command that a test starts.
os.environ["JAX_PLATFORMS"] = "cpu"
_CACHE = Path(tempfile.gettempdir(), f"simcap-tests-{os.getuid()}")
os.environ["XDG_CACHE_HOME"] = str(_CACHE)

import jax  # noqa: E402
import pytest  # noqa: E402

_PLUMBING = {"test_contract.py", "test_docs.py"}


@pytest.fixture(autouse=True)
def quick_compiler(request, monkeypatch):
    """Spare the optimiser's time in tests of plumbing. Numerics meet the code that users run."""
    folder, name = request.path.parent.name, request.path.name
    quick = folder in {"cli", "engine", "plotting", "results"} or name in _PLUMBING
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(quick))
    jax.config.update("jax_disable_most_optimizations", quick)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def no_figures(monkeypatch):
    """Leave figures empty, in tests that make many folders and look at none of them."""

    def touch(result, draw):
        for name in ("figure.png", "figure.pdf"):
            (result.folder / name).touch()

    monkeypatch.setattr("simcap.plotting.figures.save_run_figure", touch)


@pytest.fixture
def x64():
    """Float64 and strict rank promotion, for tests that call kernels directly."""
    with jax.enable_x64(True), jax.numpy_rank_promotion("raise"):
        yield
