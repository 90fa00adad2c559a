"""A layout on disk: its words in the manifest, and its arrays in ``layout.npz``."""

from pathlib import Path

import numpy as np

from simcap.results.files import REBUILD, damaged, read_arrays, write_arrays
from simcap.results.layout import Axis, Layout, Metric, Theory
from simcap.results.manifest import AxisRecord, Manifest, MetricRecord

LAYOUT = "layout.npz"


def describe_layout(layout: Layout, manifest: Manifest) -> None:
    """Fill in the manifest's account of the layout."""
    kinds = {name: theory.kind for name, theory in layout.theory.items()}
    manifest.panels = layout.panels
    manifest.axes = {
        name: AxisRecord(
            axis.label,
            axis.scale,
            tuple(axis.coordinates),
            {text: float(position) for text, position in axis.marks.items()},
        )
        for name, axis in layout.axes.items()
    }
    manifest.metrics = {
        name: MetricRecord(
            m.axes,
            m.label,
            m.scale,
            m.role,
            m.may_be_infinite,
            kinds.get(name),
            m.rounds_up,
            m.higher_is_better,
            m.sampling,
            m.peaks,
        )
        for name, m in layout.metrics.items()
    }


def write_layout(folder: Path, layout: Layout, stamp: str) -> None:
    arrays: dict[str, np.ndarray] = {}
    for axis in layout.axes:
        arrays |= layout.coordinates(axis)
    for name, metric in layout.metrics.items():
        if metric.applies is not None:
            arrays[f"{name}.applies"] = layout.applies(name)
    for name, theory in layout.theory.items():
        arrays[f"{name}.theory"] = np.asarray(theory.values)
        if theory.tail_index is not None:
            arrays[f"{name}.tail_index"] = np.asarray(theory.tail_index)
    write_arrays(folder / LAYOUT, arrays, stamp)


def read_layout(folder: Path, manifest: Manifest) -> Layout:
    arrays = read_arrays(folder / LAYOUT, manifest.stamp, REBUILD)
    try:
        axes = {
            name: Axis(
                arrays[name], a.label, a.scale, {c: arrays[c] for c in a.coordinates}, a.marks
            )
            for name, a in manifest.axes.items()
        }
        theory = {
            name: Theory(arrays[f"{name}.theory"], m.theory_kind, arrays.get(f"{name}.tail_index"))
            for name, m in manifest.metrics.items()
            if m.theory_kind
        }
    except KeyError as error:
        raise damaged(folder / LAYOUT, f"it lacks {error}", REBUILD) from None
    metrics = {
        name: Metric(
            m.axes,
            m.label,
            m.scale,
            m.role,
            arrays.get(f"{name}.applies"),
            m.may_be_infinite,
            m.rounds_up,
            m.higher_is_better,
            m.sampling,
            m.peaks,
        )
        for name, m in manifest.metrics.items()
    }
    return Layout(axes, metrics, theory, manifest.panels)
