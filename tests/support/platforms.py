"""Running on any device the branches that are written for a GPU."""

from unittest import mock


def with_gpu_branches(function):
    """Jitted functions remember their branches, so give them static arguments of their own."""

    def patched(*arguments):
        with (
            mock.patch("jax.default_backend", return_value="gpu"),
            mock.patch("jax.lax.platform_dependent", lambda *a, cpu, default: default(*a)),
        ):
            return function(*arguments)

    return patched
