"""From a table's columns to a data set: the task, the inputs and the split."""

import re
from collections import Counter

import numpy as np

from simcap.datasets.columns import FEW_VALUES, Categories, ColumnReader
from simcap.datasets.dataset import Dataset
from simcap.datasets.raw_table import RawTable, TableKeys, listed, require_cells, shown, tidy
from simcap.errors import InputError, suggestion

_TEST_ONE_IN = 4
_FAULTS_SHOWN = 8
_CLASS_NAME = re.compile(r"(^|[\W_])(class|label|category|species|digit)(e?s)?$", re.IGNORECASE)


def dataset_of(table: RawTable, keys: TableKeys) -> tuple[Dataset, str]:
    """The data set, and a line on what was read."""
    keys = _resolved(keys, [column.name for column in table.columns])
    table.columns = [column for column in table.columns if column.name not in keys.ignore]
    if len(table.columns) < 2:
        raise InputError("it has no column to predict the target from; add one, or ignore fewer")
    rows = len(table.columns[0].cells)
    if rows < _TEST_ONE_IN:
        raise InputError(f"it has {rows} rows; a split needs at least {_TEST_ONE_IN}")
    inputs = _read_columns(table, keys)
    target = _with_task(inputs.pop(str(keys.target)), table, keys)
    x, standardized = _design(inputs, rows)
    if isinstance(target, Categories):
        y, classes = target.codes.astype(np.int32), np.arange(len(target.names))
        task = f"classification of {shown(str(keys.target))} into {listed(target.names)}"
    else:
        y, classes, task = target, np.arange(0), f"regression on {shown(str(keys.target))}"

    # NumPy promises that this generator's stream will never change.
    order = np.random.RandomState(0).permutation(rows)
    test, train = np.split(order, [rows // _TEST_ONE_IN])
    kinds = {
        "numeric": [name for name, held in inputs.items() if not isinstance(held, Categories)],
        "categorical": [name for name, held in inputs.items() if isinstance(held, Categories)],
        "ignored": keys.ignore,
    }
    summary = [
        f"{rows} rows ({len(train)} to train on, {len(test)} to test on)",
        task,
        *(f"{kind}: {listed(names)}" for kind, names in kinds.items() if names),
        f"{x.shape[1]} inputs in all",
    ]
    return Dataset(x[train], y[train], x[test], y[test], classes, standardized), "; ".join(summary)


def _resolved(keys: TableKeys, names: list[str]) -> TableKeys:
    """The keys with each column spelt as the file spells it."""

    def find(key: str, given: str) -> str:
        if (name := tidy(given)) in names:
            return name
        alike = {each for each in names if each.casefold() == name.casefold()}
        if len(alike) == 1:
            return alike.pop()
        hint = suggestion(shown(name), map(shown, names))
        hint = hint if hint.endswith("?") else f"its columns are {listed(names, 30)}"
        if not given.isascii():
            hint += " (if names look garbled, save the file in UTF-8)"
        raise InputError(f"it has no column {shown(given)}, which {key}= names; {hint}")

    if keys.target is None:
        raise InputError(f"add target= with the column to predict, one of {listed(names, 30)}")
    target = find("target", keys.target)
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
    return TableKeys(target, ignore, categorical, numeric, keys.decimal)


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


def _with_task(
    target: np.ndarray | Categories, table: RawTable, keys: TableKeys
) -> np.ndarray | Categories:
    """The target as categories for classification, or as numbers for regression."""
    name = str(keys.target)
    distinct = np.unique(target.codes if isinstance(target, Categories) else target)
    if len(distinct) == 1:
        raise InputError(f"column {shown(name)} is the same in every row; choose another target=")
    if isinstance(target, Categories) or name in keys.numeric or np.any(distinct % 1):
        return target
    count, repeated = len(distinct), 2 * len(distinct) <= len(target)
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == count - 1
    from_zero = numbered and distinct[0] == 0 and count <= FEW_VALUES
    if count == 2:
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


def _design(inputs: dict[str, np.ndarray | Categories], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The inputs, with a 0/1 column per category, and which of them are to be standardized."""
    widths = [len(held.names) if isinstance(held, Categories) else 1 for held in inputs.values()]
    require_cells(rows * sum(widths), "cells once each category has a column")
    blocks = [
        held.codes[:, None] == np.arange(width) if isinstance(held, Categories) else held[:, None]
        for held, width in zip(inputs.values(), widths, strict=True)
    ]
    numeric = [not isinstance(held, Categories) for held in inputs.values()]
    return np.concatenate(blocks, axis=1, dtype=float), np.repeat(numeric, widths)
