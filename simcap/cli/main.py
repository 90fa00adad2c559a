"""``python -m simcap``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from simcap import __version__
from simcap.cli.process import configure_jax, importing, run_command
from simcap.errors import InputError

if TYPE_CHECKING:
    from simcap.cli.config import Request


def main() -> NoReturn:
    run_command(_command, on_stop="Finished work is saved; run the same command again to go on.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m simcap", description="Simulate how capacity shapes test error.", add_help=False
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="+experiment=NAME first")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep lists such as a=1,2")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder with experiment/*.yaml")
    parser.add_argument("-h", "--help", action="store_true", help="explain an experiment's keys")
    parser.add_argument("--version", action="version", version=f"simcap {__version__}")
    return parser


def _command() -> int:
    parser = _parser()
    arguments = parser.parse_intermixed_args()
    with importing():
        from simcap.cli.config import Configs, Overrides
        from simcap.cli.help import explanation, listing

    configs = Configs(arguments.config_dir)
    overrides = Overrides.parse(arguments.overrides)
    if not arguments.overrides or (arguments.help and "experiment" not in overrides.values):
        print(parser.format_help() if arguments.help else "", listing(configs), sep="")
        return 0
    requests = overrides.requests(configs)
    if arguments.help:
        print(explanation(requests[0]))
        return 0
    if arguments.multirun:
        from simcap.cli.sweep import run_sweep

        return run_sweep(requests, overrides, configs)

    for key in overrides.swept:
        raise InputError(
            f"{key} has several values; add -m to sweep them, or write a list as [a,b]"
        )
    for override in overrides.for_hydra:
        raise InputError(f"{override} applies to sweeps; add -m, or name a run's folder with out=")
    return _run_one(requests[0], overrides.out)


def _run_one(request: "Request", out: str | None) -> int:
    from simcap.cli.jobs import Job, output_folder
    from simcap.cli.report import report

    job = Job.of(request)
    folder = output_folder(request, out, job.name)
    configure_jax(job.settings.device)
    result = job.run(folder)
    print(report(result))
    if result.manifest.replicates > result.replicates:
        print(f"The folder keeps all {result.manifest.replicates:,} replicates computed so far.")
    names = ["draws.npz", "summary.csv", "figure.png", "figure.pdf", *result.manifest.files]
    print(f"Saved in {folder}: {', '.join(names)}")
    return 0
