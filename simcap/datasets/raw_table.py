"""A table as a file holds it, the user's keys about it, and the limits on its size."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from simcap.errors import InputError

MAX_BYTES = 250_000_000
MAX_CELLS = 50_000_000
# Invisible marks go, and full-width ASCII narrows. NFKC would also turn 10² into 102.
_LOOKALIKES = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff")) | {
    code + 0xFEE0: code for code in range(0x21, 0x7F)
}

DecimalMark = Literal["auto", "point", "comma"]


class TableKeys(NamedTuple):
    """What the user says about a table. `load_dataset` describes each."""

    target: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    decimal: DecimalMark = "auto"

    def adding(self, key: str, name: str) -> str:
        """The command-line argument that adds a column to one of the lists."""
        names = [*getattr(self, key), name]
        if all(re.fullmatch(r"[A-Za-z_]\w*", each, re.ASCII) for each in names):
            return f"{key}=[{','.join(names)}]"
        return f'"{key}=[{",".join(map(repr, names))}]"'


class Column(NamedTuple):
    """Cells are an array of floats where the file has types, and otherwise text."""

    name: str
    cells: np.ndarray | list[str]
    named: bool = True
    categorical: bool = False


@dataclass
class RawTable:
    """Columns of equal length.

    Attributes:
        lines: each row's line in a text file.
        usually_points: whether 1.234 has a decimal point if nothing in the table says otherwise.
        notes: everything skipped or inferred, for the user to see.
    """

    columns: list[Column]
    lines: Sequence[int] = ()
    usually_points: bool = True
    notes: list[str] = field(default_factory=list)

    def fault(self, column: Column, row: int, problem: str) -> InputError:
        """An error that names the cell and shows it."""
        where = f"line {self.lines[row]}" if self.lines else f"row {row + 1}"
        cell = column.cells[row]
        text = cell if isinstance(cell, str) else f"{cell:.15g}"
        return InputError(f"{where}, column {shown(column.name)}: {shown(text)} {problem}")


def tidy(text: str) -> str:
    """Text without what cannot be seen: stray spaces, and how its accents are composed."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_LOOKALIKES))
    return " ".join(text.split())


def shown(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if names[most:] else ""
    return ", ".join(map(shown, names[:most])) + more


def require_cells(count: int, what: str = "cells") -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"it has {count:,} {what}, and the limit is {MAX_CELLS:,}; save fewer rows or columns"
        )
