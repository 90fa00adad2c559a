"""A checksum of the code that an experiment's draws depend on."""

import ast
import hashlib
import inspect
import sys
from functools import cache
from types import ModuleType

from simcap.engine.experiment import Experiment

_PRESENTATION = {"draw", "panels", "theory", "statistics", "files", "metrics"}
_NOT_SIMULATION = tuple(
    f"simcap.{name}" for name in ("engine", "errors", "plotting", "results", "theory")
)


def source_checksum(kind: type[Experiment]) -> str:
    """Covers the experiment's module and what it imports from its own package and from simcap.

    Comments, docstrings, layout and the hooks that only present results do not count.
    """
    packages = {"simcap", kind.__module__.partition(".")[0]}
    modules: dict[str, ModuleType] = {}
    pending = [kind.__module__]
    while pending:
        name = pending.pop()
        if name in modules or name not in sys.modules or name.startswith(_NOT_SIMULATION):
            continue
        modules[name] = sys.modules[name]
        for value in vars(modules[name]).values():
            home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
            # simcap's own namespace grows as its names load, so it is not followed.
            if isinstance(home, str) and home != "simcap" and home.partition(".")[0] in packages:
                pending.append(home)
    dumps = sorted(map(_simulation_code, modules.values()))
    return hashlib.sha256("\n".join(dumps).encode()).hexdigest()[:16]


@cache
def _simulation_code(module: ModuleType) -> str:
    try:
        tree = ast.parse(inspect.getsource(module))
    except (OSError, TypeError):  # typed at a prompt, or in a notebook
        return ""
    scopes: list[ast.Module | ast.ClassDef] = [
        tree,
        *(node for node in tree.body if isinstance(node, ast.ClassDef)),
    ]
    for scope in scopes:
        for function in (node for node in scope.body if isinstance(node, ast.FunctionDef)):
            function.body = [node for node in function.body if not _is_docstring(node)]
        scope.body = [
            node
            for node in scope.body
            if not _is_docstring(node)
            and not isinstance(node, ast.Import | ast.ImportFrom)
            and not (scope is not tree and getattr(node, "name", None) in _PRESENTATION)
        ]
    return ast.unparse(tree)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
