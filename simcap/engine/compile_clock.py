"""How long JAX compiles inside a step that the engine runs as plain Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import get_ident
from typing import Any

import jax.monitoring

# Tracing is left out, because its events nest and would count twice.
_EVENTS = ("jaxpr_to_mlir_module_duration", "backend_compile_duration")


@contextmanager
def reporting_compilations(report: Callable[[float], None]) -> Iterator[None]:
    """Call ``report`` with the seconds of each compilation in this thread, as it ends."""
    thread = get_ident()

    def listen(event: str, duration_secs: float, **_: Any) -> None:
        if event.endswith(_EVENTS) and get_ident() == thread:
            report(duration_secs)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
