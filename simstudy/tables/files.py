"""Read CSV, TSV, Excel and parquet files. A table is indexed by the lines or rows that it came from."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from simstudy.errors import InputError, listing, suggestion
from simstudy.tables.columns import MISSING, numbered_dates, typed
from simstudy.tables.layout import (
    SAMPLE_ROWS,
    column_names,
    find_header,
    names_target,
    text_layout,
)

LARGEST_FILE = 4 * 10**9
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2**20
_SUMMARY_ROW = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\b.{0,12}")
_DATE_NAME = re.compile(r"(?i)(.*[ _.-])?(date|datum|datetime|timestamp)([ _.-].*)?|(?-i:.*[a-z]Date)")
_notes = logging.getLogger("simstudy")


def read_table(
    path: Path,
    target: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """`target` is a column that the table should have, which helps to find its header and its sheet."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"it is larger than the limit of {LARGEST_FILE // 10**9} GB.")
        suffix = path.suffix.lower()
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _tidied(_read_sheet(path, target, sheet), decimal or ".")
        if sheet is not None:
            raise InputError("it is not a workbook, and so has no sheets.")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return _tidied(*_read_text(path, target, decimal, encoding))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as a table ({error}).") from None


def _read_parquet(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=frame.index.names == [None] and frame.index.dtype.kind != "M")
    return frame.set_axis(column_names(list(frame.columns), "the schema"), axis=1)


def _read_text(
    path: Path, target: str | None, decimal: str | None, encoding: str | None
) -> tuple[pd.DataFrame, str | None]:
    from charset_normalizer import from_bytes

    with pa.input_stream(path) as stream:
        match = from_bytes(
            stream.read(), threshold=100, cp_isolation=[encoding] if encoding else _ENCODINGS
        ).best()
    if match is None or "\0" in str(match)[:1000]:
        raise InputError(
            f"it is not text in {listing([encoding] if encoding else _ENCODINGS)}. Check the file's "
            "ending, or give --encoding."
        )
    content = str(match).encode()
    layout = text_layout(str(match)[:_SAMPLE_BYTES], target)
    decimal, ragged = decimal or layout.decimal, []
    quoted = b'"' in content
    if quoted:  # a quote after a space would be taken as text
        content = (
            re.sub(rb'(?<=[,;|\t]) +(?=")', b"", content)
            if f'{layout.delimiter} "'.encode() in content
            else content
        )

    def on_ragged(row: Any) -> str:
        ragged.append(row)
        return "skip" if len(ragged) < 1000 else "error"

    def parsed(threads: bool) -> pa.Table:
        return csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(
                use_threads=threads,
                block_size=4 * _SAMPLE_BYTES,
                skip_rows=layout.header_end,
                column_names=layout.names,
            ),
            csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged if not threads else None,
            ),
            csv.ConvertOptions(
                null_values=MISSING, strings_can_be_null=True, decimal_point=decimal or "\x01"
            ),
        )

    try:
        table = parsed(True)
    except pa.ArrowInvalid:  # only one thread knows the line numbers
        try:
            table = parsed(False)
        except pa.ArrowInvalid:
            if not ragged:
                raise InputError("it has no rows below the header, or a quote is never closed.") from None
            table = None
    for row in ragged:
        remark = (
            row.actual_columns == 1
            or row.text.lstrip().startswith("#")
            or not row.text.strip(layout.delimiter + " ")
        )
        last = table is not None and row.number - layout.header_end > table.num_rows
        if (
            not (remark and (last or row.text.strip(layout.delimiter + " \t\x1a")[:1] in "#"))
            or table is None
        ):
            raise InputError(
                f"line {row.number} has {row.actual_columns} fields, and the header has "
                f"{row.expected_columns}: {row.text!r:.80}"
            )
    lines = np.arange(table.num_rows + len(ragged)) + layout.header_end + 1
    frame = table.to_pandas(date_as_object=False, split_blocks=table.num_columns < 100)
    return frame.set_axis(
        pd.Index(lines[~np.isin(lines, [row.number for row in ragged])], name="line")
    ), decimal


def _read_sheet(path: Path, target: str | None, sheet: str | None) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"there is no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise InputError(f"it cannot be read as a workbook ({error}).") from None
    having = [
        name
        for name, rows in sheets.items()
        if any(names_target(row, target) and sum(cell != "" for cell in row) > 1 for row in rows[:50])
    ]
    name = max(having or sheets, key=lambda name: len(sheets[name]))
    if len(having) > 1:
        _notes.info(
            f"Reading the sheet {name!r}, the longest of {listing(having)}. Choose another with --sheet."
        )
    rows = sheets[name]
    at = find_header(rows[:SAMPLE_ROWS], target)
    lines = pd.RangeIndex(at + 2, len(rows) + 1, name="row")
    frame = pd.DataFrame(rows[at + 1 :], lines, column_names(rows[at], f"row {at + 1}"), dtype=object)
    return frame.where(frame != "").infer_objects()


def _tidied(frame: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Without the rows and columns that are not data, and with its text read."""
    text = [name for name, kind in frame.dtypes.items() if kind.kind == "O"]
    for name in text:
        stripped = frame[name].astype("str").str.strip()
        frame[name] = stripped.where(stripped != "")
    present = frame.notna()
    unnamed = [name for name in frame if name.startswith("Unnamed: ") and not present[name].any()]
    filled = present.to_numpy().sum(axis=1)
    data = filled > 0
    if len(text) >= len(frame.columns) - len(unnamed):  # the header may be repeated
        data &= (
            ~(frame[text] == text)
            .sum(axis=1)
            .eq(sum(not name.startswith("Unnamed: ") for name in text))
            .to_numpy()
        )
    for position in np.flatnonzero(data)[:-10:-1] if text else ():
        label = frame[text].iloc[position].dropna()
        footnote = filled[position] == 1 and len(label) == 1 and len(frame.columns) > 2
        if not footnote and not (
            len(label)
            and _SUMMARY_ROW.fullmatch(label.iloc[0])
            and (frame[label.index[0]] == label.iloc[0]).sum() == 1
        ):
            break
        data[position] = False
        _notes.info(
            f"Skipped {frame.index.name} {frame.index[position]}, which is not data: {label.iloc[0]!r:.60}"
        )
    frame = frame if data.all() else frame[data]
    for name in text:
        frame[name] = _one_spelling(typed(frame[name], decimal))
    for name in filter(_DATE_NAME.fullmatch, frame.columns):
        frame[name] = numbered_dates(frame[name])
    if frame.empty:
        raise InputError("it has no rows below the header.")
    return frame.drop(columns=unnamed) if unnamed else frame


def _one_spelling(column: pd.Series) -> pd.Series:
    """Male, male and MALE are one level; the genotypes AA, Aa and aa are not."""
    if column.dtype.kind != "O":
        return column
    column = column.str.normalize("NFC") if not column.str.isascii().all() else column
    counts = column.value_counts()
    usual: dict[str, list[str]] = {}
    for word in counts.index if len(counts) < 1000 else ():
        if (len(word) > 2 or word.lower() == "no") and word in (
            word.lower(),
            word.upper(),
            word.title(),
            word.capitalize(),
        ):
            usual.setdefault(word.lower(), []).append(word)
    others = {word: words[0] for words in usual.values() for word in words[1:]}
    return column.replace(others) if others else column
