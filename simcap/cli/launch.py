"""Handing a sweep's jobs to one of Hydra's launchers."""

import logging
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import hydra
from omegaconf import DictConfig

from simcap.cli.config import CONF, Configs, Request, quoted
from simcap.cli.jobs import Job
from simcap.cli.process import configure_jax, show_messages
from simcap.cli.report import report
from simcap.cli.workers import Pool, join, visible_gpus
from simcap.engine.hardware import core_count
from simcap.engine.runner import execute
from simcap.results.store import LOG

_FAILED = "Failed: "


@dataclass(frozen=True)
class Task:
    """A job as it travels to a worker: plain values, which the worker checks and builds again."""

    request: Request
    folder: Path

    def run(self, *, progress: bool) -> None:
        """Run the job. Whatever happens goes into its log, and nothing is raised."""
        try:
            with _logging_to(self.folder / LOG) as log:
                log.info("Started %s.", datetime.now().isoformat(" ", "seconds"))
                try:
                    job = Job.of(self.request)
                    configure_jax(job.settings.device)
                    result = execute(job.experiment, job.settings, self.folder, progress=progress)
                    log.info("%s", report(result))
                    outcome = "done"
                except Exception as error:
                    reason = " ".join(f"{type(error).__name__}: {error}".split())
                    log.error("%s%s%s", traceback.format_exc(), _FAILED, reason)
                    outcome = "failed"
        except OSError as error:
            outcome = f"failed, and cannot write its log ({error.strerror})"
        print(f"{self.folder.name}: {outcome}", flush=True)

    def failure(self) -> str | None:
        """Why the latest attempt failed, if the log says."""
        with suppress(OSError, IndexError):
            last = (self.folder / LOG).read_text("utf-8", "replace").splitlines()[-1]
            if last.startswith(_FAILED):
                return last.removeprefix(_FAILED)
        return None


class Launcher:
    """The launcher that the ``hydra/launcher`` overrides choose."""

    def __init__(self, configs: Configs, overrides: Sequence[str]) -> None:
        self.configs, self.overrides = configs, list(overrides)
        self.config = configs.compose(overrides, with_hydra=True).hydra.launcher
        self.kind = self.config._target_.rpartition(".")[2]

    @property
    def in_process(self) -> bool:
        return self.kind == "BasicLauncher"

    def launch(self, tasks: Sequence[Task], folder: Path, *, use_gpus: bool) -> None:
        """Run the tasks and wait for them. The launcher's own files go under ``folder``."""
        parent, import_paths, in_process = os.getpid(), self.configs.import_paths, self.in_process
        arguments = [*self.overrides, f"hydra.sweep.dir={quoted(folder / '.hydra')}"]
        if self.configs.user_folder:
            arguments.append(f"--config-dir={self.configs.user_folder}")
        gpus = visible_gpus() if use_gpus and not in_process else ()
        size = len(tasks) if self.kind == "LocalLauncher" else 0
        if self.kind == "JoblibLauncher":
            wanted = self.config.n_jobs if self.config.n_jobs > 0 else len(gpus) or core_count()
            size = min(wanted, len(tasks))
            arguments.append(f"hydra.launcher.n_jobs={size}")

        with tempfile.TemporaryDirectory(prefix="simcap-") as slots:
            pool = Pool(size, gpus, Path(slots), parent) if size else None

            def work(config: DictConfig) -> None:
                if os.getpid() != parent:
                    sys.path += [path for path in import_paths if path not in sys.path]
                    show_messages()
                    if pool:
                        join(pool)
                tasks[config.task].run(progress=in_process)

            # Hydra sweeps over positions in the list, so that only missing jobs are submitted.
            sys.argv[1:] = ["--multirun", f"+task=range({len(tasks)})", *arguments]
            os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, where Hydra would exit
            hydra.main(str(CONF), "config", version_base="1.3")(work)()


@contextmanager
def _logging_to(path: Path) -> Iterator[logging.Logger]:
    """A logger for this file alone. The engine's messages go there too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8")
    own, engine = logging.Logger("job"), logging.getLogger("simcap")
    own.addHandler(handler)
    engine.addHandler(handler)
    try:
        yield own
    finally:
        engine.removeHandler(handler)
        handler.close()
