"""From a grid of cells to a table of data."""

import logging
import re

import numpy as np
import pandas as pd

from simstudy.errors import InputError
from simstudy.tables.columns import numbered_dates, typed

_SUMMARY_ROW = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\b.{0,12}")
_DATE_NAME = re.compile(r"(?i)(.*[ _.-])?(date|datum|datetime|timestamp)([ _.-].*)?|(?-i:.*[a-z]Date)")
_notes = logging.getLogger("simstudy")


def tidied(frame: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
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
