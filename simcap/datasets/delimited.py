"""CSV and TSV files, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from simcap.datasets.numerals import is_number
from simcap.datasets.raw_table import Column, RawTable, TableKeys, require_cells, shown, tidy
from simcap.errors import InputError

Row = tuple[int, list[str]]

_SEPARATORS = ("\t", ";", "|", ",", " ")
_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
_HEAD_ROWS = 100
_HEAD_CHARACTERS = 1 << 21
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


def read_delimited(content: bytes, keys: TableKeys) -> RawTable:
    text, encoding = _decoded(content)
    target = tidy(keys.target or "").casefold()
    heads = {each: _head(text, each) for each in _SEPARATORS}
    separator = max(heads, key=lambda each: _fit(heads[each], each, target))
    if not heads[separator]:
        raise InputError("it is empty; save a line of column names, and then a line per example")
    if separator != " ":
        require_cells(text.count(separator))
    start = _header_position(heads[separator], target)
    every_row = list(_rows(text, separator))
    titles, (header_line, header), rows = (
        every_row[:start],
        every_row[start],
        every_row[start + 1 :],
    )
    header = [tidy(name) for name in header]
    _check_header(header_line, header, titles)
    if not rows:
        raise InputError(f"it has nothing below the header on line {header_line}; add the examples")
    width = max(position for position, name in enumerate(header, 1) if name)
    _check_rows(rows, header, width, separator)

    table = RawTable([], [line for line, _ in rows], usually_points=separator == ",")
    if encoding not in ("ascii", "utf_8"):
        table.notes.append(f"read the text as {encoding}")
    if titles:
        table.notes.append(f"skipped what is above the header on line {header_line}")
    for _, row in rows:
        row += [""] * (len(header) - len(row))
    by_column = zip(header, *(row for _, row in rows), strict=False)
    for position, (name, *cells) in enumerate(by_column, 1):
        if name or "".join(cells).strip():
            table.columns.append(Column(name or f"column{position}", cells, named=bool(name)))
    return table


def _decoded(content: bytes) -> tuple[str, str]:
    from charset_normalizer import from_bytes

    # Among mostly digits, an open choice takes Western text, and even UTF-8, for other scripts.
    best = from_bytes(content, cp_isolation=_USUAL_ENCODINGS).best() or from_bytes(content).best()
    if best is None or "\0" in str(best):
        raise InputError("it is not text; save it as CSV in UTF-8")
    # Old Windows programs end a file with Ctrl-Z.
    return str(best).rstrip("\x1a"), best.encoding


def _rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, each with the line that it starts on."""
    # Strict, or an unclosed quote would swallow the rows after it. That also refuses spaces
    # after a closing quote, so those go first.
    if '" ' in text and separator != " ":
        text = re.sub(rf'" +(?=[{separator}\r\n]|\Z)', '"', text)
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(tidy, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'line {line} cannot be split into cells ({error}); close its quotes, and write "" '
            "for a quote inside a quoted cell"
        ) from None


def _head(text: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # quotes make sense only with the right separator
        rows.extend(islice(_rows(text[:_HEAD_CHARACTERS], separator), _HEAD_ROWS))
    return rows


def _fit(head: list[Row], separator: str, target: str) -> tuple[bool, bool, int, int]:
    """How well a separator explains the first rows. Spaces count only if nothing else does."""
    split = [cells for _, cells in head if cells[1:]]
    agreeing = max(Counter(map(len, split)).values(), default=0)
    found = any(_names(cells, target) for cells in split)
    return found, 2 * agreeing > len(head) and separator != " ", agreeing, len(head)


def _names(cells: list[str], target: str) -> bool:
    return bool(target) and target in (tidy(cell).casefold() for cell in cells)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in map(tidy, cells) if cell]


def _header_position(head: list[Row], target: str) -> int:
    """The fullest row that names the target; failing that, the first that is as full as most."""
    sizes = [len(_filled(cells)) for _, cells in head]
    naming = [position for position, (_, cells) in enumerate(head) if _names(cells, target)]
    if naming:
        return max(naming, key=sizes.__getitem__)
    usual = Counter(sizes).most_common(1)[0][0]
    # A header may be one short, as an index column often has no name.
    return next(
        position for position, size in enumerate(sizes) if size >= max(usual - 1, min(usual, 2))
    )


def _check_header(line: int, header: list[str], titles: list[Row]) -> None:
    names = _filled(header)
    if all(map(is_number, names)) and names != [str(k) for k in range(len(names))]:
        raise InputError(f"line {line} holds numbers, not column names; add a line of names above")
    for above, cells in titles:
        filled = _filled(cells)
        if len(filled) >= len(names) and 2 * sum(map(is_number, filled)) > len(filled):
            raise InputError(
                f"line {above} looks like an example, but target= is first named on line {line}; "
                "put a line of column names above the examples"
            )


def _check_rows(rows: list[Row], header: list[str], width: int, separator: str) -> None:
    for line, cells in rows:
        if len(cells) < width:
            raise InputError(
                f"line {line} has {len(cells)} of {width} cells, and ends before column "
                f"{shown(header[len(cells)])}; complete the line, or delete it if it is a note"
            )
        if extra := _filled(cells[len(header) :]):
            raise InputError(
                f"line {line} has {shown(extra[0])} beyond the last column, "
                f"{shown(header[width - 1])}; name every column in the header, and put quotes "
                f"around any cell that holds {separator!r}"
            )
        if tidy(cells[width - 1]) == header[width - 1] and _filled(cells) == _filled(header):
            raise InputError(f"line {line} repeats the header; delete it")
    line, last = rows[-1]
    position, label = next((k, tidy(cell)) for k, cell in enumerate(last) if tidy(cell))
    if _SUMMARY.fullmatch(label) and all(label not in _filled(cells) for _, cells in rows[:-1]):
        raise InputError(
            f"line {line}, column {shown(header[position])}: {shown(label)} looks like a summary "
            "of the other rows; delete the line, or move it up if it is an example"
        )
