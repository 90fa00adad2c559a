"""Which runs go into which panel, and under what labels."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from simcap.errors import InputError
from simcap.plotting.panels import Cell, is_map
from simcap.results.layout import Panel
from simcap.results.result import Result
from simcap.results.sweep import varying_keys


def arrange(results: list[Result], metric: str | None, split: Sequence[str] | None) -> list[Cell]:
    if len(results) == 1 and metric is None:
        return [Cell("", {"": results[0]}, panel) for panel in _available(results[0])]
    known = {key for result in results for key in result.manifest.settings}
    if unknown := set(split or ()) - known:
        raise InputError(f"panels={unknown.pop()} is not a key; use {', '.join(sorted(known))}")
    experiments = _grouped(results, lambda result: result.manifest.experiment)
    return [
        cell
        for name, runs in experiments.items()
        for cell in _compare(runs, metric, split, name if len(experiments) > 1 else "")
    ]


def _compare(
    runs: list[Result], metric: str | None, split: Sequence[str] | None, name: str
) -> Iterator[Cell]:
    """The panels for the runs of one experiment."""
    panel = _panel(runs, metric)
    keys = varying_keys([run.manifest.settings for run in runs])
    runs = sorted(runs, key=lambda run: [_rank(run.manifest.settings.get(key)) for key in keys])
    apart = keys[1:] if split is None else [key for key in keys if key in split]
    several_curves = len(runs[0].layout.metrics[panel.metrics[0]].axes) > 1
    if is_map(runs[0], panel.metrics[0]) or (several_curves and split is None):
        apart = keys
    overlaid = [key for key in keys if key not in apart]
    groups = _grouped(runs, lambda run: _label(run, apart))
    cells = {words: _labelled(group, overlaid) for words, group in groups.items()}
    peers = [pair for labelled in cells.values() for pair in labelled.items()]
    peers.sort(key=lambda pair: [_rank(pair[1].manifest.settings.get(key)) for key in overlaid])
    for words, labelled in cells.items():
        title = ", ".join(filter(None, [name.replace("_", " "), words]))
        yield Cell(title, labelled, panel, overlaid, peers)


def _available(run: Result) -> list[Panel]:
    """The run's panels. Until it is finished, it lacks the statistics taken across replicates."""
    whole = [panel for panel in run.layout.panels if set(panel.metrics) <= run.summary.keys()]
    return whole or [Panel((name,)) for name in run.summary]


def _panel(runs: list[Result], metric: str | None) -> Panel:
    first = _available(runs[0])[0]
    panel = first if metric is None and len(runs) == 1 else Panel((metric or first.metrics[0],))
    for run in runs:
        drawable = run.layout.names("measured", "statistic")
        if panel.metrics[0] not in drawable:
            raise InputError(
                f"metric={panel.metrics[0]} is not in {run.folder or run.manifest.experiment}; "
                f"choose from {', '.join(drawable)}"
            )
        if panel.metrics[0] not in run.summary:
            raise InputError(f"metric={panel.metrics[0]} needs {run.folder} to be finished first")
    return panel


def _grouped(runs: list[Result], name_of: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for run in runs:
        groups.setdefault(name_of(run), []).append(run)
    return groups


def _labelled(runs: list[Result], keys: list[str]) -> dict[str, Result]:
    labelled = {_label(run, keys): run for run in runs}
    if len(labelled) == len(runs):
        return labelled
    return {f"{i + 1}: {_label(run, keys)}".rstrip(": "): run for i, run in enumerate(runs)}


def _label(run: Result, keys: list[str]) -> str:
    values = {key: run.manifest.settings.get(key) for key in keys}
    return ", ".join(
        f"{k} = {v:.8g}" if isinstance(v, float) else f"{k} = {v}" for k, v in values.items()
    )


def _rank(value: Any) -> tuple[bool, Any]:
    return (False, value) if isinstance(value, int | float) else (True, str(value))
