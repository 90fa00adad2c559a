"""``python -m simcap -m``: plan the jobs, run the missing ones, and report on them all."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from simcap.cli.config import Configs, Overrides, Request
from simcap.cli.jobs import Job, experiment_class, output_folder
from simcap.cli.launch import Launcher, Task
from simcap.cli.process import configure_jax
from simcap.engine.contract import layout_of
from simcap.engine.hardware import select_devices
from simcap.engine.identity import folder_name
from simcap.engine.settings import Settings
from simcap.engine.stored_run import is_finished
from simcap.engine.tracing import simulation_mode
from simcap.errors import InputError, SimcapError, StoreError
from simcap.results import store, sweep
from simcap.results.files import locked

# These do not change what a replicate is, so their jobs would all share one folder.
_NOT_SWEPT = Settings.keys_by_name().keys() - {"seed"}


@dataclass(frozen=True)
class Planned:
    request: Request
    record: sweep.Job
    refusal: SimcapError | None = None


def run_sweep(overrides: Overrides, configs: Configs) -> int:
    requests = overrides.requests(configs)
    for key in _NOT_SWEPT & set(overrides.swept):
        raise InputError(f"{key} cannot be swept, as it does not change the draws; give one value")
    for override in overrides.for_hydra:
        if override.lstrip("+").startswith(("hydra.sweep", "hydra/sweep", "hydra.run")):
            raise InputError(f"{override} is not used; name the folder with out= and sweep key=a,b")
    launcher = Launcher(configs, overrides.for_hydra)
    mixed = "experiment" in overrides.swept
    jobs = list(
        {(job := _plan(request, mixed)).record.folder: job for request in requests}.values()
    )
    valid = [job for job in jobs if job.refusal is None]
    if not valid:
        raise jobs[0].refusal or AssertionError
    device = Job.of(valid[0].request).settings.device
    if launcher.in_process:
        configure_jax(device)
        select_devices(device)

    folder = output_folder(requests[0], overrides.out, _sweep_name(overrides))
    swept = [key for key in overrides.swept if key != "experiment"]
    sweep.record_plan(folder, sweep.Plan(swept, [job.record for job in jobs]))
    tasks = [Task(job.request, folder.resolve() / job.record.folder) for job in jobs]
    if overrides.out is None:
        for task in tasks:
            _adopt(task)
    missing = [task for task in tasks if not _finished(task)]
    print(
        f"{len(tasks)} jobs in {folder}: {len(tasks) - len(missing)} done, {len(missing)} to run."
    )
    for job in jobs:
        if job.refusal:
            print(f"simcap: {job.record.folder} will fail: {job.refusal}", file=sys.stderr)

    broke = None
    if missing:
        try:
            launcher.launch(missing, folder.resolve(), use_gpus=device != "cpu")
        except Exception as error:  # a worker was killed, or the cluster refused the jobs
            broke = " ".join(f"{type(error).__name__}: {error}".split())[:400]
    failed = [task for task in missing if task.failure() or not _complete(task)]
    if broke:
        print(f"simcap: the launcher stopped: {broke}", file=sys.stderr)
    try:
        if len(failed) < len(tasks):
            _draw(folder)
    finally:
        if failed:
            _list_failures(failed, len(tasks), folder)
    return 1 if failed else 0


def _plan(request: Request, mixed: bool) -> Planned:
    kind = experiment_class(request)
    prefix = f"{request.choice}," if mixed else ""
    try:
        job = Job.of(request)
        with simulation_mode():
            layout_of(job.experiment, job.settings.replicates)
        settings = job.experiment.as_dict() | {"seed": job.settings.seed}
        return Planned(request, sweep.Job(prefix + job.name, kind.name, settings))
    except SimcapError as refusal:
        defaults = kind.defaults() | {"seed": Settings.seed}
        given = {key: value for key, value in request.values.items() if key in defaults}
        name = folder_name(given | {"seed": given.get("seed", Settings.seed)})
        return Planned(request, sweep.Job(prefix + name, kind.name, defaults | given), refusal)


def _sweep_name(overrides: Overrides) -> str:
    """Named by its keys and not their values, so that more values find the same folder."""
    keys = overrides.values.keys() - _NOT_SWEPT - {"experiment"}
    choices = overrides.values["experiment"][1:]
    return "-".join(["sweep", *choices, *sorted(keys)])


def _adopt(task: Task) -> None:
    """Copy the job from a neighbouring sweep that has it, as when a sweep gains a key."""
    if task.folder.exists():
        return
    for neighbour in task.folder.parents[1].glob("sweep*"):
        source = neighbour / task.folder.name
        if source.exists() and _finished(Task(task.request, source)):
            scratch = tempfile.TemporaryDirectory(prefix=".", dir=task.folder.parent)
            with suppress(OSError, StoreError), scratch, locked(source):
                shutil.copytree(source, Path(scratch.name, "job")).rename(task.folder)
                return


def _finished(task: Task) -> bool:
    try:
        job = Job.of(task.request)
        return is_finished(job.experiment, job.settings, task.folder)
    except SimcapError:
        return False


def _complete(task: Task) -> bool:
    try:
        manifest = store.read_manifest(task.folder)
        wanted = Job.of(task.request).settings.replicates
    except SimcapError:
        return False
    return manifest is not None and manifest.status == "complete" and manifest.replicates >= wanted


def _draw(folder: Path) -> None:
    from simcap.plotting.figures import plot, save

    save(plot(folder), [folder / name for name in store.FIGURES])
    print(f"Saved in {folder}: a folder per job, and {', '.join(store.FIGURES)}")


def _list_failures(failed: Sequence[Task], total: int, folder: Path) -> None:
    lines = [f"simcap: {len(failed)} of {total} jobs failed; the same command tries them again."]
    for task in failed:
        lines.append(f"  {task.folder.name}: {task.failure() or 'it did not finish'}")
        lines.append(f"    see {folder / task.folder.name / store.LOG}")
    print("\n".join(lines), file=sys.stderr)
