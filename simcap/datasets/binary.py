"""Parquet and npz files, whose columns come with types."""

import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from simcap.datasets.raw_table import (
    MAX_CELLS,
    Column,
    RawTable,
    TableKeys,
    require_cells,
    shown,
    tidy,
)
from simcap.errors import InputError

_MAX_UNPACKED_BYTES = 16 * MAX_CELLS


def read_parquet(content: bytes, keys: TableKeys) -> RawTable:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise InputError(
            "Parquet needs pyarrow; install simcap's parquet extra, or save the table as CSV"
        ) from None
    columns = []
    with _reading("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        require_cells(file.metadata.num_rows * file.metadata.num_columns)
        stored = file.read()
        for name, cells in zip(map(tidy, stored.column_names), stored.columns, strict=True):
            kind = cells.type
            if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
                columns.append(Column(name, cells.cast(pa.float64(), safe=False).to_numpy()))
            elif not pa.types.is_nested(kind):
                text = ["" if cell is None else str(cell) for cell in cells.to_pylist()]
                columns.append(Column(name, text, categorical=pa.types.is_dictionary(kind)))
            elif name in keys.ignore:
                columns.append(Column(name, []))
            else:
                raise InputError(
                    f"column {shown(name)} holds a {kind} in each cell; give each number a "
                    f"column, or add {keys.adding('ignore', name)}"
                )
    return RawTable(columns)


def read_npz(content: bytes, keys: TableKeys) -> RawTable:
    """Each array has a row per example. The columns of a matrix ``x`` are ``x_0``, ``x_1``, ..."""
    columns, lengths = [], {}
    with _reading("npz"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {tidy(each.filename.removesuffix(".npy")): each for each in archive.infolist()}
        columns = [Column(name, []) for name in members if name in keys.ignore]
        members = {name: member for name, member in members.items() if name not in keys.ignore}
        if sum(member.file_size for member in members.values()) > _MAX_UNPACKED_BYTES:
            raise InputError(
                f"it unpacks to over {_MAX_UNPACKED_BYTES // 10**6} MB; save fewer rows or columns"
            )
        total = 0
        for name, member in members.items():
            with archive.open(member) as file:
                old = np.lib.format.read_magic(file) == (1, 0)
                read = (
                    np.lib.format.read_array_header_1_0
                    if old
                    else np.lib.format.read_array_header_2_0
                )
                shape, _, dtype = read(file)
                total += math.prod(shape) * len(dtype.names or [name])
                require_cells(total)
                if dtype.hasobject or dtype.kind == "c" or not shape:
                    raise InputError(
                        f"array {shown(name)} has dtype {dtype} and shape {shape}; save rows of "
                        "real numbers or strings (objects are pickles, which are never loaded), "
                        f"or add {keys.adding('ignore', name)}"
                    )
                file.seek(0)
                columns += _columns_of(name, np.lib.format.read_array(file, allow_pickle=False))
                lengths[name] = shape[0]
    rows = lengths.get(keys.target or "", max(lengths.values(), default=0))
    for name, length in lengths.items():
        if length != rows:
            raise InputError(
                f"array {shown(name)} has {length} rows, and others have {rows}; give each array "
                f"a row per example, or add {keys.adding('ignore', name)}"
            )
    return RawTable(columns)


def _columns_of(name: str, array: np.ndarray) -> Iterator[Column]:
    if array.dtype.names:
        for field in array.dtype.names:
            yield from _columns_of(tidy(field), array[field])
        return
    matrix = array.reshape(len(array), math.prod(array.shape[1:]))
    for position, cells in enumerate(matrix.T):
        yield Column(
            name if matrix.shape[1] == 1 else f"{name}_{position}",
            cells.astype(float) if cells.dtype.kind in "iuf" else cells.astype(str).tolist(),
        )


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # what a damaged file raises depends on which byte is wrong
        raise InputError(f"it is not a readable {kind} file ({error}); save it again") from None
