"""Find the table among a file's first rows: its delimiter, header and decimal mark."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from simstudy.errors import InputError
from simstudy.tables.columns import numbers_with

SAMPLE_ROWS = 200
_DELIMITERS = "\t;|, "  # in order of preference, since a comma may be a decimal mark


class TextLayout(NamedTuple):
    delimiter: str
    names: list[str]
    header_end: int  # lines up to the first row of data
    decimal: str | None  # None if nothing settles it


def cell_text(cell: Any) -> str:
    text = str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def names_target(row: Sequence[Any], target: str | None) -> bool:
    return any(cell_text(cell) == target for cell in row)


def find_header(rows: Sequence[Sequence[Any]], target: str | None) -> int:
    """The first row that is about as full as those below it; one that names the target, if any does."""
    filled = [sum(cell != "" and not str(cell).isspace() for cell in row) for row in rows]
    if not any(filled):
        raise InputError("it holds no table.")
    most = max(Counter(filter(None, filled)).most_common(2), key=lambda pair: (pair[1] > 1, pair[0]))[0]
    named = (i for i, row in enumerate(rows) if filled[i] > most / 2 and names_target(row, target))
    return next(named, next(i for i, count in enumerate(filled) if count >= max(most - 1, min(most, 2))))


def column_names(header: Sequence[Any], place: str) -> list[str]:
    names = [cell_text(cell) or f"Unnamed: {position}" for position, cell in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{place}: two columns are called {repeated[0]!r}. Rename one.")
    numbers = numbers_with(pd.Series(names, dtype="str"), ".")
    if len(names) > 1 and numbers.notna().all() and not numbers.is_monotonic_increasing:
        raise InputError(f"{place} holds numbers where the columns' names should be. Add a header row.")
    return names


def _sample(text: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader, rows, ends = (
        csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True),
        [],
        [],
    )
    with suppress(csv.Error):  # the full read names the place
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _regularity(rows: list[list[str]], target: str | None) -> tuple[bool, int]:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return any(len(row) > 1 and names_target(row, target) for row in rows[:50]), max(
        widths.values(), default=0
    )


def text_layout(text: str, target: str | None) -> TextLayout:
    samples = {delimiter: _sample(text, delimiter) for delimiter in _DELIMITERS}
    # Spaces occur in many a header, so they separate only if nothing else does.
    delimiter = max(_DELIMITERS[:-1], key=lambda delimiter: _regularity(samples[delimiter][0], target))
    rows, ends = samples[delimiter := delimiter if _regularity(samples[delimiter][0], None)[1] > 1 else " "]
    at = find_header(rows, target)
    header, body = rows[at], [row for row in rows[at + 1 :] if len(row) > 1]
    if (
        body and Counter(map(len, body)).most_common(1)[0][0] == len(header) + 1
    ):  # a trailing delimiter, or R's row names
        header = ["", *header] if any(row[-1].strip() for row in body) else [*header, ""]
    elif body and not header[-1].strip() and all(len(row) == len(header) - 1 for row in body):
        header = header[:-1]
    return TextLayout(
        delimiter, column_names(header, f"line {ends[at]}"), ends[at], _decimal_mark(body, delimiter)
    )


def _decimal_mark(rows: list[list[str]], delimiter: str) -> str | None:
    cells = pd.Series([cell for row in rows for cell in row[:200]], dtype="str").str.strip()
    point, comma = (numbers_with(cells, mark).notna() for mark in ".,")
    lead = int((point & ~comma).sum() - (comma & ~point).sum())
    if lead or delimiter == ",":
        return "," if lead < 0 else "."
    return None if delimiter == ";" or cells[point & comma].str.contains(",").any() else "."
