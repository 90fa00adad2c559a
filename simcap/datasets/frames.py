"""DataFrames and arrays, whose columns come with types."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from simcap.datasets.raw_table import Categories, Column, RawTable, TableKeys, shown, tidy
from simcap.errors import InputError

# The name of a target that comes without one.
LABEL = "y"


def read_frame(frame: pd.DataFrame, keys: TableKeys) -> RawTable:
    """The frame's columns as a table. Its index is left out."""
    columns = [column_of(tidy(str(name)), cells, keys) for name, cells in frame.items()]
    return RawTable(columns, np.arange(len(frame)))


def series_of(held: np.ndarray | Categories) -> pd.Series:
    """A typed column in pandas' types."""
    if isinstance(held, Categories):
        return pd.Series(pd.Categorical.from_codes(held.codes, held.names))
    return pd.Series(held)


def column_of(name: str, cells: pd.Series, keys: TableKeys) -> Column:
    kind = pd.api.types.infer_dtype(cells)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        return Column(name, cells.to_numpy(float, na_value=np.nan))
    held = cells.to_numpy(object, na_value="")
    if kind != "string" and name not in keys.ignore:
        for cell in held:
            if isinstance(cell, complex | list | tuple | dict | np.ndarray):
                raise InputError(
                    f"column {shown(name)} holds a list or a complex number in a cell; give each "
                    f"real number a column, or add {keys.adding('ignore', name)}"
                )
    return Column(
        name, Categories.of_text(list(map(as_text, held))), categorical=kind == "categorical"
    )


def as_text(cell: Any) -> str:
    """A cell as it would stand in a text file."""
    missing = cell is None or (isinstance(cell, Real) and math.isnan(cell))
    return "" if missing else str(cell)


def named_columns(name: str, array: np.ndarray) -> Iterator[tuple[str, pd.Series]]:
    """An array with a row per example. The columns of a matrix ``x`` are ``x_0``, ``x_1``, ..."""
    if array.dtype.names:
        for field in array.dtype.names:
            yield from named_columns(tidy(field), array[field])
        return
    matrix = array.reshape(len(array), math.prod(array.shape[1:]))
    if matrix.dtype.kind not in "cO":
        matrix = matrix.astype(float if matrix.dtype.kind in "iuf" else str, copy=False)
    for position, cells in enumerate(matrix.T):
        yield name if matrix.shape[1] == 1 else f"{name}_{position}", pd.Series(cells, copy=False)


def frame_of(x: Any, y: Any) -> pd.DataFrame:
    """The inputs, and then the target as the last column. Rows are matched by position."""
    if hasattr(x, "toarray"):
        raise InputError("X is a sparse matrix; pass X.toarray()")
    if np.ndim(x) == 0 or np.shape(y) not in ((len(x),), (len(x), 1)):
        raise InputError(
            f"X has shape {np.shape(x)} and y {np.shape(y)}; give y one value for each row of X"
        )
    if isinstance(x, pd.Series | pd.DataFrame):
        indexed = isinstance(y, pd.Series | pd.DataFrame) and not x.index.equals(y.index)
        if indexed and set(x.index) == set(y.index):
            raise InputError("X and y have their index in different orders; pass y.loc[X.index]")
        frame = pd.DataFrame(x).reset_index(drop=True)
    else:
        frame = pd.DataFrame(dict(named_columns("x", np.asarray(x))))
    target = pd.DataFrame(y if hasattr(y, "index") else np.asarray(y)).reset_index(drop=True)
    name = target.columns[0] if isinstance(target.columns[0], str) else LABEL
    while name in frame.columns:
        name += "_"
    return pd.concat([frame, target.iloc[:, 0].rename(name)], axis=1)
