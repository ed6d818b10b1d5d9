"""Read CSV and its kin."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from simstudy.errors import InputError, listing
from simstudy.tables.columns import MISSING
from simstudy.tables.layout import (
    text_layout,
)

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2**20


def read_text(
    path: Path, target: str | None, decimal: str | None, encoding: str | None
) -> tuple[pd.DataFrame, str | None]:
    from charset_normalizer import from_bytes

    with pa.input_stream(path) as stream:
        content = stream.read()
    match = from_bytes(content, threshold=100, cp_isolation=[encoding] if encoding else _ENCODINGS).best()
    if match is None or "\0" in str(match)[:1000]:
        raise InputError(
            f"it is not text in {listing([encoding] if encoding else _ENCODINGS)}. Check the file's "
            "ending, or give --encoding."
        )
    content = content if match.encoding == "utf_8" else str(match).encode()
    layout = text_layout(str(match)[:_SAMPLE_BYTES], target)
    decimal, ragged = decimal or layout.decimal, []
    quoted = b'"' in content
    if f'{layout.delimiter} "'.encode() in content[:_SAMPLE_BYTES]:  # after a space, a quote would be text
        content = re.sub(rb'(?<=[,;|\t]) +(?=")', b"", content)

    del match
    # Arrow's threads may let go of their input while Python exits, so it must not be Python's memory.
    source = pa.BufferOutputStream()
    source.write(content)
    content = source.getvalue()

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
