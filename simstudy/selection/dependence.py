"""Decide whether rows are independent, clustered or serial."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np

from simstudy.errors import InputError
from simstudy.kernels.compiler import Floats, Integers
from simstudy.selection.design import Design
from simstudy.selection.options import Options
from simstudy.selection.rows import FEWEST_PERIODS, Rows

_MOST_ORDERS, _MOST_BLOCKS = 12, 20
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
    guessed = time is None and options.rows == "auto" and options.gap is None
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
    return Rows(time, True, groups, int(gap), memory, reason, guessed)


def _count_within(groups: Integers) -> Integers:
    order, counts = np.argsort(groups, kind="stable"), np.empty(len(groups), np.int64)
    counts[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return counts


def lag_one(columns: Floats) -> Any:
    """The autocorrelation down each column."""
    centred = columns - columns.mean(axis=0)
    return (centred[1:] * centred[:-1]).sum(axis=0) / np.maximum((centred * centred).sum(axis=0), 1e-300)


def _looks_serial(design: Design, kept: Integers, y: Floats) -> tuple[bool, str]:
    """A correlated target means serial rows, unless a sorting of the table explains all the correlation."""
    n, correlation = len(y), float(lag_one(y))
    if n < FEWEST_PERIODS or -3 < correlation * math.sqrt(n) < 2:
        return False, "independent, since the target does not follow the row before"
    step = max(1, n // _MOST_ROWS_EXAMINED)
    pairs = (
        np.arange(n) if step == 1 else (np.arange(0, n - 100, 100 * step)[:, None] + np.arange(100)).ravel()
    )
    table = np.column_stack([design.matrix[kept[pairs]], y[pairs]])
    names, starts = [*map(repr, design.terms), "the target"], [*design.starts, table.shape[1]]
    steps = np.diff(table, axis=0)
    means = np.nansum(table, axis=0) / np.maximum((table == table).sum(axis=0), 1)
    table = np.where(np.isnan(table), 0, table - means)
    bar = max(4, math.sqrt(2 * math.log(table.shape[1])) + 1) / math.sqrt(len(table))
    for keys, blocks in islice(_sort_orders(steps, starts, (), np.zeros(len(table), np.int64)), _MOST_ORDERS):
        rest = _unexplained(table, table[:, starts[keys[-1]] : starts[keys[-1] + 1]], blocks)
        left = (rest * rest).sum(axis=0) > 0.02 * (table * table).sum(axis=0)
        left[-1] = len(design.terms) not in keys and rest[:, -1].std() > 1e-9 * table[:, -1].std()
        calm = abs(lag_one(rest[:, left])) < bar
        # Cases and then controls are often sorted within, and forward folds would see one class only.
        if calm.all() or (np.count_nonzero(steps[:, -1]) == 1 and calm.mean() > 0.5):
            return False, f"independent, and merely sorted by {' and '.join(names[key] for key in keys)}"
    return True, f"serial, since the target follows the row before (autocorrelation {correlation:.2f})"


def _sort_orders(
    steps: Floats, starts: list[int], keys: tuple[int, ...], blocks: Integers
) -> Iterator[tuple[tuple[int, ...], Integers]]:
    """Each list of terms that the rows may be sorted by, with the blocks that all but its last make.

    A sort key is monotone within the blocks, or has levels that each fill one run of rows.
    """
    inside = steps[np.diff(blocks) == 0]
    monotone = (inside > 0).any(axis=0) != (inside < 0).any(axis=0)
    for term, (first, last) in reversed(list(enumerate(pairwise(starts)))):
        runs = last > first + 1 and 0 < inside[:, first:last].any(axis=1).sum() <= (last - first) * (
            blocks[-1] + 1
        )
        if runs or (last == first + 1 and monotone[first]):
            yield (*keys, term), blocks
            finer = np.append(0, (steps[:, first:last].any(axis=1) | (np.diff(blocks) > 0)).cumsum())
            if finer[-1] < min(_MOST_BLOCKS, len(blocks) // 10):  # short blocks would hide a real series
                yield from _sort_orders(steps, starts, (*keys, term), finer)


def _unexplained(table: Floats, key: Floats, blocks: Integers) -> Floats:
    """What a smooth function of the key leaves of each column, block by block."""
    rest = np.empty_like(table)
    for block in range(blocks[-1] + 1):
        own = key[rows := blocks == block]
        rank = (np.searchsorted(np.sort(own[:, 0]), own[:, 0]) / len(own) - 0.5)[:, None]
        curves = np.hstack(
            [own / np.maximum(abs(own).max(axis=0), 1e-300), rank ** np.arange(min(4, 1 + len(own) // 20))]
        )
        rest[rows] = table[rows] - curves @ np.linalg.lstsq(curves, table[rows])[0]
    return rest


def _memory(y: Floats, time: Integers, groups: Integers | None) -> float:
    """The periods that one correlation time spans, from the lag-one correlation of the series in time order."""
    if groups is None:
        series = np.bincount(time, y) / np.bincount(time)
    else:
        series = (y - (np.bincount(groups, y) / np.bincount(groups))[groups])[np.lexsort((time, groups))]
    correlation = min(abs(float(lag_one(series))), 0.999)
    return 1.0 if correlation * math.sqrt(len(series)) < 2 else (1 + correlation) / (1 - correlation)
