"""``simcap-plot``: draw saved runs and sweeps, without simulating."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from simcap.cli.process import run_command
from simcap.errors import InputError

if TYPE_CHECKING:
    from simcap.plotting.figures import Figure
    from simcap.plotting.style import Style

_FORMATS = ("png", "pdf", "svg")


def main() -> NoReturn:
    run_command(_command)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("simcap-plot", description=__doc__.partition(": ")[2])
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="runs or sweeps; several are compared")
    add(
        "-o",
        "--out",
        type=Path,
        help="the file; by default figure.* in the one folder, or comparison.*",
    )
    add("--format", nargs="+", choices=_FORMATS, help="by default --out's ending, or png and pdf")
    add("--metric", help="draw this metric only")
    add("--panels", nargs="+", metavar="KEY", help="a panel for each value of these keys")
    add("--overlay", dest="panels", action="store_const", const=[], help="all curves in one panel")
    add("--scale", choices=("linear", "log"), help="of the y axis")
    add("--size", nargs=2, type=float, metavar=("WIDTH", "HEIGHT"), help="in inches")
    add("--style", choices=("paper", "slides"), default="paper")
    return parser


def _command() -> int:
    arguments = _parser().parse_args()
    from simcap.plotting.figures import plot, save
    from simcap.results.store import read_manifest

    if arguments.size and not all(1 <= inches <= 100 for inches in arguments.size):
        raise InputError("--size takes a width and a height between 1 and 100 inches")
    first, *others = arguments.folders
    stem = Path("comparison") if others else first / "figure"
    figure = None
    manifest = None if others else read_manifest(first)
    if manifest and manifest.own_figure:
        figure = None if arguments.metric else _built_in_figure(first, arguments.style)
        if figure is None:  # the experiment's own figure cannot be drawn again, so it must stay
            stem = first / "metrics"
        elif arguments.size:
            figure.set_size_inches(arguments.size)
    if figure is None:
        options = {key: getattr(arguments, key) for key in ("metric", "panels", "scale", "size")}
        figure = plot(*arguments.folders, style=arguments.style, **options)
    paths = _paths(arguments.out or stem, arguments.format)
    save(figure, paths, arguments.style)
    print(f"Saved {', '.join(map(str, paths))}")
    return 0


def _paths(out: Path, formats: list[str] | None) -> list[Path]:
    if out.is_dir():
        out /= "figure"
    if not out.parent.is_dir():
        raise InputError(f"--out {out} is in a folder that does not exist; make {out.parent} first")
    ending = out.suffix[1:].lower()
    if ending in _FORMATS:
        return [out.with_suffix(f".{each}") for each in formats] if formats else [out]
    if ending.isalpha():
        raise InputError(f"--out {out} has an unknown ending; use {', '.join(_FORMATS)} or none")
    return [Path(f"{out}.{each}") for each in formats or ("png", "pdf")]


def _built_in_figure(folder: Path, style: "Style") -> "Figure | None":
    """The experiment's own figure, if it is built in. A manifest never names code to import."""
    from simcap import experiments
    from simcap.plotting.figures import own_figure
    from simcap.results.store import load

    result = load(folder)
    for kind in (getattr(experiments, name) for name in experiments.__all__):
        if kind.name == result.manifest.experiment:
            return own_figure(result, kind(**result.manifest.parameters).draw, style)
    return None
