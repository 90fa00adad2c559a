"""Whether a column holds numbers or categories. Where a person could doubt it, they are asked."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simcap.datasets import numerals
from simcap.datasets.raw_table import Column, DecimalMark, RawTable, TableKeys, listed, shown, tidy
from simcap.errors import InputError

FEW_VALUES = 20
_MISSING = re.compile(
    r"|n/?a|n\.a\.|nan|nat|null|<na>|\\n|missing|[?.–—-]+|#[a-z/0]+[!?]|#n/a", re.I
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d|(19|20)\d\d-\d\d$|\d\d?:\d\d|"
    rf"\d\d?[ -]{_MONTH}[ -]\d|{_MONTH} \d",
    re.IGNORECASE,
)
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^__index_level_|^unnamed: )|[a-z]I[Dd]$")
_SLIPS = re.compile(r"[ _]|-(?=[^\W\d])|[.,;!]+$")
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]* ?([^\d.,]+)")


class Categories(NamedTuple):
    """Each row's position in ``names``."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "Categories":
        distinct, codes = np.unique(values, return_inverse=True)
        return cls(codes, [f"{value:.15g}" for value in distinct])


@dataclass
class ColumnReader:
    """Reads the columns of one table, which share a decimal mark."""

    table: RawTable
    keys: TableKeys

    def read(self, column: Column) -> np.ndarray | Categories:
        declared = column.name in self.keys.numeric
        categorical = column.name in self.keys.categorical or (column.categorical and not declared)
        if not (column.named or declared or categorical or column.name == self.keys.target):
            raise self._doubt(column, 0, "is in a column without a name", "numeric", "categorical")
        if isinstance(column.cells, list) and (categorical or not self._readings[column.name]):
            return self._categories(column, categorical)
        values = column.cells if isinstance(column.cells, np.ndarray) else self._numbers(column)
        for row in np.flatnonzero(~np.isfinite(values))[:1]:
            raise self._gap(column, row, "is missing or not finite")
        if categorical:
            return Categories.of_numbers(values)
        if not declared and column.name != self.keys.target:
            self._refuse_codes(column, values)
        return values + 0.0  # or -0 and 0 would give different checksums

    @cached_property
    def _readings(self) -> dict[str, numerals.Readings]:
        return {
            column.name: numerals.readings(column.cells)
            for column in self.table.columns
            if isinstance(column.cells, list) and column.name not in self.keys.categorical
        }

    @cached_property
    def _proven_marks(self) -> set[DecimalMark]:
        return {mark for found in self._readings.values() if len(found) == 1 for mark in found}

    def _numbers(self, column: Column) -> np.ndarray:
        cells, found = list(column.cells), self._readings[column.name]
        mark = self._decimal_mark(column, cells, found)
        if (ornate := numerals.first_ornate(cells, mark)) is not None:
            signs = [numerals.sign_of(cell) for cell in cells]
            for row in (row for row, sign in enumerate(signs) if sign != signs[0]):
                problem = f"is not in the unit of {shown(cells[0])}; use one unit in the column"
                raise self.table.fault(column, row, problem)
            self.table.notes.append(
                f"read {shown(cells[ornate])} in {shown(column.name)} as {found[mark][ornate]:.15g}"
            )
        return found[mark]

    def _decimal_mark(
        self, column: Column, cells: list[str], found: numerals.Readings
    ) -> DecimalMark:
        if (mark := self.keys.decimal) != "auto":
            if mark in found:
                return mark
            row = next(row for row, cell in enumerate(cells) if mark not in numerals.marks_of(cell))
            raise self.table.fault(column, row, f"does not fit decimal={mark}; correct one of them")
        if len(found) == 1 or np.array_equal(found["point"], found["comma"]):
            return next(iter(found))
        if len(self._proven_marks) == 1:
            return next(iter(self._proven_marks))
        row = int(np.argmax(found["point"] != found["comma"]))
        if self.table.usually_points and "." in cells[row] and not self._proven_marks:
            return "point"
        raise self.table.fault(
            column,
            row,
            f"is {found['point'][row]:.15g} with decimal=point and {found['comma'][row]:.15g} "
            "with decimal=comma; add one of them",
        )

    def _refuse_codes(self, column: Column, values: np.ndarray) -> None:
        """Whole numbers that label a row, and measure nothing."""
        if np.any(values % 1):
            return
        counts_rows = np.ptp(values) == len(values) - 1 and len(np.unique(values)) == len(values)
        if counts_rows or _ID_NAME.search(column.name):
            raise self._doubt(column, 0, "looks like a row number or ID", "numeric", "categorical")
        if all(_COMPACT_DATE.fullmatch(f"{value:.0f}") for value in values):
            raise self._doubt(column, 0, "looks like a date", "numeric")
        if isinstance(column.cells, list) and re.search(r"\n *0\d", "\n".join(["", *column.cells])):
            row = next(row for row, cell in enumerate(column.cells) if re.match(r" *0\d", cell))
            raise self._doubt(column, row, "starts with 0, like a code", "numeric", "categorical")

    def _categories(self, column: Column, declared: bool) -> Categories:
        cells = [tidy(cell) for cell in column.cells]
        # In order of appearance, which unlike the alphabet does not depend on the encoding.
        names = list(dict.fromkeys(cells))
        for name in names:
            if not name or (not declared and _MISSING.fullmatch(name)):
                problem = "is a missing value"
                if name and not any(map(numerals.is_number, names)):
                    keeping = self.keys.adding("categorical", column.name)
                    problem += f" (if it is a category, add {keeping})"
                raise self._gap(column, cells.index(name), problem)
        if not declared:
            self._refuse_doubtful_text(column, cells, names)
        elif "point" in (found := numerals.readings(names)):
            names = [names[position] for position in np.argsort(found["point"], kind="stable")]
        codes = {name: code for code, name in enumerate(names)}
        return Categories(np.array([codes[cell] for cell in cells]), names)

    def _refuse_doubtful_text(self, column: Column, cells: list[str], names: list[str]) -> None:
        marks = {name: numerals.marks_of(name) for name in names}
        if all(marks.values()):
            proven = Counter(marks[cell][0] for cell in cells if len(marks[cell]) == 1)
            usual = proven.most_common(1)[0][0]
            row = next(row for row, cell in enumerate(cells) if usual not in marks[cell])
            raise self.table.fault(column, row, f"lacks the column's decimal {usual}; correct it")
        numbers = [bool(marks[cell]) for cell in cells]
        if column.name in self.keys.numeric:
            raise self.table.fault(column, numbers.index(False), "is not a number; correct it")
        if 2 * sum(numbers) >= len(cells):
            raise self._doubt(column, numbers.index(False), "is not a number", "categorical")
        for name in filter(_DATE.match, names):
            raise self._doubt(column, cells.index(name), "looks like a date or time", "categorical")
        if any(numbers):
            problem = f"is a number, and {shown(cells[numbers.index(False)])} is not"
            raise self._doubt(column, numbers.index(True), problem, "categorical")
        units = {match and match[1] for match in map(_WITH_UNIT.fullmatch, names)}
        if len(units) == 1 and None not in units:
            raise self._doubt(column, 0, "is a number with a unit", "categorical")
        if len(names) == len(cells) or len(names) > max(FEW_VALUES, len(cells) / 2):
            problem = f"is one of {len(names)} values in {len(cells)} rows, like an ID or free text"
            raise self._doubt(column, 0, problem, "categorical")
        spellings: dict[str, str] = {}
        for name in names:
            if (first := spellings.setdefault(_SLIPS.sub("", name.casefold()), name)) != name:
                problem = f"looks like another spelling of {shown(first)}"
                raise self._doubt(column, cells.index(name), problem, "categorical")
        if rare := [name for name, count in Counter(cells).items() if count == 1]:
            self.table.notes.append(f"found {listed(rare, 3)} only once in {shown(column.name)}")

    def _gap(self, column: Column, row: int, problem: str) -> InputError:
        fix = "fill it in, or delete the row"
        if column.name != self.keys.target:
            fix = f"fill it in, delete the row, or add {self.keys.adding('ignore', column.name)}"
        return self.table.fault(column, row, f"{problem}; {fix}")

    def _doubt(self, column: Column, row: int, problem: str, *settling: str) -> InputError:
        keys = settling if column.name == self.keys.target else ("ignore", *settling)
        choices = " or ".join(self.keys.adding(key, column.name) for key in keys)
        return self.table.fault(column, row, f"{problem}; correct the file, or add {choices}")
