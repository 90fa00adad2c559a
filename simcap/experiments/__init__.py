"""The built-in experiments: `DoubleDescent` is in ``double_descent.py``, and so on.

Each loads on first use, so that a run imports only the libraries that it needs.
"""

import pkgutil
from importlib import import_module
from typing import Any

_HOMES = {
    module.name.title().replace("_", ""): module.name for module in pkgutil.iter_modules(__path__)
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simcap.experiments' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
