"""Whether a column holds numbers or categories. Where a person could doubt it, they are asked."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simcap.datasets import numerals
from simcap.datasets.gaps import missing_names, refuse_gaps
from simcap.datasets.raw_table import (
    Categories,
    Column,
    DecimalMark,
    RawTable,
    TableKeys,
    listed,
    shown,
)
from simcap.errors import InputError

FEW_VALUES = 20
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d|(19|20)\d\d-\d\d$|\d\d?:\d\d|"
    rf"\d\d?[ -]{_MONTH}[ -]\d|{_MONTH} \d",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(
    r"(0[1-9]|1[0-2])\.(19|20)\d\d|(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
)
_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|^__index_level_|^unnamed: )|[a-z]I[Dd]$")
_SLIPS = re.compile(r"[ _]|-(?=[^\W\d])|[.,;!]+$")
_AMOUNT = re.compile(r"([A-Z]{3} ?|\D{1,3} |[A-Z]{0,2}[$€£¥₹]|)([+-]?\d[\d.,' ]*?) ?([^\d.,]*)")


def looks_like_date(number: str) -> bool:
    """Whether a number is written like 01.2020 or 20200131."""
    return _NUMERIC_DATE.fullmatch(number) is not None


@dataclass
class ColumnReader:
    """Reads the columns of one table, which share a decimal mark."""

    table: RawTable
    keys: TableKeys

    def read(self, column: Column) -> np.ndarray | Categories:
        """Floats, NaN where a cell is to be imputed, or else categories."""
        declared, categorical = column.name in self.keys.numeric, self.keys.is_categorical(column)
        if not (column.named or declared or categorical or column.name == self.keys.target):
            raise self._doubt(column, 0, "is in a column without a name", "numeric", "categorical")
        refuse_gaps(self.table, column, self.keys)
        text = self._texts.get(column.name)
        if text and (categorical or not self._readings[column.name]):
            return self._categories(column, text, categorical)
        values = self._numbers(column, text) if text else np.asarray(column.cells)
        if (infinite := np.isinf(values)).any():
            raise self._doubt(column, int(infinite.argmax()), "is not finite")
        if categorical:
            return Categories.of_numbers(values)
        if not declared and column.name != self.keys.target:
            self._refuse_codes(column, values, text.names if text else [])
        return values

    @cached_property
    def _texts(self) -> dict[str, Categories]:
        """The columns of text, without the words that stand for a missing cell."""
        every = np.ones(len(self.table.positions), bool)
        return {
            column.name: column.cells.keeping(every, ~missing_names(column, self.keys))
            for column in self.table.columns
            if isinstance(column.cells, Categories)
        }

    @cached_property
    def _readings(self) -> dict[str, numerals.Readings]:
        return {
            name: numerals.readings(text.names)
            for name, text in self._texts.items()
            if text.names and name not in self.keys.categorical
        }

    @cached_property
    def _proven_marks(self) -> set[DecimalMark]:
        plain = {
            c.mark for c in self.table.columns if c.mark and c.name not in self.keys.categorical
        }
        return plain | {
            mark for found in self._readings.values() if len(found) == 1 for mark in found
        }

    def _numbers(self, column: Column, text: Categories) -> np.ndarray:
        names, found = text.names, self._readings[column.name]
        mark = self._decimal_mark(column, names, found)
        if (ornate := numerals.first_ornate(names, mark)) is not None:
            for name in names:
                if numerals.sign_of(name) != numerals.sign_of(names[0]):
                    problem = f"is not in the unit of {shown(names[0])}; use one unit in the column"
                    raise self._fault(column, name, problem)
            self.table.notes.append(
                f"read {shown(names[ornate])} in {shown(column.name)} as {found[mark][ornate]:.15g}"
            )
        return np.append(found[mark], np.nan)[text.codes]

    def _decimal_mark(
        self, column: Column, names: list[str], found: numerals.Readings
    ) -> DecimalMark:
        if (mark := self.keys.decimal) != "auto":
            if mark in found:
                return mark
            name = next(name for name in names if mark not in numerals.marks_of(name))
            raise self._fault(column, name, f"does not fit decimal={mark}; correct one of them")
        if len(found) == 1 or np.array_equal(found["point"], found["comma"]):
            return next(iter(found))
        if len(self._proven_marks) == 1:
            return next(iter(self._proven_marks))
        first = int(np.argmax(found["point"] != found["comma"]))
        if self.table.usually_points and "." in names[first] and not self._proven_marks:
            return "point"
        raise self._fault(
            column,
            names[first],
            f"is {found['point'][first]:.15g} with decimal=point and {found['comma'][first]:.15g} "
            "with decimal=comma; add one of them",
        )

    def _refuse_codes(self, column: Column, values: np.ndarray, names: list[str]) -> None:
        """Numbers that label a row, and measure nothing."""
        if names and all(map(looks_like_date, names)):
            raise self._doubt(column, names[0], "looks like a date", "numeric", "categorical")
        if any((np.floor(part) < part).any() for part in (values[:FEW_VALUES], values)):
            return
        known = values[~np.isnan(values)]
        counts_rows = np.ptp(known) == len(values) - 1 and len(np.unique(known)) == len(values)
        if counts_rows or _ID_NAME.search(column.name):
            raise self._doubt(column, 0, "looks like a row number or ID", "numeric", "categorical")
        if all(looks_like_date(f"{value:.0f}") for value in known):
            raise self._doubt(column, 0, "looks like a date", "numeric")
        if code := next(filter(re.compile(r"0\d").match, names), None):
            raise self._doubt(column, code, "starts with 0, like a code", "numeric", "categorical")
        if len(known) > FEW_VALUES and (known[1:] > known[:-1]).all():
            self.table.notes.append(
                f"took {shown(column.name)} for an input, though it rises with every row and looks "
                f"like an identifier (add {self.keys.adding('ignore', column.name)} if it is one)"
            )

    def _categories(self, column: Column, text: Categories, declared: bool) -> Categories:
        if not declared:
            self._refuse_doubtful_text(column, text)
        elif "point" in (found := numerals.readings(text.names)):
            order = np.argsort(found["point"], kind="stable")
            codes = np.append(np.argsort(order), -1)[text.codes]
            return Categories(codes, [text.names[position] for position in order])
        return text

    def _refuse_doubtful_text(self, column: Column, text: Categories) -> None:
        counts = dict(zip(text.names, np.bincount(text.codes + 1)[1:].tolist(), strict=True))
        rows = sum(counts.values())
        self._refuse_broken_numbers(column, counts)
        varied = len(counts) == rows or len(counts) > max(FEW_VALUES, rows / 2)
        if _are_amounts(text.names, varied):
            problem = "is an amount with a unit, so write the column as plain numbers in one unit"
            raise self._doubt(column, text.names[0], problem, "categorical")
        if varied:
            problem = f"is one of {len(counts)} values in {rows} rows, like an ID or free text"
            raise self._doubt(column, text.names[0], problem, "categorical")
        spellings: dict[str, str] = {}
        for name in counts:
            if (first := spellings.setdefault(_SLIPS.sub("", name.casefold()), name)) != name:
                problem = f"looks like another spelling of {shown(first)}"
                raise self._doubt(column, name, problem, "categorical")
        if rare := [name for name, count in counts.items() if count == 1]:
            self.table.notes.append(f"found {listed(rare, 3)} only once in {shown(column.name)}")

    def _refuse_broken_numbers(self, column: Column, counts: dict[str, int]) -> None:
        """Text that is meant as numbers, or as dates."""
        marks = {name: numerals.marks_of(name) for name in counts}
        numbers, words = ([n for n in counts if bool(marks[n]) == kind] for kind in (True, False))
        if not words:
            proven = Counter[str]()
            for name in (name for name in counts if len(marks[name]) == 1):
                proven[marks[name][0]] += counts[name]
            usual = proven.most_common(1)[0][0]
            name = next(name for name in counts if usual not in marks[name])
            raise self._fault(column, name, f"lacks the column's decimal {usual}; correct it")
        if column.name in self.keys.numeric:
            unit = " but an amount with a unit" * _are_amounts(words, True)
            raise self._fault(column, words[0], f"is not a number{unit}; correct it")
        if 2 * sum(counts[name] for name in numbers) >= sum(counts.values()):
            raise self._doubt(column, words[0], "is not a number", "categorical")
        if date := next(filter(_DATE.match, counts), None):
            raise self._doubt(column, date, "looks like a date or time", "categorical")
        if numbers:
            problem = f"is a number, and {shown(words[0])} is not"
            raise self._doubt(column, numbers[0], problem, "categorical")

    def _fault(self, column: Column, cell: int | str, problem: str) -> InputError:
        """The error at a row, or at the first row with this text."""
        row = int(column.where(cell).argmax()) if isinstance(cell, str) else cell
        return self.table.fault(column, row, problem)

    def _doubt(self, column: Column, cell: int | str, problem: str, *settling: str) -> InputError:
        keys = settling if column.name == self.keys.target else ("ignore", *settling)
        choices = " or ".join(self.keys.adding(key, column.name) for key in keys)
        otherwise = f", or add {choices}" if keys else ""
        return self._fault(column, cell, f"{problem}; correct the table{otherwise}")


def _are_amounts(names: list[str], varied: bool) -> bool:
    """Whether each is a number with a unit, like CHF 12.50 or 700K, and no label like 2nd or Q3."""
    parts = [match.groups() for match in map(_AMOUNT.fullmatch, names) if match]
    if len(parts) < len(names):
        return False
    before, numbers, after = map(set, zip(*parts, strict=True))
    fractions = any(re.search(r"\d[.,]\d", number) for number in numbers)
    if before != {""}:
        return fractions or (varied and all(unit.endswith(tuple(" $€£¥₹")) for unit in before))
    large = any(len(number) > 2 for number in numbers)
    return len(after) == 1 or (large and len(after) < len(numbers) and max(map(len, after)) <= 3)
