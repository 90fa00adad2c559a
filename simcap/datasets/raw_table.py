"""A table as a file holds it, the user's keys about it, and the limits on its size."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from simcap.errors import InputError

MAX_BYTES = 250_000_000
MAX_CELLS = 50_000_000
# Of a format that takes more room than text for each cell.
MAX_UNPACKED_BYTES = 16 * MAX_CELLS
# Invisible marks go, and full-width ASCII narrows. NFKC would also turn 10² into 102.
_LOOKALIKES = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff")) | {
    code + 0xFEE0: code for code in range(0x21, 0x7F)
}

DecimalMark = Literal["auto", "point", "comma"]
Task = Literal["classification", "regression"]
Missing = Literal["refuse", "drop", "impute"]


# The fields of `TableKeys` that the caller sets, and not the user.
CALLERS_KEYS = frozenset({"task", "aside", "keeps_gaps", "for_testing", "inputs"})


class TableKeys(NamedTuple):
    """What the user says about a table. `load_dataset` describes each but those below and ``task``.

    Attributes:
        aside: columns that are no inputs, and that the caller wants as they are.
        keeps_gaps: whether missing inputs are left for a learner that can take them.
        for_testing: whether the table holds test rows for another. Its target is then not judged,
            and it need not have the columns that are no inputs.
        inputs: the inputs of that other table, if any further columns are to be ignored.
    """

    target: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    decimal: DecimalMark = "auto"
    missing: Missing = "refuse"
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    task: Task | None = None
    aside: tuple[str, ...] = ()
    keeps_gaps: bool = False
    for_testing: bool = False
    inputs: tuple[str, ...] = ()

    def refuse(self, names: Iterable[str], subject: str, fault: str = "does not apply to") -> None:
        """Raise if any of these keys is given."""
        for name in sorted(names):
            if getattr(self, name) != self._field_defaults[name]:
                raise InputError(f"{name}= {fault} {subject}; remove it")

    def is_categorical(self, column: "Column") -> bool:
        """Whether the user or the column's type says so."""
        return column.name in self.categorical or (
            column.categorical and column.name not in self.numeric
        )

    def adding(self, key: str, name: str) -> str:
        """The command-line argument that adds a column to one of the lists."""
        names = [*getattr(self, key), name]
        if all(re.fullmatch(r"[A-Za-z_]\w*", each, re.ASCII) for each in names):
            return f"{key}=[{','.join(names)}]"
        return f'"{key}=[{",".join(map(repr, names))}]"'


class Categories(NamedTuple):
    """Each row's position in ``names``, or −1 where its cell is missing."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "Categories":
        distinct = np.unique(values[~np.isnan(values)])
        codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
        return cls(codes, [f"{value:.15g}" for value in distinct])

    @classmethod
    def of_text(cls, cells: Any) -> "Categories":
        """Named in order of appearance, which unlike the alphabet is the same in any encoding."""
        import pandas as pd

        codes, spelt = pd.factorize(pd.Series(cells), use_na_sentinel=False)
        tidied = [tidy(text) if isinstance(text, str) else "" for text in spelt]
        merged, names = pd.factorize(np.array(tidied, object))
        return cls(merged[codes], names.tolist())

    def keeping(self, rows: np.ndarray, names: np.ndarray | bool = True) -> "Categories":
        """The rows under one mask. A name outside the other mask becomes a missing cell."""
        import pandas as pd

        if rows.all() and np.all(names):
            return self
        codes = self.codes[rows]
        used = pd.unique(codes)
        used = used[np.broadcast_to(names, len(self.names))[used]]
        renumbered = np.full(len(self.names), -1)
        renumbered[used] = np.arange(len(used))
        return Categories(renumbered[codes], [self.names[code] for code in used])


class Column(NamedTuple):
    """Cells are floats, NaN where empty, if they are plain numbers, and otherwise text.

    Attributes:
        mark: the decimal mark that plain numbers were written with, if they show one.
    """

    name: str
    cells: np.ndarray | Categories
    named: bool = True
    categorical: bool = False
    mark: DecimalMark | None = None

    def text(self, row: int) -> str:
        if isinstance(self.cells, Categories):
            return self.cells.names[self.cells.codes[row]]
        return "" if np.isnan(self.cells[row]) else f"{self.cells[row]:.15g}"

    def where(self, text: str) -> np.ndarray:
        """The rows that hold this text. An empty text finds the empty cells of numbers too."""
        if not isinstance(self.cells, Categories):
            return np.isnan(self.cells) & (not text)
        return np.array([name == text for name in self.cells.names], bool)[self.cells.codes]


def _row_number(position: int) -> str:
    return f"row {position + 1}"


@dataclass
class RawTable:
    """Columns of equal length.

    Attributes:
        positions: where each row stood among those that were read.
        place: the words for such a position, as in "line 7".
        usually_points: whether 1.234 has a decimal point if nothing in the table says otherwise.
        notes: everything skipped or inferred, for the user to see.
    """

    columns: list[Column]
    positions: np.ndarray
    place: Callable[[int], str] = _row_number
    usually_points: bool = True
    notes: list[str] = field(default_factory=list)

    def keep(self, rows: np.ndarray) -> None:
        """Remove the rows outside a mask."""
        if rows.all():
            return
        self.positions = self.positions[rows]
        for index, column in enumerate(self.columns):
            cells = column.cells
            kept = cells.keeping(rows) if isinstance(cells, Categories) else cells[rows]
            self.columns[index] = column._replace(cells=kept)

    def place_of(self, row: int) -> str:
        return self.place(int(self.positions[row]))

    def fault(self, column: Column, row: int, problem: str) -> InputError:
        """An error that names the cell and shows it."""
        cell = f"column {shown(column.name)}: {shown(column.text(row))}"
        return InputError(f"{self.place_of(row)}, {cell} {problem}")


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


def require_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"it has {count:,} cells, and the limit is {MAX_CELLS:,}; save fewer rows or columns"
        )


def require_bytes(count: int, limit: int, verb: str = "holds") -> None:
    if count > limit:
        raise InputError(
            f"it {verb} too much, and the limit is {limit // 10**6} MB; save fewer rows or columns"
        )


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Turn whatever a library raises at a damaged file into one message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # what a damaged file raises depends on which byte is wrong
        raise InputError(f"it is not a readable {kind} file ({error}); save it again") from None


def in_threads(work: Callable[[int], Any], places: range) -> list[Any]:
    """The work's result at each place, from a few threads. NumPy lets them run side by side."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        return list(pool.map(work, places))
