"""From what ``dataset=`` says to arrays. pandas loads only for a table."""

import codecs
import logging
import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, get_args

import numpy as np

from simcap.datasets.dataset import Dataset
from simcap.datasets.named import NAMED, load_named
from simcap.datasets.raw_table import CALLERS_KEYS, DecimalMark, Missing, RawTable, TableKeys, Task
from simcap.datasets.table import TypedTable, dataset_of, target_of, typed_table
from simcap.errors import InputError

logger = logging.getLogger(__name__)

# From a table as it was read to what the caller wants, and what to say about it.
Convert = Callable[[RawTable, TableKeys], tuple[Any, list[str]]]


def load_dataset(
    name: Any,
    target: str | int | None = None,
    *,
    ignore: Iterable[str | int] = (),
    categorical: Iterable[str | int] = (),
    numeric: Iterable[str | int] = (),
    decimal: DecimalMark = "auto",
    missing: Missing = "refuse",
    header: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    task: Task | None = None,
) -> Dataset:
    """A named data set, or a table. The arrays are shared, and so read-only.

    Args:
        name: one of `NAMED`, the path of a table, a DataFrame, or ``(X, y)`` as arrays or pandas
            objects.
        target: the table's column to predict.
        ignore: columns to leave out.
        categorical: columns to read as categories. The target among them means classification.
        numeric: columns to read as amounts. The target among them means regression.
        decimal: the decimal mark, ``"point"`` or ``"comma"``, if the table leaves it in doubt.
        missing: ``"drop"`` leaves out the rows with a missing cell. ``"impute"`` leaves out those
            without a target, and keeps other missing cells as NaN for a replicate to fill in.
        header: False names the columns 0, 1, ... by position. True takes the first row for names
            even if it looks like an example.
        sheet: a workbook's sheet, by name or by position from 0.
        encoding: that of a text file, if it is not recognised.
        task: ``"classification"`` or ``"regression"``, for a target that could serve either.
    """
    given: Any = target, ignore, categorical, numeric, decimal, missing, header, sheet, encoding
    keys = _checked(TableKeys(*given)._replace(task=task))
    if is_named(name):
        return named_dataset(name, keys)
    return _read(name, keys, _split_dataset)


def is_pair(data: Any) -> bool:
    """Whether this is ``(X, y)``."""
    return type(data) in (tuple, list) and len(data) == 2


def is_named(name: Any) -> bool:
    """Whether this is the name of a data set."""
    return isinstance(name, str) and name in NAMED


def named_dataset(name: str, keys: TableKeys) -> Dataset:
    """The data set of this name, which takes none of a table's keys."""
    keys.refuse(set(keys._fields) - CALLERS_KEYS, f"dataset={name}", "is for tables, and not for")
    return load_named(name)


def load_table(source: Any, keys: TableKeys) -> TypedTable:
    """The typed columns of a file, a DataFrame or ``(X, y)``, with all the rows in their order."""
    return _read(source, _checked(keys), _whole_table)


def _read(source: Any, keys: TableKeys, convert: Convert) -> Any:
    if not isinstance(source, str | os.PathLike):
        return _load_in_memory(source, keys, convert)
    from simcap.datasets.files import content_of

    name = os.fspath(source)
    try:
        return _load_file(name, content_of(name), keys, convert)
    except InputError as error:
        key = "test_data" if keys.for_testing else "dataset"
        raise InputError(f"{key}={name}: {error}") from None


def _split_dataset(raw: RawTable, keys: TableKeys) -> tuple[Dataset, list[str]]:
    table = typed_table(raw, keys)
    data = dataset_of(table)
    train, test = len(data.y_train), len(data.y_test)
    rows = f"{train + test} rows ({train} to train on, {test} to test on)"
    return data, [rows, *table.described(), f"{data.x_train.shape[1]} inputs in all"]


def _whole_table(raw: RawTable, keys: TableKeys) -> tuple[TypedTable, list[str]]:
    table = typed_table(raw, keys)
    rows = f"{len(raw.positions)} rows"
    return table, [f"{rows} to test on"] if keys.for_testing else [rows, *table.described()]


def load_target(y: Any, task: Task | None = None) -> tuple[np.ndarray, int]:
    """Labels typed as a table's target is: floats and 0, or class numbers and their count."""
    from simcap.datasets.frames import frame_of, read_frame

    frame = frame_of(np.empty((len(y), 0)), y)
    if (unlabelled := frame.iloc[:, -1].isna()).any():
        raise InputError(
            f"y has no value in {unlabelled.sum():,} rows, of which the first is row "
            f"{unlabelled.argmax() + 1}; leave them out, or add missing='drop' or 'impute'"
        )
    keys = TableKeys(frame.columns[-1], task=task)
    return target_of(read_frame(frame, keys), keys)


def _checked(keys: TableKeys) -> TableKeys:
    """The keys with every column named by text, and the encoding by its usual name."""
    for key, kind in (("decimal", DecimalMark), ("missing", Missing)):
        if (value := getattr(keys, key)) not in get_args(kind):
            raise InputError(f"{key}={value!r} is not allowed; give {', '.join(get_args(kind))}")
    return keys._replace(
        target=None if keys.target is None else str(keys.target),
        sheet=None if keys.sheet is None else str(keys.sheet),
        ignore=_names(keys.ignore),
        categorical=_names(keys.categorical),
        numeric=_names(keys.numeric),
        encoding=keys.encoding and _codec(keys.encoding),
    )


def _names(columns: Iterable[str | int]) -> tuple[str, ...]:
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns))


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise InputError(f"encoding={encoding} is unknown; give one like utf-8 or cp1251") from None


def _load_in_memory(data: Any, keys: TableKeys, convert: Convert) -> Any:
    from simcap.datasets.frames import frame_of, read_frame

    keys.refuse(("header", "sheet", "encoding"), "data in memory")
    if is_pair(data):
        keys.refuse(["target"], "(X, y), whose target is y")
        data = frame_of(*data)
        keys = keys._replace(target=data.columns[-1])
    if not hasattr(data, "columns"):
        raise InputError(
            f"data of type {type(data).__name__} cannot be read; give (X, y), a DataFrame, the "
            f"path of a table, or one of {', '.join(NAMED)}"
        )
    return _reported("the data", read_frame(data, keys), keys, convert)


# Keyed by the content, since a file can change without its size or time changing.
@lru_cache(maxsize=4)
def _load_file(name: str, content: bytes, keys: TableKeys, convert: Convert) -> Any:
    from simcap.datasets.files import read_table

    return _reported(name, read_table(name, content, keys), keys, convert)


def _reported(name: str, table: RawTable, keys: TableKeys, convert: Convert) -> Any:
    data, summary = convert(table, keys)
    logger.info("Read %s: %s.", name, "; ".join(summary))
    if table.notes:  # a warning, so that it is also seen where logging was never set up
        logger.warning("In %s, simcap %s.", name, "; ".join(table.notes))
    return data
