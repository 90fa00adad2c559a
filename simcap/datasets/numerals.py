"""Numbers as people write them: either decimal mark, grouped digits, a currency or percent sign."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from simcap.datasets.raw_table import DecimalMark, tidy

Readings = dict[DecimalMark, np.ndarray]


def _grammar(mark: str, grouping: str) -> re.Pattern[str]:
    plain = rf"(?:\d+(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?"
    thousands = rf"[1-9]\d?\d?([{grouping} '])\d\d\d(?:\1\d\d\d)*"
    lakhs = rf"[1-9]\d?(?:{grouping}\d\d)+{grouping}\d\d\d"
    return re.compile(rf"[+-]?(?:{plain}|(?:{thousands}|{lakhs})(?:{mark}\d*)?)", re.ASCII)


_GRAMMARS: dict[DecimalMark, re.Pattern[str]] = {
    "point": _grammar(r"\.", ","),
    "comma": _grammar(",", r"\."),
}
_TO_PYTHON = {"point": str.maketrans("", "", ", '"), "comma": str.maketrans(",", ".", ". '")}
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_SIGN = re.compile(r" ?([$€£¥₹%]) ?")
_BOOKKEEPERS_MINUS = re.compile(r"\((.+)\)|(.+)-")
_NOT_PLAIN = re.compile(r"[^0-9.,eE+\- ]")


def is_number(cell: str) -> bool:
    return bool(marks_of(cell))


def marks_of(cell: str) -> list[DecimalMark]:
    """The decimal marks with which the cell is a number."""
    bare = _bare(cell)
    return [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(bare)]


def sign_of(cell: str) -> str:
    """The cell's currency or percent sign, if any."""
    return "".join(_SIGN.findall(cell))


def readings(cells: Sequence[str]) -> Readings:
    """The column's numbers under each decimal mark with which every cell is one."""
    if not is_number(cells[0]):
        return {}
    if plain := _plain_readings(cells):
        return plain
    found: Readings = {}
    bare = [_bare(cell) for cell in cells]
    for mark, grammar in _GRAMMARS.items():
        if all(map(grammar.fullmatch, bare)):
            found[mark] = np.array([cell.translate(_TO_PYTHON[mark]) for cell in bare], float)
    return found


def first_ornate(cells: Sequence[str], mark: DecimalMark) -> int | None:
    """The first number that takes more to read than its decimal mark."""
    ornament = re.compile(rf"[^0-9{'.' if mark == 'point' else ','}eE+\-\n]|-$", re.MULTILINE)
    if not ornament.search("\n".join(cells)):
        return None
    return next((row for row, cell in enumerate(cells) if ornament.search(tidy(cell))), None)


def _plain_readings(cells: Sequence[str]) -> Readings:
    """The usual case, ten times faster: no grouped digits, and no doubt about the mark."""
    joined = "".join(cells)
    if _NOT_PLAIN.search(joined):
        return {}
    with suppress(ValueError):
        if "," in joined:
            if "." not in joined and any("point" not in marks_of(cell) for cell in cells):
                return {"comma": np.array([cell.replace(",", ".") for cell in cells], float)}
        elif "." not in joined:
            return dict.fromkeys(_GRAMMARS, np.array(cells, float))
        elif any("comma" not in marks_of(cell) for cell in cells):
            return {"point": np.array(cells, float)}
    return {}


def _bare(cell: str) -> str:
    cell = tidy(cell).translate(_TYPOGRAPHY)
    if negative := _BOOKKEEPERS_MINUS.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    sign = _SIGN.search(cell)
    if sign and (sign.end() == len(cell) or cell[: sign.start()] in ("", "+", "-")):
        return cell[: sign.start()] + cell[sign.end() :]
    return cell
