"""Where the examples of a text file or a sheet begin, and what their columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simcap.datasets.numerals import is_number
from simcap.datasets.raw_table import Categories, Column, RawTable, TableKeys, tidy
from simcap.errors import InputError

# The number of the line on which a row starts, and its cells.
Row = tuple[int, list[str]]

# How many rows that hold anything are looked at for the header.
HEAD_ROWS = 100
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


class Heading(NamedTuple):
    """What the first rows say about the rest.

    Attributes:
        names: an empty one for a column without a name, and None for R's row names.
        examples: those among the first rows.
    """

    names: list[str | None]
    examples: list[Row]
    notes: list[str]

    @classmethod
    def of(cls, head: list[Row], keys: TableKeys, unit: str = "line") -> "Heading":
        if not head:
            raise InputError(f"it is empty; save a {unit} of column names, and then the examples")
        start = _header_position(head, keys)
        (line, cells), below = head[start], head[start + 1 :]
        first = "the first example" if keys.header is False else "the header"
        notes = [f"skipped what is above {first} on {unit} {line}"] if start else []
        if keys.header is False:
            return cls([str(k) for k in range(_width(cells))], head[start:], notes)
        names = [
            tidy(name) for name in cells[tidy(cells[0]) == "#" and _is_comment(head[start:]) :]
        ]
        if not below:
            raise InputError(f"it has nothing below the header on {unit} {line}; add the examples")
        above = [row for row in head[:start] if _is_mostly_numbers(row[1], len(filled(names)))]
        if keys.header is None and (above or _is_example(names, below, keys)):
            raise InputError(
                f"{unit} {above[0][0] if above else line} looks like an example, not like column "
                "names; add header=false to name the columns 0, 1, ... by position, or "
                "header=true if the names are right"
            )
        return cls([None, *names] if _has_row_names(names, below) else [*names], below, notes)

    @property
    def width(self) -> int:
        """How many cells reach as far as the last named column."""
        return max(position for position, name in enumerate(self.names, 1) if name)

    def fill(self, table: RawTable, columns: Sequence[Column]) -> RawTable:
        """The table with these columns under their names, less the rows that are empty."""
        table.notes += self.notes
        for position, (name, column) in enumerate(zip(self.names, columns, strict=True), 1):
            if name is not None and (name or not column.where("").all()):
                table.columns.append(
                    column._replace(name=name or f"column{position}", named=bool(name))
                )
        empty = np.ones(len(table.positions), bool)
        for column in table.columns:
            if empty.any():
                empty &= column.where("")
        table.keep(~empty)
        _refuse_other_rows(table)
        return table


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in map(tidy, cells) if cell]


def loosely(name: str) -> str:
    """A column's name without its case, or the # that NumPy writes before a header."""
    return tidy(name).casefold().removeprefix("# ")


def names_target(cells: list[str], keys: TableKeys) -> bool:
    named = keys.header is not False and keys.target
    return bool(named) and loosely(keys.target or "") in map(loosely, cells)


def _width(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells, 1) if tidy(cell))


def _header_position(head: list[Row], keys: TableKeys) -> int:
    """The fullest row that names the target; failing that, the first that is as full as most."""
    sizes = [len(filled(cells)) for _, cells in head]
    if naming := [position for position, row in enumerate(head) if names_target(row[1], keys)]:
        return max(naming, key=sizes.__getitem__)
    usual = Counter(sizes).most_common(1)[0][0]
    # A header may be one short, as an index column often has no name.
    least = max(usual - 1, min(usual, 2))
    for position, (_, cells) in enumerate(head):
        gappy = keys.header is False and any(map(is_number, cells))
        if sizes[position] >= least or gappy:
            break
    return position


def _is_comment(rows: list[Row]) -> bool:
    """Whether the first row's first cell stands over no column."""
    return len(rows) > 1 and _width(rows[0][1]) == max(_width(cells) for _, cells in rows[1:]) + 1


def _is_mostly_numbers(cells: list[str], at_least: int) -> bool:
    cells = filled(cells)
    return len(cells) >= at_least and 2 * sum(map(is_number, cells)) > len(cells)


def _is_example(names: list[str], below: list[Row], keys: TableKeys) -> bool:
    """Whether each supposed name is of a kind with the cells under it."""
    if filled(names) == [str(k) for k in range(len(filled(names)))]:
        return False  # pandas numbers the columns of an array
    if not names_target(names, keys) and _is_mostly_numbers(names, 1):
        return not filled(names)[0].isalpha() or any("." in name for name in names)
    others = [list(map(tidy, cells)) for _, cells in below if filled(cells) != filled(names)]
    return all(
        not name or is_number(name) or any(cells[k : k + 1] == [name] for cells in others)
        for k, name in enumerate(names)
    )


def _has_row_names(names: list[str], below: list[Row]) -> bool:
    """R writes no name over them. They are distinct, and rise if they are numbers."""
    if max(_width(cells) for _, cells in below) != len(names) + 1:
        return False
    firsts = [tidy(cells[0]) for _, cells in below if len(cells) == len(names) + 1]
    numbers = [int(first) for first in firsts if first.isdecimal()]
    labels = numbers == sorted(numbers) if numbers[1:] else not any(map(is_number, firsts))
    return len(set(firsts)) == len(below) and labels


def _refuse_other_rows(table: RawTable) -> None:
    """A header that comes again, or a last row that is labelled as a summary."""
    text = [column for column in table.columns if isinstance(column.cells, Categories)]
    if len(text) == len(table.columns):
        again = [column.where(column.name) for column in text if column.named]
        if (rows := np.flatnonzero(np.all(again, axis=0))).size:
            raise InputError(f"{table.place_of(rows[0])} repeats the header; delete it")
    first = next(column for column in table.columns if column.text(-1))
    label = first.text(-1)
    if _SUMMARY.fullmatch(label) and sum(column.where(label)[:-1].any() for column in text) == 0:
        problem = "looks like a summary of the other rows; delete it, or move it up if it is not"
        raise table.fault(first, -1, problem)
