"""``python -m simcap -m``: plan the jobs, run the missing ones, and report on them all."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from simcap.cli.config import Overrides, Request
from simcap.cli.dispatch import Dispatcher, list_failures
from simcap.cli.folders import start_afresh
from simcap.cli.hydra_section import HydraSection
from simcap.cli.jobs import Job, experiment_class, options_of, output_folder
from simcap.cli.options import Options, refuse_forecasts, refuse_objective
from simcap.cli.process import configure_jax
from simcap.engine.identity import folder_name, manifest_of, name_of
from simcap.engine.runner import prepare
from simcap.engine.settings import Settings
from simcap.engine.stored_run import earlier_run, is_finished
from simcap.engine.sweeps import is_current
from simcap.errors import InputError, SimcapError, StoreError
from simcap.results import store, sweep
from simcap.results.files import locked
from simcap.results.gathering import pooled
from simcap.results.manifest import Manifest
from simcap.results.report import failure_notes
from simcap.results.result import Result

# These do not change what a replicate is, so their jobs would all share one folder.
_NOT_SWEPT = Settings.keys_by_name().keys() - {"seed"}
_NAME_LIMIT = 255


@dataclass(frozen=True)
class Planned:
    """A job, with its manifest or else the error that it is already known to end in.

    The experiment is not kept, or a sweep would hold all its jobs' data at once.
    """

    request: Request
    record: sweep.Job
    outlook: Manifest | Exception

    @property
    def manifest(self) -> Manifest | None:
        return self.outlook if isinstance(self.outlook, Manifest) else None

    def finished_in(self, folder: Path) -> bool:
        kind = experiment_class(self.request)
        return self.manifest is not None and is_finished(kind, self.manifest, folder)


def run_sweep(overrides: Overrides, section: HydraSection, *, fresh: bool = False) -> int:
    requests = overrides.requests(section.configs)
    options = options_of(requests[0])
    _check(overrides, requests[0], options)
    dispatcher = Dispatcher(section, options, requests[0].values.get("device") != "cpu")
    if not dispatcher.in_process:
        configure_jax("cpu")  # loading data may start JAX, and the GPUs are the workers'
    folder = output_folder(requests[0], overrides.out, sweep_name(overrides))
    earlier = {} if fresh else sweep.job_folders(folder)
    planned = (
        plan(each, overrides.swept, earlier, here=dispatcher.in_process) for each in requests
    )
    jobs = {job.record.folder: job for job in planned}
    refusals = {name: j.outlook for name, j in jobs.items() if isinstance(j.outlook, SimcapError)}
    if len(refusals) == len(jobs):
        raise next(iter(refusals.values()))

    if fresh:
        start_afresh(folder)
    record(folder, list(jobs.values()), [key for key in overrides.swept if key != "experiment"])
    if overrides.out is None and not fresh:
        for neighbour in folder.parent.glob("sweep*"):
            with suppress(OSError, StoreError):  # then those jobs are simply computed again
                _adopt(jobs.values(), neighbour, folder)
    paths = {folder.resolve() / name: job for name, job in jobs.items()}
    finished = {path: job.request for path, job in paths.items() if job.finished_in(path)}
    missing = {p: (job.request, job.manifest) for p, job in paths.items() if p not in finished}
    print(f"{len(jobs)} jobs in {folder}: {len(finished)} done, {len(missing)} to run.")
    for name, refusal in refusals.items():
        print(f"simcap: {name} will fail: {refusal}", file=sys.stderr)
    for name in store.FIGURES if missing else ():  # they would leave the new jobs out
        (folder / name).unlink(missing_ok=True)

    failed = dispatcher.run(missing, finished, folder.resolve())
    try:
        if len({task.folder for task in failed}) < len(jobs):
            conclude(folder, options)
    finally:
        if failed:
            list_failures(failed, len(jobs))
    return 1 if failed else 0


def run_in_shards(request: Request, section: HydraSection, folder: Path) -> bool:
    """Get one run done through the launcher, and say whether it was."""
    dispatcher = Dispatcher(section, options_of(request), request.values.get("device") != "cpu")
    job, path = plan(request, [], {}, here=dispatcher.in_process), folder.resolve()
    if isinstance(job.outlook, Exception):
        raise job.outlook
    earlier_run(folder, job.outlook, experiment_class(request))
    if job.finished_in(path):
        failed = dispatcher.run({}, {path: request}, path)
    else:
        failed = dispatcher.run({path: (request, job.outlook)}, {}, path)
    if failed:
        list_failures(failed, 1)
    return not failed


def record(folder: Path, jobs: Sequence[Planned], swept: list[str]) -> None:
    """Add the jobs to the folder's list."""
    kinds = {kind.name: kind for kind in (experiment_class(job.request) for job in jobs)}
    listed = sweep.Plan(swept, [job.record for job in jobs])
    sweep.record_plan(folder, listed, partial(is_current, kinds))


def _check(overrides: Overrides, request: Request, options: Options) -> None:
    kind = experiment_class(request)
    for key in overrides.swept:
        if key in _NOT_SWEPT or (Options.key_for(key) and not kind.key_for(key)):
            raise InputError(
                f"{key} cannot be swept, as it does not change the draws; give one value"
            )
    for key, text in overrides.texts.items():
        if "interval(" in text and key in overrides.swept:
            raise InputError(f"{key}={text} needs hydra/sweeper=optuna; or list its values")
    refuse_objective(options)
    refuse_forecasts(options)


def plan(
    request: Request, swept: list[str], earlier: Mapping[tuple[str, str], str], *, here: bool
) -> Planned:
    """Name the job and check it; its sizes too, if it is to run ``here`` in this process."""
    kind = experiment_class(request)
    defaults = kind.defaults() | {"seed": Settings.seed}
    given = {
        key: value for key, value in request.values.items() if kind.key_for(key) or key == "seed"
    }
    name = alone = folder_name(given | {"seed": given.get("seed", Settings.seed)})
    settings = defaults | given
    outlook: Manifest | Exception
    try:
        job = Job.of(request)
        outlook = manifest_of(job.experiment, job.settings)
        name, alone = name_of(kind, outlook, swept), name_of(kind, outlook)
        settings = outlook.settings
        if here:
            configure_jax(job.settings.device)
            prepare(job.experiment, job.settings, stored=True)
    except Exception as caught:  # the job meets it again when it runs, and logs it
        outlook = caught
    name = f"{request.choice},{name}" if "experiment" in swept else name
    listed = sweep.Job(earlier.get((kind.name, alone), name), alone, kind.name, settings)
    return Planned(request, listed, outlook)


def sweep_name(overrides: Overrides) -> str:
    """Named by its keys and not their values, so that more values find the same folder."""
    keys = overrides.values.keys() - _NOT_SWEPT - {"experiment"}
    others = overrides.values.get("experiment", ())[1:]
    name = "-".join(["sweep", *others, *sorted(k for k in keys if not Options.key_for(k))])
    return name if len(name) < _NAME_LIMIT else folder_name({"sweep": name[len("sweep-") :]})


def _adopt(jobs: Iterable[Planned], neighbour: Path, folder: Path) -> None:
    """Copy the jobs that a neighbouring sweep has finished, as when a sweep gains a key."""
    theirs = sweep.job_folders(neighbour)
    for job in jobs:
        name = theirs.get((job.record.experiment, job.record.run))
        target = folder / job.record.folder
        if name and not target.exists() and job.finished_in(neighbour / name):
            with (
                tempfile.TemporaryDirectory(prefix=".", dir=folder) as tmp,
                locked(neighbour / name),
            ):
                shutil.copytree(neighbour / name, Path(tmp, "job")).rename(target)


def conclude(folder: Path, options: Options) -> None:
    """Say what failed within the jobs, and draw them together."""
    results = sweep.load_sweep(folder).results
    for name, result in results.items():
        for note in failure_notes(result):
            print(f"{name}: {note}")
    drawn = options.figures != "none"
    if drawn:
        _draw(folder, list(results.values()), options)
    print(f"Saved in {folder}: a folder per job" + f", and {', '.join(store.FIGURES)}" * drawn)


def _draw(folder: Path, results: list[Result], options: Options) -> None:
    from simcap.plotting.figures import plot, save

    apart = "seed" in options.figure.get("panels", ())
    figure = plot(results if apart else pooled(results), **options.figure)
    save(figure, map(folder.joinpath, store.FIGURES), options.figure.get("style", "paper"))
