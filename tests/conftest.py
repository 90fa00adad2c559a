import os
import tempfile
from pathlib import Path

# Set before JAX loads, and inherited by every command that a test starts.
os.environ["JAX_PLATFORMS"] = "cpu"
_CACHE = Path(tempfile.gettempdir(), f"simcap-tests-{os.getuid()}")
os.environ["XDG_CACHE_HOME"] = str(_CACHE)

import jax  # noqa: E402
import pytest  # noqa: E402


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
