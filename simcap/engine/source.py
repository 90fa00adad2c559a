"""Checksums of the code that an experiment's draws, and their presentation, depend on."""

import ast
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from types import CodeType, FunctionType, ModuleType

from simcap.engine.experiment import Experiment

_PRESENTATION = ("draw", "files", "findings", "metrics", "panels", "statistics", "theory")
_NOT_SIMULATION = tuple(
    f"simcap.{name}" for name in ("engine", "errors", "plotting", "results", "theory")
)
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def source_checksum(kind: type[Experiment]) -> str:
    """Covers the experiment's module, and what it imports other than installed libraries.

    Comments, docstrings, layout and the hooks that only present results do not count.
    """
    if _parse(sys.modules.get(kind.__module__)) is None:  # typed at a prompt, or in a notebook
        members = (item for base in kind.__mro__ for item in vars(base).items())
        methods = (value for name, value in members if name not in _PRESENTATION)
        return _digest(_bytecode(methods, kind.__module__, set()))

    package = kind.__module__.partition(".")[0]
    modules, pending = {}, [kind.__module__]
    while pending:
        name = pending.pop()
        if name not in modules and (module := sys.modules.get(name)) and _counts(module, package):
            modules[name] = module
            pending += _dependencies(module)
    return _digest(sorted(map(_simulation_code, modules.values())))


def presentation_checksum(kind: type[Experiment]) -> str:
    """Covers the hooks whose output can be made again from the draws."""
    hooks = [getattr(kind, name) for name in _PRESENTATION]
    seen: set[FunctionType] = set()
    return _digest(text for hook in hooks for text in _bytecode([hook], hook.__module__, seen))


def _counts(module: ModuleType, package: str) -> bool:
    name = module.__name__
    # simcap's own namespace grows as its names load, so it is not followed.
    if name == "simcap" or name.startswith(_NOT_SIMULATION):
        return False
    path = getattr(module, "__file__", None) or _LIBRARIES[0]
    installed = path.startswith(_LIBRARIES) or "site-packages" in path
    return name.partition(".")[0] in ("simcap", package) or not installed


def _dependencies(module: ModuleType) -> Iterator[str]:
    for value in list(vars(module).values()):
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        if isinstance(home, str):
            yield home
    # An imported constant does not say where it came from.
    for node in getattr(_parse(module), "body", ()):
        if isinstance(node, ast.ImportFrom) and not str(node.module).startswith("simcap"):
            yield resolve_name("." * node.level + (node.module or ""), module.__package__)


@cache
def _parse(module: ModuleType) -> ast.Module | None:
    try:
        return ast.parse(inspect.getsource(module))
    except (OSError, TypeError):
        return None


@cache
def _simulation_code(module: ModuleType) -> str:
    body = getattr(_parse(module), "body", [])
    definitions = [node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    if module.__name__ == "__main__":  # a script's other lines only drive the run
        used = _names(definitions, ast.Load)
        body = [node for node in body if node in definitions or _names([node], ast.Store) & used]
    return "\n".join(_significant_lines(body))


def _significant_lines(body: list[ast.stmt], *, in_class: bool = False) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _significant_lines(node.body, in_class=True)
        elif isinstance(node, ast.FunctionDef):
            if not (in_class and node.name in _PRESENTATION):
                yield from (node.name, *map(ast.unparse, [node.args, *node.decorator_list]))
                yield from _significant_lines(node.body)
        elif not isinstance(node, ast.Import | ast.ImportFrom) and not _is_docstring(node):
            yield ast.unparse(node)


def _names(nodes: Iterable[ast.AST], context: type) -> set[str]:
    walked = (inner for node in nodes for inner in ast.walk(node))
    return {n.id for n in walked if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _bytecode(values: Iterable[object], module: str, seen: set[FunctionType]) -> Iterator[str]:
    """The functions of ``module`` among the values, with the globals of it that they use."""
    for value in values:
        if isinstance(value, FunctionType) and value.__module__ == module and value not in seen:
            seen.add(value)
            for code in _nested_code(value.__code__):
                used = [value.__globals__.get(name) for name in code.co_names]
                numbers = [each for each in used if isinstance(each, int | float | str)]
                constants = [c for c in code.co_consts if not isinstance(c, CodeType | frozenset)]
                yield repr((code.co_code, code.co_names, constants, numbers))
                yield from _bytecode(used, module, seen)


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
