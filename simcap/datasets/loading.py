"""From what ``dataset=`` says to arrays."""

import logging
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from simcap.datasets.binary import read_npz, read_parquet
from simcap.datasets.dataset import Dataset
from simcap.datasets.delimited import read_delimited
from simcap.datasets.named import NAMED, load_named
from simcap.datasets.raw_table import MAX_BYTES, DecimalMark, RawTable, TableKeys
from simcap.datasets.table import dataset_of
from simcap.errors import InputError, suggestion
from simcap.results.files import user_path

logger = logging.getLogger(__name__)

_READERS: dict[str, Callable[[bytes, TableKeys], RawTable]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".parquet": read_parquet,
    ".npz": read_npz,
}


def load_dataset(
    name: str | os.PathLike[str],
    target: str | int | None = None,
    *,
    ignore: Iterable[str | int] = (),
    categorical: Iterable[str | int] = (),
    numeric: Iterable[str | int] = (),
    decimal: DecimalMark = "auto",
) -> Dataset:
    """A named data set, or the table at a path. The arrays are shared, and so read-only.

    Args:
        name: one of `NAMED`, or the path of a CSV, TSV, Parquet or npz file.
        target: the table's column to predict.
        ignore: columns to leave out.
        categorical: columns to read as categories. The target among them means classification.
        numeric: columns to read as amounts. The target among them means regression.
        decimal: the decimal mark, ``"point"`` or ``"comma"``, if the table leaves it in doubt.
    """
    if decimal not in ("auto", "point", "comma"):
        raise InputError(f"decimal={decimal!r} is not allowed; give auto, point or comma")
    target = None if target is None else str(target)
    keys = TableKeys(target, _names(ignore), _names(categorical), _names(numeric), decimal)
    if isinstance(name, str) and name in NAMED:
        for key, default in TableKeys()._asdict().items():
            if getattr(keys, key) != default:
                raise InputError(f"{key}= is for tables, and dataset={name} is not one; remove it")
        return load_named(name)
    name = os.fspath(name)
    try:
        return _load_table(name, _content(name), keys)
    except InputError as error:
        raise InputError(f"dataset={name}: {error}") from None


def _names(columns: Iterable[str | int]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))


def _content(name: str) -> bytes:
    path = user_path(name)
    known = path.suffix.lower() in _READERS
    try:
        status = path.stat()
        if not (known and stat.S_ISREG(status.st_mode)):
            raise InputError(
                f"it is not a table; give a file ending in {', '.join(_READERS)}, or for the files "
                "of a named set, set SIMCAP_DATA and give its name"
            )
        if status.st_size > MAX_BYTES:
            raise InputError(
                f"it has {status.st_size / 1e6:,.1f} MB, and the limit is {MAX_BYTES / 1e6:.0f} "
                "MB; save fewer rows or columns"
            )
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(_not_found(name, path)) from None
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"it cannot be read ({cause}); check its path and permissions") from None


def _not_found(name: str, path: Path) -> str:
    with suppress(OSError):
        tables = [each.name for each in path.parent.iterdir() if each.suffix.lower() in _READERS]
        if (hint := suggestion(path.name, tables)).endswith("?") and path.suffix:
            return f"there is no file {path.absolute()}; {hint}"
    if path.suffix or len(path.parts) > 1:
        return f"there is no file {path.absolute()}; check the path"
    return f"no data set has this name; {suggestion(name.lower(), NAMED)}"


# Keyed by the content, since a file can change without its size or time changing.
@lru_cache(maxsize=4)
def _load_table(name: str, content: bytes, keys: TableKeys) -> Dataset:
    table = _READERS[Path(name).suffix.lower()](content, keys)
    data, summary = dataset_of(table, keys)
    logger.info("Read %s: %s.", name, summary)
    if table.notes:  # a warning, so that it is also seen where logging was never set up
        logger.warning("In %s, simcap %s.", name, "; ".join(table.notes))
    return data.read_only()
