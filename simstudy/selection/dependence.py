"""Decide whether rows are independent, clustered or serial."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from simstudy.errors import InputError
from simstudy.kernels.compiler import Floats, Integers
from simstudy.selection.design import Design
from simstudy.selection.options import Options
from simstudy.selection.rows import FEWEST_PERIODS, Rows

_MOST_SORT_KEYS = 5
_MOST_ROWS_EXAMINED = 20_000


def codes(values: Any, purpose: str) -> Integers:
    """Whole numbers in the values' order."""
    import pandas as pd

    from simstudy.tables.columns import place_of, typed

    column = pd.Series(values)
    if purpose == "time" and column.dtype != "category" and pd.api.types.is_string_dtype(column.dropna()):
        column = typed(column.astype("str"))
        if column.dtype.kind == "O":  # labels such as "week 9": only their order in the table tells the time
            numbers = column.factorize()[0]
            if (np.diff(numbers) < 0).any() and column.str.len().nunique() > 1:
                raise InputError(
                    f"time: cannot put values such as {column.dropna().iloc[0]!r} in order. Use dates or numbers."
                )
            column = (
                column
                if (np.diff(numbers) < 0).any()
                else pd.Series(numbers, column.index).where(column.notna())
            )
    if column.hasnans:
        raise InputError(
            f"{purpose} is missing in {place_of(column, int(column.isna().argmax()))}. Fill it in, or remove the row."
        )
    return column.factorize(sort=True)[0].astype(np.int64)


def describe_rows(
    design: Design, kept: Integers, y: Floats, time: Any, groups: Any, options: Options
) -> Rows:
    """`time` and `groups` are codes for the kept rows, or None."""
    each = np.arange(len(y))
    if options.rows == "independent" or (options.rows == "auto" and time is None and groups is not None):
        if groups is not None and options.gap:
            raise InputError("gap belongs to serial rows. Give time as well as groups.")
        if groups is None and time is None:
            return Rows(each, reason="independent, as asked")
        units = time if groups is None else groups
        return Rows(units, reason=f"{units.max() + 1:,} independent groups, each kept whole")
    if time is not None:
        reason = f"serial, in {time.max() + 1:,} periods" + (
            "" if groups is None else f" of {groups.max() + 1:,} groups"
        )
    elif options.rows == "serial" or options.gap is not None:
        reason = "serial, as asked"
        time = each if groups is None else _count_within(groups)
    else:
        serial, reason = _looks_serial(design, kept, y)
        if not serial:
            return Rows(each, reason=reason)
        time = each
    memory = _memory(y, time, groups)
    gap = min(math.ceil(memory) - 1, (time.max() + 1) // 20) if options.gap is None else options.gap
    return Rows(time, True, groups, int(gap), memory, reason)


def _count_within(groups: Integers) -> Integers:
    order, counts = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
    counts[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return counts


def lag_one(columns: Floats) -> Any:
    """The autocorrelation down each column."""
    centred = columns - columns.mean(axis=0)
    return (centred[1:] * centred[:-1]).sum(axis=0) / np.maximum((centred * centred).sum(axis=0), 1e-300)


def _looks_serial(design: Design, kept: Integers, y: Floats) -> tuple[bool, str]:
    """A correlated target means serial rows, unless sorting by one column explains all the correlation."""
    n, correlation = len(y), float(lag_one(y))
    if n < FEWEST_PERIODS or -3 < correlation * math.sqrt(n) < 2:
        return False, "independent, since the target does not follow the row before"
    step = max(1, n // _MOST_ROWS_EXAMINED)
    pairs = (
        np.arange(n) if step == 1 else (np.arange(0, n - 100, 100 * step)[:, None] + np.arange(100)).ravel()
    )
    table = np.column_stack([design.matrix[kept[pairs]], y[pairs]])
    names, starts = [*map(repr, design.terms), "the target"], [*design.starts, table.shape[1]]
    keys = _sort_keys(table, starts)
    table = np.where(
        np.isnan(table), np.nansum(table, axis=0) / np.maximum((table == table).sum(axis=0), 1), table
    )
    table -= table.mean(axis=0)
    bar = max(4, math.sqrt(2 * math.log(table.shape[1])) + 1) / math.sqrt(len(table))
    for term in keys[-_MOST_SORT_KEYS:][::-1]:
        key = table[:, starts[term] : starts[term + 1]]
        rank = (np.searchsorted(np.sort(key[:, 0]), key[:, 0]) / len(key) - 0.5)[:, None]
        curves = np.hstack([key / np.maximum(abs(key).max(axis=0), 1e-300), rank ** np.arange(4)])
        rest = table - curves @ np.linalg.lstsq(curves, table)[0]
        left = (rest * rest).sum(axis=0) > 0.02 * (table * table).sum(axis=0)
        left[-1] = term < len(design.terms) and rest[:, -1].std() > 1e-9 * table[:, -1].std()
        if (abs(lag_one(rest[:, left])) < bar).all():
            return False, f"independent, and merely sorted by {names[term]}"
    return True, f"serial, since the target follows the row before (autocorrelation {correlation:.2f})"


def _sort_keys(table: Floats, starts: list[int]) -> list[int]:
    """The terms that are monotone, or whose levels each fill one run of rows."""
    steps = np.diff(table, axis=0)
    monotone = (steps > 0).any(axis=0) != (steps < 0).any(axis=0)
    return [
        term
        for term, (first, last) in enumerate(pairwise(starts))
        if (
            monotone[first]
            if last == first + 1
            else 0 < steps[:, first:last].any(axis=1).sum() <= last - first
        )
    ]


def _memory(y: Floats, time: Integers, groups: Integers | None) -> float:
    """The periods that one correlation time spans, from the lag-one correlation of the series in time order."""
    if groups is None:
        series = np.bincount(time, y) / np.bincount(time)
    else:
        series = (y - (np.bincount(groups, y) / np.bincount(groups))[groups])[np.lexsort((time, groups))]
    correlation = min(abs(float(lag_one(series))), 0.999)
    return 1.0 if correlation * math.sqrt(len(series)) < 2 else (1 + correlation) / (1 - correlation)
