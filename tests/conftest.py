import gc
import os
import tempfile
from pathlib import Path

# Set before JAX loads, and inherited by every command that a test starts.
os.environ["JAX_PLATFORMS"] = "cpu"
_CACHE = Path(tempfile.gettempdir(), f"simcap-tests-{os.getuid()}")
os.environ["XDG_CACHE_HOME"] = str(_CACHE)

import jax  # noqa: E402
import pytest  # noqa: E402

# These meet the optimised code that users run. The others spend nearly all their time compiling.
_OPTIMISED = {
    "bounds",
    "kernels",
    "test_bias_variance.py",
    "test_double_descent.py",
    "test_factorizations.py",
    "test_logistic_margin.py",
    "test_pac_bayes_claims.py",
    "theory",
}
# Tracing makes many objects and little garbage.
gc.set_threshold(100_000, 20, 100)


@pytest.fixture(autouse=True)
def quick_compiler(request, monkeypatch):
    quick = _OPTIMISED.isdisjoint(request.path.parts[-2:])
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
