"""Handing a sweep's jobs to one of Hydra's launchers."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import hydra
from omegaconf import DictConfig

from simcap.cli.config import CONF, Configs, quoted
from simcap.cli.process import show_messages
from simcap.cli.task import Task, one_line
from simcap.cli.workers import Pool, join, visible_gpus
from simcap.engine.hardware import core_count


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
        """Run the tasks and wait for them all, even if a worker dies."""
        scratch = folder / ".hydra"
        earlier = set(scratch.glob(".submitit/*"))
        try:
            self._sweep(tasks, scratch, use_gpus)
        except Exception as error:
            print(f"simcap: the launcher reports {one_line(error)[:400]}", file=sys.stderr)
            if self.kind == "JoblibLauncher":
                self._launch_again(tasks, folder, use_gpus)
            elif self.kind in ("SlurmLauncher", "LocalLauncher"):
                self._wait_for(set(scratch.glob(".submitit/*")) - earlier)

    def _sweep(self, tasks: Sequence[Task], scratch: Path, use_gpus: bool) -> None:
        # Hydra sweeps over positions in the list, so that only missing jobs are submitted.
        overrides = [f"+task=range({len(tasks)})", f"hydra.sweep.dir={quoted(scratch)}"]
        overrides += self.overrides
        gpus = visible_gpus() if use_gpus and not self.in_process else ()
        size = len(tasks) if self.kind == "LocalLauncher" else 0
        if self.kind == "JoblibLauncher":
            wanted = self.config.n_jobs if self.config.n_jobs > 0 else len(gpus) or core_count()
            size = min(wanted, len(tasks))
            # Asked for one worker, joblib would run a lone job in this very process.
            overrides.append(f"hydra.launcher.n_jobs={size if len(tasks) > 1 else 2}")
        parent, import_paths, progress = os.getpid(), self.configs.import_paths, self.in_process

        with tempfile.TemporaryDirectory(prefix="simcap-") as slots:
            pool = Pool(size, gpus, Path(slots), parent) if size else None

            def work(config: DictConfig) -> None:
                if os.getpid() != parent:
                    sys.path += [path for path in import_paths if path not in sys.path]
                    show_messages()
                    if pool:
                        join(pool)
                tasks[config.task].run(progress=progress)

            folder = self.configs.user_folder
            sys.argv[1:] = [
                *overrides,
                "--multirun",
                *([f"--config-dir={folder}"] if folder else []),
            ]
            os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, where Hydra would exit
            hydra.main(str(CONF), "config", version_base="1.3")(work)()

    def _launch_again(self, tasks: Sequence[Task], folder: Path, use_gpus: bool) -> None:
        """One worker's death ends joblib's whole pool. Any job then running may be the cause."""
        suspects = [task for task in tasks if task.started and not task.ended]
        if not suspects or len(tasks) == 1:
            return
        waiting = [task for task in tasks if not task.started]
        for group in filter(None, [waiting, *([task] for task in suspects)]):
            self.launch(group, folder, use_gpus=use_gpus)

    def _wait_for(self, submitted: set[Path]) -> None:
        """Hydra stops waiting at the first job that dies, while the others go on."""
        import submitit

        kind = submitit.SlurmJob if self.kind == "SlurmLauncher" else submitit.LocalJob
        for path in submitted:
            if any(path.glob("*_submitted.pkl")):
                kind(path.parent / "%j", path.name).wait()
