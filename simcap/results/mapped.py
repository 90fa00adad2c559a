"""Arrays too large for memory. They lie in files, and are worked through a block at a time."""

import mmap
import os
import struct
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from simcap.errors import StoreError

# Draws of more bytes than this are kept on disk.
LARGE_BYTES = 1 << 28
BLOCK_BYTES = 1 << 25
_OPEN: "weakref.WeakSet[mmap.mmap]" = weakref.WeakSet()


def zeros(shape: tuple[int, ...], dtype: np.dtype, folder: Path) -> np.ndarray:
    """An array in a nameless file, on the folder's disk if we may write there."""
    size = max(int(np.prod(shape)) * dtype.itemsize, 1)
    try:
        with tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None) as file:
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # or a full disk would be a bus error, later on
                os.posix_fallocate(file.fileno(), 0, size)
            return np.ndarray(shape, dtype, _map(file, mmap.ACCESS_WRITE))
    except OSError as error:
        raise StoreError(
            f"cannot keep the draws in {folder}: {error.strerror}. What was saved before is "
            "intact; free some space, then run the same command again"
        ) from error


def member(file: IO[bytes], archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """A read-only view of an array that the archive holds uncompressed."""
    with archive.open(name) as stream:
        np.lib.format.read_magic(stream)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
        header = stream.tell()
        while stream.read(BLOCK_BYTES):  # at the end, zipfile checks the checksum
            pass
    if dtype.hasobject:
        raise ValueError(f"{name} holds Python objects")
    # A member's bytes follow 30 of its own header, which ends with the lengths of two more fields.
    start = archive.getinfo(name).header_offset + 30
    content = _map(file, mmap.ACCESS_READ)
    start += sum(struct.unpack("<HH", content[start - 4 : start])) + header
    return np.ndarray(shape, dtype, content, start, order="F" if by_column else "C")


def blocks(array: np.ndarray) -> Iterator[slice]:
    """Slices that cover the array's rows. Between them, mapped pages are given back."""
    rows = max(BLOCK_BYTES * len(array) // max(array.nbytes, 1), 1)
    for start in range(0, len(array), rows):
        yield slice(start, min(start + rows, len(array)))
        if rows < len(array):
            release()


def copy(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    for rows in blocks(source):
        target[rows] = source[rows]
    return target


def release() -> None:
    """Take the pages of every mapped array out of this process's memory. Their contents stay."""
    if hasattr(mmap, "MADV_DONTNEED"):  # Windows takes them out by itself when memory is short
        for content in list(_OPEN):
            content.madvise(mmap.MADV_DONTNEED)


def _map(file: IO[bytes], access: int) -> Any:
    content = mmap.mmap(file.fileno(), 0, access=access)
    _OPEN.add(content)
    return content
