"""Read CSV, TSV, Excel and parquet files. A table is indexed by the lines or rows that it came from."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from simstudy.errors import InputError
from simstudy.tables.delimited import read_text
from simstudy.tables.layout import (
    column_names,
)
from simstudy.tables.tidying import tidied
from simstudy.tables.workbooks import read_sheet

LARGEST_FILE = 4 * 10**9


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
            return tidied(read_sheet(path, target, sheet), decimal or ".")
        if sheet is not None:
            raise InputError("it is not a workbook, and so has no sheets.")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return tidied(*read_text(path, target, decimal, encoding))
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
