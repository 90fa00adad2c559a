"""From a table's columns to a data set: the task, the inputs and the split."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from simcap.datasets import raw_table
from simcap.datasets.columns import FEW_VALUES, ColumnReader
from simcap.datasets.dataset import Dataset
from simcap.datasets.gaps import LEAST_ROWS, drop_rows
from simcap.datasets.heading import loosely
from simcap.datasets.raw_table import Categories, Column, RawTable, TableKeys, listed, shown, tidy
from simcap.errors import InputError, suggestion

_TEST_ONE_IN = 4
_FAULTS_SHOWN = 8
_SUM_ROUNDING = 1e-4
_STRETCH_ROWS = 10_000
_CLASS_NAME = re.compile(r"(^|[\W_])(class|label|category|species|digit)(e?s)?$", re.IGNORECASE)


class TypedTable(NamedTuple):
    """A table whose columns are known to be numbers or categories, in the order of its rows.

    Attributes:
        aside: the cells of the columns that are set aside or ignored, with None or NaN for a gap.
        kept: a mask over the rows that were read, of those that are not dropped.
        keys: with each column spelt as the table spells it.
    """

    inputs: dict[str, np.ndarray | Categories]
    target: np.ndarray | Categories
    aside: dict[str, np.ndarray]
    kept: np.ndarray
    keys: TableKeys

    def described(self) -> list[str]:
        """The task and the columns, in words."""
        name = shown(str(self.keys.target))
        task = f"regression on {name}"
        if isinstance(self.target, Categories):
            task = f"classification of {name} into {listed(self.target.names)}"
        return [task, *column_kinds(self.inputs, self.keys)]


def typed_table(table: RawTable, keys: TableKeys) -> TypedTable:
    """Decide which columns are numbers and which are categories, and what the task is."""
    names = [column.name for column in table.columns]
    if keys.for_testing:
        present = set(map(loosely, names))
        ignore, aside = (
            tuple(n for n in each if loosely(n) in present) for each in (keys.ignore, keys.aside)
        )
        keys = keys._replace(ignore=ignore, aside=aside)
    if keys.inputs:
        keys = keys._replace(ignore=_other_than_inputs(names, keys))
    keys = _resolved(keys, names)
    unused = [column for column in table.columns if column.name in keys.ignore + keys.aside]
    table.columns = [c for c in table.columns if c.name not in keys.ignore + keys.aside]
    if len(table.columns) < 2:
        raise InputError("it has no column to predict the target from; add one, or ignore fewer")
    if len(table.positions) < LEAST_ROWS:
        raise InputError(f"it has {len(table.positions)} rows; a split needs at least {LEAST_ROWS}")
    read = table.positions
    drop_rows(table, keys)
    kept = np.ones(len(read), bool) if read is table.positions else np.isin(read, table.positions)
    inputs = _read_columns(table, keys)
    _refuse_totals(table, inputs)
    target = inputs.pop(str(keys.target))
    target = target if keys.for_testing else _with_task(target, table, keys)
    cells = {column.name: _cells(column)[kept] for column in unused}
    return TypedTable(inputs, target, cells, kept, keys)


def _other_than_inputs(names: list[str], keys: TableKeys) -> tuple[str, ...]:
    """The columns of a test table that its training table has no use for."""
    present = set(map(loosely, names))
    if lacking := [name for name in keys.inputs if loosely(name) not in present]:
        raise InputError(
            f"test_data lacks the column {listed(lacking, 30)}; give it the training data's columns"
        )
    used = set(map(loosely, (*keys.inputs, *keys.aside, str(keys.target))))
    return tuple(name for name in names if loosely(name) not in used)


def _cells(column: Column) -> np.ndarray:
    if not isinstance(column.cells, Categories):
        return column.cells
    return np.array([name or None for name in column.cells.names], object)[column.cells.codes]


def column_kinds(inputs: dict[str, np.ndarray | Categories], keys: TableKeys) -> list[str]:
    """Which inputs are numeric, which are categorical and which are ignored, in words."""
    kinds = {
        "numeric": [name for name, held in inputs.items() if not isinstance(held, Categories)],
        "categorical": [name for name, held in inputs.items() if isinstance(held, Categories)],
        "ignored": keys.ignore,
    }
    return [f"{kind}: {listed(names)}" for kind, names in kinds.items() if names]


def dataset_of(table: TypedTable) -> Dataset:
    """The table in numbers, with a quarter of its rows for testing."""
    if isinstance(table.target, Categories):
        y, classes = table.target.codes.astype(np.int32), np.arange(len(table.target.names))
    else:
        y, classes = table.target + 0.0, np.arange(0)
    order = shuffled_rows(len(y))
    x, standardized = design_of(table.inputs, order, table.keys)
    (x_test, x_train), (test, train) = (np.split(a, [held_out_rows(len(y))]) for a in (x, order))
    return Dataset(x_train, y[train], x_test, y[test], classes, standardized).read_only()


def shuffled_rows(count: int) -> np.ndarray:
    """A table's test rows, and then its training rows."""
    # NumPy promises that this generator's stream will never change.
    return np.random.RandomState(0).permutation(count)


def held_out_rows(count: int) -> int:
    """How many of a table's rows are for testing."""
    return count // _TEST_ONE_IN


def target_of(table: RawTable, keys: TableKeys) -> tuple[np.ndarray, int]:
    """The labels of a table that holds nothing else, and their number of classes or 0."""
    target = _with_task(_read_columns(table, keys)[str(keys.target)], table, keys)
    if isinstance(target, Categories):
        return target.codes.astype(np.int32), len(target.names)
    return target, 0


def _resolved(keys: TableKeys, names: list[str]) -> TableKeys:
    """The keys with each column spelt as the file spells it."""

    def find(key: str, given: str) -> str:
        if (name := tidy(given)) in names:
            return name
        alike = {each for each in names if loosely(each) == loosely(name)}
        if len(alike) == 1:
            return alike.pop()
        hint = suggestion(shown(name), map(shown, names))
        hint = hint if hint.endswith("?") else f"its columns are {listed(names, 30)}"
        if not given.isascii():
            hint += " (if names look garbled, add encoding=)"
        raise InputError(f"it has no column {shown(given)}, which {key}= names; {hint}")

    if keys.target is None:
        raise InputError(f"add target= with the column to predict, one of {listed(names, 30)}")
    target = find("target", keys.target)
    aside = tuple(dict.fromkeys(find("groups= or sample_weight", name) for name in keys.aside))
    if target in aside:
        raise InputError(f"{shown(target)} is the target; name another column for that")
    ignore, categorical, numeric = (
        tuple(dict.fromkeys(find(key, name) for name in getattr(keys, key)))
        for key in ("ignore", "categorical", "numeric")
    )
    for name, count in Counter(ignore + categorical + numeric).items():
        if count > 1:
            raise InputError(
                f"{shown(name)} is in more than one of ignore=, categorical= and numeric=; keep one"
            )
    if target in ignore:
        raise InputError(f"{shown(target)} is the target; take it out of ignore=")
    for name, count in Counter(names).items():
        if count > 1 and name not in ignore:
            where = " and ".join(str(k) for k, each in enumerate(names, 1) if each == name)
            raise InputError(f"the header names columns {where} {shown(name)}; rename all but one")
    return keys._replace(
        target=target, ignore=ignore, categorical=categorical, numeric=numeric, aside=aside
    )


def _read_columns(table: RawTable, keys: TableKeys) -> dict[str, np.ndarray | Categories]:
    """Every column's fault is reported at once, to spare the user a run for each."""
    reader, columns, faults = ColumnReader(table, keys), {}, []
    for column in table.columns:
        try:
            columns[column.name] = reader.read(column)
        except InputError as fault:
            faults.append(str(fault))
    if faults[1:]:
        raise InputError(
            "\n  ".join([f"{len(faults)} columns have faults", *faults[:_FAULTS_SHOWN]])
        )
    if faults:
        raise InputError(faults[0])
    return columns


def _refuse_totals(table: RawTable, columns: dict[str, np.ndarray | Categories]) -> None:
    """A first or last row that holds the sum of the other rows in most columns of numbers."""
    numbers = {name: held for name, held in columns.items() if not isinstance(held, Categories)}
    for row in (-1, 0):
        sums = [name for name, values in numbers.items() if _is_total(values, row)]
        if sums and 2 * len(sums) >= sum(not np.isnan(values[row]) for values in numbers.values()):
            raise InputError(
                f"{table.place_of(row)} looks like a total, since it holds the sum of the others "
                f"in {listed(sums, 4)}; delete it, or move it among them if it is an example"
            )


def _is_total(values: np.ndarray, row: int) -> bool:
    total, others = values[row], values[1:] if row == 0 else values[:-1]
    if (np.abs(others[:_STRETCH_ROWS]) >= abs(total)).any():  # the usual case, told quickly
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        adds_up = abs(np.nansum(others) - total) < _SUM_ROUNDING * abs(total)
    return bool(adds_up and np.count_nonzero(others) >= LEAST_ROWS)  # fewer may add up by chance


def _with_task(
    target: np.ndarray | Categories, table: RawTable, keys: TableKeys
) -> np.ndarray | Categories:
    """The target as categories for classification, or as numbers for regression."""
    name = str(keys.target)
    distinct = np.unique(target.codes if isinstance(target, Categories) else target)
    if len(distinct) == 1:
        raise InputError(f"column {shown(name)} is the same in every row; choose another target=")
    amounts = name in keys.numeric or keys.task == "regression"
    if isinstance(target, Categories) or amounts or np.any(distinct % 1):
        return target
    count, repeated = len(distinct), 2 * len(distinct) <= len(target)
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == count - 1
    from_zero = numbered and distinct[0] == 0 and count <= FEW_VALUES
    if count == 2 or (repeated and keys.task == "classification"):
        return Categories.of_numbers(target)
    if repeated and (from_zero or _CLASS_NAME.search(name)):
        table.notes.append(
            f"took the whole numbers in {shown(name)} for classes; for regression add "
            f"{keys.adding('numeric', name)}"
        )
        return Categories.of_numbers(target)
    if repeated and (count <= FEW_VALUES or numbered):
        raise InputError(
            f"column {shown(name)} holds {count} whole numbers from {distinct[0]:.15g} to "
            f"{distinct[-1]:.15g}, which could be classes or amounts; add "
            f"{keys.adding('categorical', name)} for classification or "
            f"{keys.adding('numeric', name)} for regression"
        )
    return target


def design_of(
    inputs: dict[str, np.ndarray | Categories], order: np.ndarray, keys: TableKeys
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in this order, with a 0/1 column per category, and which columns are to be scaled.

    A cell that is to be imputed is NaN, and so are all the columns of a missing category.
    """
    widths = {
        n: len(held.names) if isinstance(held, Categories) else 1 for n, held in inputs.items()
    }
    if (cells := len(order) * sum(widths.values())) > raw_table.MAX_CELLS:
        widest = max(widths, key=widths.__getitem__)
        raise InputError(
            f"it has {cells:,} cells once each category has a column, and the limit is "
            f"{raw_table.MAX_CELLS:,}. Column {shown(widest)} has {widths[widest]:,} categories; "
            f"merge some, or add {keys.adding('ignore', widest)}"
        )
    x = np.empty((len(order), sum(widths.values())))
    edges = np.cumsum([0, *widths.values()])
    # Filled in the table's order, a stretch at a time, so that the columns stay in the cache.
    places = np.empty_like(order)
    places[order] = np.arange(len(order))

    def fill(start: int) -> None:
        rows = slice(start, start + _STRETCH_ROWS)
        stretch = np.empty((len(places[rows]), x.shape[1]), order="F")
        for held, first, stop in zip(inputs.values(), edges, edges[1:], strict=False):
            if isinstance(held, Categories):
                codes = held.codes[rows, None]
                stretch[:, first:stop] = np.where(
                    codes < 0, np.nan, codes == np.arange(stop - first)
                )
            else:
                stretch[:, first] = held[rows] + 0.0  # or -0 and 0 would give different checksums
        x[places[rows]] = np.ascontiguousarray(stretch)

    raw_table.in_threads(fill, range(0, len(order), _STRETCH_ROWS))
    numeric = [not isinstance(held, Categories) for held in inputs.values()]
    return x, np.repeat(numeric, list(widths.values()))
