"""``python -m simcap``."""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from simcap import __version__
from simcap.cli.painter import waiting_painter
from simcap.cli.process import configure_jax, importing, run_command
from simcap.errors import InputError

if TYPE_CHECKING:
    from simcap.cli.config import Configs, Overrides
    from simcap.cli.hydra_section import HydraSection
    from simcap.cli.options import Options
    from simcap.engine.stored_run import Paint
    from simcap.results.result import Result

_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def main() -> NoReturn:
    run_command(_command, on_stop="Finished work is saved; run the same command again to go on.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m simcap", description="Simulate how capacity shapes test error.", add_help=False
    )
    add = parser.add_argument
    add("overrides", nargs="*", metavar="key=value", help="+experiment=NAME first")
    add("-m", "--multirun", action="store_true", help="sweep lists such as a=1,2")
    add("-cd", "--config-dir", type=Path, help="a folder with experiment/*.yaml")
    add("-h", "--help", action="store_true", help="explain an experiment's keys")
    add("--list", type=Path, nargs="?", const="outputs", metavar="DIR", help="list the runs in it")
    add("--from", type=Path, dest="source", metavar="RUN", help="take the keys of a stored run")
    add("--fresh", action="store_true", help="first move the folder's results into earlier-N/")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config in place of running")
    add("--resolve", action="store_true", help="fill in what --cfg hydra interpolates")
    add("-p", "--package", help="the part of the config that --cfg prints")
    add("-i", "--info", nargs="?", const="all", choices=_INFO, help="Hydra's account of itself")
    add("-sc", "--shell-completion", action="store_true", help="with install=bash, zsh or fish")
    add("--version", action="version", version=f"simcap {__version__}")
    return parser


def _command() -> int:
    parser = _parser()
    arguments, unknown = parser.parse_known_intermixed_args()
    if unknown:
        raise InputError(f"{unknown[0]} is not supported; --help lists the flags")
    if (arguments.resolve or arguments.package) and not arguments.cfg:
        raise InputError("--resolve and --package go with --cfg; add --cfg job, hydra or all")
    asks = ("help", "cfg", "info", "list", "shell_completion")
    if any(map(vars(arguments).get, asks)) or not (arguments.overrides or arguments.source):
        with importing():
            from simcap.cli.explain import complete, explain

        if arguments.shell_completion:
            complete(parser, arguments)
        else:
            explain(parser, arguments, *_parsed(arguments))
        return 0
    undrawn = arguments.multirun or {"figures=none", "figures=sweep"} & set(arguments.overrides)
    with nullcontext(None) if undrawn else waiting_painter() as paint:
        return _run(arguments, paint)


def _parsed(arguments: argparse.Namespace) -> tuple["Configs", "Overrides"]:
    with importing():
        from simcap.cli.config import Configs, Overrides
        from simcap.cli.folders import taken_from

    configs = Configs(arguments.config_dir)
    overrides = Overrides.parse(arguments.overrides, configs)
    if arguments.source:
        overrides = taken_from(arguments.source, overrides, configs)
    return configs, overrides


def _run(arguments: argparse.Namespace, paint: "Paint | None") -> int:
    configs, overrides = _parsed(arguments)
    from simcap.cli.hydra_section import HydraSection

    section = HydraSection.of(configs, overrides)
    if not (arguments.multirun or section.multirun):
        return _run_one(overrides, section, paint, fresh=arguments.fresh)
    from simcap.cli.config import Overrides
    from simcap.cli.search import run_search
    from simcap.cli.sweep import run_sweep

    section.check_use(sweep=True, launched=True)
    whole = Overrides.parse([*section.params, *arguments.overrides], configs)
    out = whole.out or section.folder("sweep")
    overrides = replace(whole, stored=overrides.stored, out=out)
    return (run_search if section.searches else run_sweep)(
        overrides, section, fresh=arguments.fresh
    )


def _run_one(
    overrides: "Overrides", section: "HydraSection", paint: "Paint | None", *, fresh: bool
) -> int:
    with importing():
        from simcap.cli.folders import start_afresh
        from simcap.cli.jobs import Job, options_of, output_folder
        from simcap.cli.options import refuse_objective
        from simcap.cli.plot import write_figure
        from simcap.engine.runner import execute, prepare
        from simcap.results import store
        from simcap.results.report import report

    if key := next(iter(overrides.swept), None):
        raise InputError(f"{key} has several values; add -m to sweep them, or write [a,b]")
    (request,) = overrides.requests(section.configs)
    options = options_of(request)
    section.check_use(sweep=False, launched=options.shards > 1)
    refuse_objective(options)
    configure_jax(
        "cpu" if "launcher._target_" in section.changed else str(request.values.get("device"))
    )
    job = Job.of(request)
    folder = output_folder(request, overrides.out or section.folder("run"), job.name)
    if fresh:
        prepare(job.experiment, job.settings.replace(device="auto"), stored=True)  # may refuse
        start_afresh(folder)
    if options.shards > 1:
        from simcap.cli.sweep import run_in_shards

        if not run_in_shards(request, section, folder):
            return 1
        result = store.load(folder)
    else:
        paint = paint if options.figures == "all" else None
        result = execute(job.experiment, job.settings, folder, progress=True, paint=paint)

    print(report(result))
    if result.manifest.replicates > result.replicates:
        print(f"The folder keeps all {result.manifest.replicates:,} replicates computed so far.")
    styled = write_figure([folder], None, None, dict(options.figure)) if options.figure else []
    figures = [*store.FIGURES * store.has_figures(folder), *(path.name for path in styled)]
    names = [store.DRAWS, store.SUMMARY, *dict.fromkeys(figures), *result.manifest.files]
    print(f"Saved in {folder}: {', '.join(names)}")
    _print_forecasts(result, options)
    return 0


def _print_forecasts(result: "Result", options: "Options") -> None:
    import simcap

    if options.extrapolate:
        table = simcap.extrapolate(result, options.extrapolate)
        print(f"\nThe forecast, with its 90% interval:\n{table.to_string(index=False)}")
    if options.rows_needed is not None:
        print(f"\n{simcap.rows_needed(result, options.rows_needed)}")
