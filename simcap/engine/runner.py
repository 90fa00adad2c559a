"""`run` and `replay`: from an experiment to its result."""

import logging
import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np

import simcap
from simcap.engine.computation import Computation
from simcap.engine.contract import layout_of
from simcap.engine.experiment import Experiment
from simcap.engine.hardware import require_working_memory, select_devices
from simcap.engine.identity import check_same_run, data_checksum, record_source
from simcap.engine.program import program_of
from simcap.engine.settings import DeviceChoice, Settings
from simcap.engine.source import source_checksum
from simcap.engine.tracing import simulation_mode
from simcap.errors import ContractError, InputError, StoreError
from simcap.results import store
from simcap.results.draws import DRAWS, Draws
from simcap.results.files import locked
from simcap.results.layout_file import describe_layout
from simcap.results.manifest import Manifest
from simcap.results.result import Result
from simcap.results.statistics import Summary, summarise

logger = logging.getLogger(__name__)


def run(
    experiment: Experiment,
    replicates: int | None = None,
    seed: int = Settings.seed,
    out: str | os.PathLike[str] | None = None,
    *,
    dtype: str | None = None,
    chunk_size: int | None = Settings.chunk_size,
    device: DeviceChoice = Settings.device,
    checkpoint_seconds: float = Settings.checkpoint_seconds,
    progress: bool = True,
) -> Result:
    """Simulate an experiment.

    Args:
        replicates: by default the experiment's own count.
        out: the run's folder. If it holds the same run, only what is missing is computed. None
            writes nothing.
        dtype: replaces the experiment's.
        chunk_size: replicates computed at once; by default sized to the device.
        device: ``auto`` (one GPU if there is one), ``cpu``, ``gpu`` or ``all``.
        progress: whether a long run shows a progress bar.
    """
    _require_experiment(experiment)
    experiment = experiment if dtype is None else experiment.replace(dtype=dtype)
    settings = Settings(
        replicates=experiment.default_replicates if replicates is None else replicates,
        seed=seed,
        chunk_size=chunk_size,
        device=device,
        checkpoint_seconds=checkpoint_seconds,
    )
    devices = select_devices(settings.device)
    with simulation_mode():
        layout = layout_of(experiment, settings.replicates)
        manifest = _manifest(experiment, settings)
        describe_layout(layout, manifest)
        program = program_of(experiment, layout, settings.seed)
        require_working_memory(program, devices[0])
        computation = Computation(program, devices, settings, manifest, progress)
        if out is None:
            draws = Draws(settings.replicates)
            computation.fill(draws)
            manifest.status = "complete"
            return Result(manifest, layout, draws.arrays, partial(_across, experiment))
        folder = Path(out).expanduser()
        manifest.source_checksums = [source_checksum(type(experiment))]
        _earlier_run(folder, manifest, experiment)  # a refusal should not leave even a lock file
        with locked(folder):
            result = _run_in_folder(folder, computation)
    if result.replicates == settings.replicates:
        return result
    return replace(result, draws={k: v[: settings.replicates] for k, v in result.draws.items()})


def replay(
    experiment: Experiment, index: int, seed: int = Settings.seed, *, device: DeviceChoice = "auto"
) -> dict[str, np.ndarray]:
    """The measurements of replicate ``index`` by itself: that row of any run with this seed."""
    _require_experiment(experiment)
    settings = Settings(seed=seed, device=device)
    if not (isinstance(index, int | np.integer) and 0 <= index < 2**32):
        raise InputError(f"index={index!r} is not allowed; give a whole number, at least 0")
    chosen = select_devices(settings.device)[0]
    with simulation_mode():
        program = program_of(experiment, layout_of(experiment, 1), settings.seed)
        require_working_memory(program, chosen)
        state = program.first_state(np.array([index]))
        for position in range(len(program.steps)):
            state = program.advance(position, state, chosen)
        return {name: values[0] for name, values in program.measurements(state).items()}


def is_finished(experiment: Experiment, settings: Settings, folder: Path) -> bool:
    """Whether `run` would find nothing to do, and nothing to say, in this folder."""
    try:
        stored = store.read_manifest(folder)
        if stored is None:
            return False
        check_same_run(folder, stored, _manifest(experiment, settings), experiment)
    except StoreError:
        return False
    return (
        stored.status == "complete"
        and stored.replicates >= settings.replicates
        and stored.source_checksums == [source_checksum(type(experiment))]
        and all((folder / name).exists() for name in (DRAWS, store.SUMMARY, *store.FIGURES))
    )


def _run_in_folder(folder: Path, computation: Computation) -> Result:
    manifest, program = computation.manifest, computation.program
    experiment, layout = program.experiment, program.layout
    stored = _earlier_run(folder, manifest, experiment)
    draws = Draws(manifest.replicates)
    if stored is not None:
        record_source(folder, stored, manifest)
        draws = store.stored_draws(folder, stored, layout, manifest.replicates)
        logger.info("%d replicates are already in %s.", np.count_nonzero(draws.done), folder)
        computation.take_over(stored)

    if stored is not None and stored.status == "complete" and draws.done.all():
        result = Result(stored, layout, draws.arrays, partial(_across, experiment), folder)
        if not (folder / store.SUMMARY).exists():
            store.finish(folder, result, _files(experiment, result))
    else:
        try:
            draws = computation.fill_stored(draws, folder)
            result = Result(manifest, layout, draws.arrays, partial(_across, experiment), folder)
            store.assemble(folder, result)
            store.finish(folder, result, _files(experiment, result))
        except BaseException as error:
            failed = isinstance(error, Exception)
            manifest.status = "failed" if failed else "interrupted"
            manifest.error = f"{type(error).__name__}: {error}" if failed else None
            with suppress(StoreError):
                store.write_manifest(folder, manifest)
            raise

    if not all((folder / name).exists() for name in store.FIGURES):
        from simcap.plotting.figures import save_run_figure

        save_run_figure(result, experiment.draw if experiment.has_own_figure() else None)
    return result


def _earlier_run(folder: Path, manifest: Manifest, experiment: Experiment) -> Manifest | None:
    """The manifest in the folder, if there is one. Raises unless the folder is free or ours."""
    stored = store.read_manifest(folder)
    if stored is None:
        store.refuse_foreign_files(folder, (store.SWEEP, *store.RUN_FILES))
    else:
        check_same_run(folder, stored, manifest, experiment)
    return stored


def _manifest(experiment: Experiment, settings: Settings) -> Manifest:
    return Manifest(
        experiment=experiment.name,
        experiment_version=experiment.version,
        parameters=experiment.as_dict(),
        seed=settings.seed,
        data_checksum=data_checksum(experiment),
        replicates=settings.replicates,
        own_figure=experiment.has_own_figure(),
        versions={
            "simcap": simcap.__version__,
            "jax": jax.__version__,
            "numpy": np.__version__,
            "python": platform.python_version(),
        },
    )


def _across(experiment: Experiment, result: Result) -> dict[str, Summary]:
    layout, count = result.layout, result.replicates
    names = layout.names("statistic")
    if not names:
        return {}
    weights = np.full(count, 1 / count) if result.weights is None else result.weights
    values = experiment.statistics(result.draws, weights)
    for name in names:
        if name not in values or np.shape(values[name]) != (count, *layout.shape(name)):
            raise ContractError(
                f"{type(experiment).__name__}.statistics must return {name} with shape "
                f"{(count, *layout.shape(name))}, a row per replicate"
            )
    return {
        name: summarise(layout, name, np.asarray(values[name]), result.weights) for name in names
    }


def _files(experiment: Experiment, result: Result) -> Mapping[str, bytes]:
    files = experiment.files(result)
    taken = (*store.RUN_FILES, store.SWEEP, store.LOG)
    for name, content in files.items():
        plain = Path(name).name == name and not name.startswith(".")
        if not plain or name in taken or not isinstance(content, bytes):
            raise ContractError(
                f"{type(experiment).__name__}.files returns {name!r}; give bytes, under a plain "
                "file name that the engine does not use"
            )
    return files


def _require_experiment(experiment: object) -> None:
    if not isinstance(experiment, Experiment):
        raise InputError(
            f"experiment={experiment!r} is not an experiment; pass an instance, such as "
            "simcap.experiments.DoubleDescent()"
        )
