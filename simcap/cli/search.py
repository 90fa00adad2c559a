"""A sweep whose sweeper, such as Optuna's, picks each job by the results of those before it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from simcap.cli import sweep
from simcap.cli.config import Overrides, Request, quoted
from simcap.cli.dispatch import Dispatcher, list_failures
from simcap.cli.folders import start_afresh
from simcap.cli.help import nested_keys
from simcap.cli.hydra_section import HydraSection
from simcap.cli.jobs import Job, experiment_class, options_of, output_folder
from simcap.cli.launch import Launcher
from simcap.cli.options import Options, refuse_forecasts
from simcap.cli.process import configure_jax
from simcap.cli.task import Task, one_line
from simcap.engine.contract import layout_of
from simcap.engine.mode import simulation_mode
from simcap.engine.sweeps import is_current
from simcap.errors import InputError, SimcapError, suggestion
from simcap.results import store
from simcap.results.files import locked
from simcap.results.layout import Layout
from simcap.results.sweep import Plan, job_folders, read_plan, record_plan

_RESULTS = "optimization_results.yaml"


def run_search(overrides: Overrides, section: HydraSection, *, fresh: bool = False) -> int:
    configs, swept = section.configs, overrides.swept
    base = next(overrides.each_request(configs))
    options, launcher = options_of(base), Launcher(configs, section.overrides, section.choice)
    if not launcher.in_process:
        configure_jax("cpu")
    _check(base, swept, options)
    folder = output_folder(base, overrides.out, f"{sweep.sweep_name(overrides)}-search").resolve()
    if fresh:
        start_afresh(folder)
    _drop_outdated(folder, base, swept)
    maximise = "maxim" in str(section.changed.get("sweeper.direction"))
    use_gpus = base.values.get("device") != "cpu"
    crew, arguments = launcher.crew(section.changed.get("sweeper.n_jobs", 1), use_gpus=use_gpus)
    if crew.pool and crew.pool.size == 1:  # a second trial would share the one worker's place
        arguments.append("hydra.sweeper.n_jobs=1")

    def trial(_: DictConfig) -> float:
        crew.join()
        chosen = Overrides.parse(HydraConfig.get().overrides.task, configs).values
        request = next(replace(overrides, values=overrides.values | chosen).each_request(configs))
        job = sweep.plan(request, swept, job_folders(folder), here=False)
        task = Task.of(request, folder / job.record.folder)
        with locked(folder / ".hydra" / task.name, wait=True):  # trials may draw the same keys
            if not job.finished_in(task.folder):
                task = Task.of(request, task.folder)
                task.run(progress=launcher.in_process)
                if task.failure:
                    raise InputError(f"{task.name}: {task.failure}; see {task.log}")
        # Only now, since another trial's record would drop a job that has not started.
        record_plan(folder, Plan(swept, [job.record]), lambda _: True)
        return _objective(task.folder, options, maximise=maximise)

    # A dotted key may be new to the config, which Hydra must be told.
    arguments += [f"{'++' if '.' in key else ''}{key}={overrides.texts[key]}" for key in swept]
    arguments += ["hydra.sweeper.params=null", f"hydra.sweep.dir={quoted(folder / '.hydra')}"]
    try:
        with crew:
            section.hand_over([*arguments, "--multirun"], trial, nested_keys(base))
    except SimcapError:
        raise
    except Exception as error:
        raise InputError(f"the search stopped: {one_line(error)[:400]}") from None
    return _conclude(folder, base, Dispatcher(HydraSection(configs), options, use_gpus))


def _drop_outdated(folder: Path, base: Request, swept: list[str]) -> None:
    kind = experiment_class(base)
    record_plan(folder, Plan(swept, []), partial(is_current, {kind.name: kind}))


def _check(base: Request, swept: list[str], options: Options) -> None:
    if not swept or "experiment" in swept or options.shards > 1:
        raise InputError(
            "a search takes one experiment, no shards, and keys to tune, as in "
            "'ridge=interval(0,1)'"
        )
    refuse_forecasts(options)
    job = Job.of(base)
    with simulation_mode():
        layout = layout_of(job.experiment, 1)
    metrics = layout.names("measured", "statistic")
    if options.objective not in metrics:
        raise InputError(f"the sweeper needs objective= with one of {', '.join(metrics)}")
    axes = layout.metrics[options.objective].axes
    if unknown := options.objective_cell.keys() - axes:
        axis = min(unknown)
        raise InputError(f"{options.objective} has no axis {axis}; {suggestion(axis, axes)}")


def _objective(folder: Path, options: Options, *, maximise: bool) -> float:
    """The metric's mean in the chosen cell, or its best mean along the axes that are left free."""
    result, name = store.load(folder), str(options.objective)
    means = result.summary[name].mean[_cell(result.layout, name, options.objective_cell)]
    if np.isnan(means).all():
        return -math.inf if maximise else math.inf
    return float(np.nanmax(means) if maximise else np.nanmin(means))


def _cell(layout: Layout, name: str, chosen: Mapping[str, Any]) -> tuple[int | slice, ...]:
    index: list[int | slice] = []
    for axis in layout.metrics[name].axes:
        values = np.asarray(layout.axes[axis].values).tolist()
        if axis in chosen and chosen[axis] not in values:
            raise InputError(
                f"objective.{axis}={chosen[axis]} is not on that axis, which goes from "
                f"{values[0]} to {values[-1]}; choose one of its values"
            )
        index.append(values.index(chosen[axis]) if axis in chosen else slice(None))
    return tuple(index)


def _conclude(folder: Path, base: Request, dispatcher: Dispatcher) -> int:
    requests = {folder / j.folder: base.with_values(j.settings) for j in read_plan(folder).jobs}
    finished = {path: each for path, each in requests.items() if (path / store.SUMMARY).exists()}
    failed = dispatcher.run({}, finished, folder)
    if (folder / ".hydra" / _RESULTS).exists():
        print(OmegaConf.to_yaml(OmegaConf.load(folder / ".hydra" / _RESULTS)), end="")
    sweep.conclude(folder, dispatcher.options)
    if failed:
        list_failures(failed, len(requests))
    return 1 if failed else 0
