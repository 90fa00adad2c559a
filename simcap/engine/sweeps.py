"""A sweep in this process: naming its jobs, and running them one after another."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from simcap.engine.experiment import Experiment
from simcap.engine.fingerprint import is_given
from simcap.engine.identity import manifest_of, name_of, run_name
from simcap.engine.runner import execute
from simcap.engine.settings import Settings
from simcap.engine.source import forget_checksums
from simcap.errors import SimcapError
from simcap.results import store, sweep
from simcap.results.files import user_path
from simcap.results.gathering import pooled

if TYPE_CHECKING:
    import xarray


def run_sweep(
    base: Experiment,
    changes: Sequence[Mapping[str, Any]],
    swept: list[str],
    replicates: int | None,
    out: str | os.PathLike[str] | None,
) -> "xarray.Dataset":
    """A job for each of the ``changes``, which hold a seed. All are checked before any runs."""
    from simcap.results.dataset import collect, dataset_of

    kind, folder = type(base), None if out is None else user_path(out)
    earlier = sweep.job_folders(folder) if folder else {}

    def built(keys: Mapping[str, Any]) -> tuple[Experiment, Settings]:
        experiment = base.with_values({key: value for key, value in keys.items() if key != "seed"})
        count = experiment.replicate_count(replicates)
        return experiment, Settings(replicates=count, seed=keys["seed"])

    jobs = {}
    for keys in changes:  # each is built again to run, or the sweep would hold all their data
        manifest = manifest_of(*built(keys))
        alone = name_of(kind, manifest)
        name = earlier.get((kind.name, alone), name_of(kind, manifest, swept))
        jobs[name] = keys, sweep.Job(name, alone, kind.name, manifest.settings)
    if folder is None:
        results = [execute(*built(keys), None, progress=True) for keys, _ in jobs.values()]
        return dataset_of(sweep.Sweep.of(results, swept))

    forget_checksums()
    plan = sweep.Plan(swept, [job for _, job in jobs.values()])
    sweep.record_plan(folder, plan, partial(is_current, {kind.name: kind}))
    for name, (keys, _) in jobs.items():
        execute(*built(keys), folder / name, progress=True, paint=None, heal=True)
    from simcap.plotting.figures import plot, save

    save(
        plot(pooled(sweep.load_sweep(folder).results.values())), map(folder.joinpath, store.FIGURES)
    )
    return collect(folder)


def is_current(kinds: Mapping[str, type[Experiment]], job: sweep.Job) -> bool:
    """Whether an earlier job's keys still name the same run, with the same version and data."""
    if job.experiment not in kinds or any(map(is_given, job.settings.values())):
        return True
    keys = dict(job.settings)
    seed = keys.pop("seed")
    with suppress(SimcapError, TypeError):  # its keys may be gone, or no longer allowed
        if run_name(kinds[job.experiment].from_dict(keys), seed) == job.run:
            return True
    print(
        f"simcap: {job.folder} is from another version or other data. It stays on disk, and is "
        "left out of the sweep.",
        file=sys.stderr,
    )
    return False
