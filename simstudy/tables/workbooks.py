"""Read a sheet of a workbook."""

import logging
from pathlib import Path

import pandas as pd

from simstudy.errors import InputError, listing, suggestion
from simstudy.tables.layout import (
    SAMPLE_ROWS,
    column_names,
    find_header,
    names_target,
)

_notes = logging.getLogger("simstudy")


def read_sheet(path: Path, target: str | None, sheet: str | None) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"there is no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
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
