"""Missing cells: finding them, and refusing them, dropping their rows or marking them."""

import re

import numpy as np

from simcap.datasets.numerals import is_number
from simcap.datasets.raw_table import Categories, Column, RawTable, TableKeys, shown
from simcap.errors import InputError

_MISSING = re.compile(
    r"|n/?a|n\.a\.|nan|nat|null|<na>|\\n|missing|[?.–—-]+|#[a-z/0]+[!?]|#n/a", re.I
)
# Without these, nothing is left to split into a training and a test pool.
LEAST_ROWS = 4


def missing_names(column: Column, keys: TableKeys) -> np.ndarray:
    """Which of a text column's names stand for nothing. Among categories, only the empty one."""
    assert isinstance(column.cells, Categories)
    declared = keys.is_categorical(column)
    return np.array(
        [_MISSING.fullmatch(n) is not None and not (declared and n) for n in column.cells.names],
        bool,
    )


def gaps_of(column: Column, keys: TableKeys) -> np.ndarray:
    """A mask of the rows in which the column's cell is missing."""
    if isinstance(column.cells, Categories):
        return missing_names(column, keys)[column.cells.codes]
    return np.isnan(column.cells)


def refuse_gaps(table: RawTable, column: Column, keys: TableKeys) -> None:
    """Raise at a missing cell that the keys do not provide for."""
    gaps, leaving = gaps_of(column, keys), f"add {keys.adding('ignore', column.name)}"
    if gaps.all():
        fix = "choose another target=" if column.name == keys.target else leaving
        raise InputError(f"column {shown(column.name)} has no values; {fix}")
    kept = keys.keeps_gaps and column.name != keys.target
    if keys.missing != "refuse" or kept or not gaps.any():
        return
    row, count = int(gaps.argmax()), int(gaps.sum())
    problem = f"is a missing value, the first of {count:,}" if count > 1 else "is a missing value"
    names = column.cells.names if isinstance(column.cells, Categories) else []
    if column.text(row) and not any(map(is_number, names)):
        problem += f" (if it is a category, add {keys.adding('categorical', column.name)})"
    fix = "add missing=drop or missing=impute"
    if column.name != keys.target:
        fix += f", or {leaving}"
    raise table.fault(column, row, f"{problem}; {fix}")


def drop_rows(table: RawTable, keys: TableKeys) -> None:
    """Remove the rows that the keys give up, and note what is dropped and what is to be imputed."""
    if keys.missing == "refuse" and not keys.keeps_gaps:
        return
    gaps = {column.name: gaps_of(column, keys) for column in table.columns}
    incomplete = np.any(list(gaps.values()), axis=0)
    dropped = incomplete if keys.missing == "drop" else gaps[str(keys.target)]
    if dropped.any() and keys.missing != "refuse":
        why = f"with {_counted(gaps)}" if keys.missing == "drop" else "without a target"
        rows = f"{np.count_nonzero(dropped):,} of {len(dropped):,} rows"
        if np.count_nonzero(~dropped) < LEAST_ROWS:
            keeping = "use missing=impute, or ignore= those columns"
            fix = keeping if keys.missing == "drop" else "add more"
            raise InputError(f"missing={keys.missing} drops {rows}, {why}; {fix}")
        table.notes.append(f"dropped {rows}, {why}")
        table.keep(~dropped)
    if rest := np.count_nonzero(incomplete & ~dropped):
        cells = _counted({name: mask & ~dropped for name, mask in gaps.items()})
        table.notes.append(
            f"leaves {cells} in {rest:,} rows for the learner to deal with"
            if keys.keeps_gaps
            else f"imputes {cells} in {rest:,} rows, by the means of each replicate's training rows"
        )


def _counted(gaps: dict[str, np.ndarray]) -> str:
    counts = {name: int(np.count_nonzero(mask)) for name, mask in gaps.items() if mask.any()}
    most = sorted(counts, key=counts.__getitem__, reverse=True)
    where = ", ".join(f"{counts[name]:,} in {shown(name)}" for name in most[:5])
    if len(most) > 5:
        where += ", ..."
    return f"{sum(counts.values()):,} missing cells ({where})"
