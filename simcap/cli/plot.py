"""``simcap-plot``: draw saved runs and sweeps, without simulating."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from simcap.cli.process import run_command
from simcap.errors import InputError

if TYPE_CHECKING:
    from simcap.plotting.figures import Draw
    from simcap.results.manifest import Manifest

_PICTURES = ("png", "pdf", "svg")
# The options that each other kind of file takes.
_OTHERS = {"html": {"title"}, "gif": {"style", "fits"}, "tex": {"metric"}, "md": {"metric"}}


def main() -> NoReturn:
    run_command(_command)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "simcap-plot", description=__doc__.partition(": ")[2], argument_default=argparse.SUPPRESS
    )
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="runs or sweeps; several are compared")
    add(
        "-o",
        "--out",
        type=Path,
        help="a figure (.png, .pdf, .svg), an interactive page (.html), an animation of the fits "
        "(.gif) or a table (.tex, .md); by default figure.* in the one folder, or comparison.*",
    )
    add("--format", nargs="+", choices=_PICTURES, help="by default --out's ending, or png and pdf")
    add("--metric", action="extend", nargs="+", help="draw these metrics only")
    add("--panels", nargs="+", metavar="KEY", help="a panel for each value of these keys")
    add("--overlay", dest="panels", action="store_const", const=[], help="all curves in one panel")
    add("--fits", nargs="*", type=_value, help="the data and the fits, at these degrees or a few")
    add("--scale", choices=("linear", "log"), help="of the y axis")
    add("--size", nargs=2, type=float, metavar=("WIDTH", "HEIGHT"), help="in inches")
    add("--style", choices=("paper", "compact", "slides"), help="compact fits a printed column")
    for name in ("title", "xlabel", "ylabel"):
        add(f"--{name}", nargs="+", metavar="TEXT", help="one, or one for each panel")
    add("--label", nargs="+", metavar="TEXT", help="one for each run, or for each curve")
    add("--color", nargs="+", help="for a panel's curves in order, by name or as #0072B2")
    for name in ("xlim", "ylim"):
        add(f"--{name}", nargs=2, type=float, metavar=("LOW", "HIGH"))
    for name in ("legend", "bands", "median"):
        add(f"--no-{name}", dest=name, action="store_false", help=f"leave out the {name}")
    return parser


def _value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _command() -> int:
    options = vars(_parser().parse_args())
    folders, out, formats = (options.pop(name, None) for name in ("folders", "out", "format"))
    if out and not out.parent.is_dir():
        raise InputError(f"--out {out} is in a folder that does not exist; make {out.parent} first")
    if out and (ending := out.suffix[1:].lower()) in _OTHERS:
        if unused := options.keys() - _OTHERS[ending]:
            name = min(unused)
            raise InputError(f"{name} does not apply to a .{ending} file; leave that option out")
        _write_other(folders, out, ending, options)
        paths = [out]
    else:
        paths = write_figure(folders, out, formats, options)
    print(f"Saved {', '.join(map(str, paths))}")
    return 0


def _write_other(folders: list[Path], out: Path, ending: str, options: dict[str, Any]) -> None:
    import simcap
    from simcap.results.export import table
    from simcap.results.files import replacing
    from simcap.results.gathering import results_of

    if ending == "html":
        simcap.page(folders, out=out, title=" ".join(options.get("title", ())))
    elif ending == "gif":
        simcap.animate(folders, out, style=options.get("style", "slides"))
    else:
        results, metrics = results_of(folders, pool=True), options.get("metric", ())
        text = table(results, "latex" if ending == "tex" else "markdown", metrics)
        with replacing(out) as file:
            file.write(text.encode())


def write_figure(
    folders: list[Path], out: Path | None, formats: list[str] | None, options: dict[str, Any]
) -> list[Path]:
    from simcap.plotting.figures import plot, save
    from simcap.results.store import read_manifest

    first, *others = folders
    stem = Path("comparison") if others else first / "figure"
    manifest = None if others else read_manifest(first)
    if "fits" in options:
        options["fits"], stem = options["fits"] or True, first / "fits"
    elif manifest and manifest.own_figure:
        if options.keys() <= {"size", "style"} and (draw := _built_in_draw(manifest)):
            options["draw"] = draw
        else:  # this is not the experiment's own figure, so that one must stay
            stem = first / "metrics"
    paths = _paths(out or stem, formats)
    save(plot(folders, **options), paths, options.get("style", "paper"))
    return paths


def _paths(out: Path, formats: list[str] | None) -> list[Path]:
    if out.is_dir():
        out /= "figure"
    ending = out.suffix[1:].lower()
    if ending in _PICTURES:
        return [out.with_suffix(f".{each}") for each in formats] if formats else [out]
    if ending.isalpha():
        known = ", ".join([*_PICTURES, *_OTHERS])
        raise InputError(f"--out {out} has an unknown ending; use {known} or none")
    return [Path(f"{out}.{each}") for each in formats or ("png", "pdf")]


def _built_in_draw(manifest: "Manifest") -> "Draw | None":
    """The experiment's `draw`, if it is built in. A manifest never names code to import."""
    from simcap import experiments
    from simcap.engine.mode import simulation_mode

    name = manifest.experiment.title().replace("_", "")
    kind = getattr(experiments, name) if name in experiments.__all__ else None
    # A user's own experiment may share a built-in's name.
    if kind and kind.has_own_figure() and manifest.parameters.keys() <= kind.keys_by_name().keys():
        return simulation_mode()(kind(**manifest.parameters).draw)
    return None
