"""Turn what methods return into columns."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from simstudy.engine.work import BOOKKEEPING, ERROR, NO_ROWS, TEXT, WARNING, Columns

_TAKEN = {*BOOKKEEPING, "method", "unit_id"} - {"term"}


class OutputError(ValueError):
    """A method returned something that is not a table of numbers and text."""


def _as_mapping(result: Any) -> Mapping[str, Any]:
    if isinstance(result, Mapping):
        return result
    if hasattr(result, "_asdict"):
        return result._asdict()
    if hasattr(result, "to_dict"):  # a DataFrame's columns, or a Series' entries
        return {name: result[name] for name in result.keys()}  # noqa: SIM118
    if isinstance(result, Real | np.bool_) or getattr(result, "shape", None) == ():
        return {"estimate": result}
    raise OutputError(
        f"a method must return a number, a dict or a list of dicts, not {type(result).__name__}"
    )


def _column(name: Any, values: Any) -> tuple[str, Any]:
    if name in _TAKEN:
        raise OutputError(f"an output cannot be called {name!r}")
    if name == "term":
        return name, np.array([None if value is None else str(value) for value in values], object)
    present = [value for value in values if value is not None]
    if present and all(isinstance(value, str) for value in present):
        return f"{name}{TEXT}", np.array([value and str(value) for value in values], object)
    if not all(isinstance(v, Real | np.bool_) or getattr(v, "shape", None) == () for v in present):
        raise OutputError(f"the output {name!r} must be a number or text")
    return str(name), np.array(values, float)


def _replicate_columns(result: Any) -> Columns:
    """The rows of one replicate."""
    if isinstance(result, list) and not any(isinstance(row, Real) for row in result):
        rows = [_as_mapping(row) for row in result]
        table = {
            name: [row.get(name) for row in rows] for name in dict.fromkeys(n for row in rows for n in row)
        }
    else:
        outputs = _as_mapping(result)
        several = {name: list(value) for name, value in outputs.items() if _is_sequence(value)}
        lengths = {len(values) for values in several.values()} or {1}
        if len(lengths) > 1:
            raise OutputError(f"the outputs {', '.join(map(str, several))} differ in length")
        table = {name: several.get(name, [value] * max(lengths)) for name, value in outputs.items()}
    if "term" not in table and any(len(values) > 1 for values in table.values()):
        raise OutputError("several rows for one replicate need a 'term' to tell them apart")
    return dict(_column(name, values) for name, values in table.items() if values)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _numeric(outputs: Mapping[Any, Any], size: int) -> Columns | None:
    """The common case, quickly: one row of numbers for each replicate."""
    columns = {}
    for name, values in outputs.items():
        try:
            column = np.asarray(values)
        except ValueError:
            return None
        if column.dtype.kind not in "biuf" or column.shape != (size,) or name in _TAKEN or name == "term":
            return None
        columns[str(name)] = column.astype(float)
    return columns or None


def _transposed(results: Sequence[Any]) -> Mapping[Any, Any]:
    """Each output's values over the replicates; empty unless all replicates have the same outputs."""
    kinds = set(map(type, results))
    if kinds == {dict} and len(set(map(len, results))) == 1:
        return {name: [result.get(name) for result in results] for name in results[0]}
    if len(kinds) == 1 and hasattr(results[0], "_fields"):
        return dict(zip(results[0]._fields, zip(*results)))
    return {"estimate": results} if all(issubclass(kind, Real | np.bool_) for kind in kinds) else {}


def plain_columns(replicates: Sequence[int], results: Sequence[Any], errors: dict[int, str]) -> Columns:
    """From one result per replicate. A result that makes no sense is added to `errors`."""
    if results and (columns := _numeric(_transposed(results), len(results))):
        return _without_nan_replicates({"replicate": np.array(replicates, np.int64), **columns}, errors)
    pieces = []
    for replicate, result in zip(replicates, results):
        try:
            columns = _replicate_columns(result)
        except (TypeError, ValueError) as error:
            errors[replicate] = f"OutputError: {error}"
            continue
        if columns:
            pieces.append({"replicate": np.full(len(next(iter(columns.values()))), replicate), **columns})
    return _without_nan_replicates(concatenated(pieces), errors)


def batched_columns(replicates: Sequence[int], result: Any, errors: dict[int, str]) -> Columns:
    """From a mapping of arrays along the block, or else from a list of each replicate's own result."""
    size = len(replicates)
    if isinstance(result, list):
        if len(result) != size:
            raise OutputError(f"a batched method returned {len(result)} results for {size} replicates")
        return plain_columns(replicates, result, errors)
    outputs = {"estimate": result} if isinstance(result, np.ndarray) else _as_mapping(result)
    terms = (
        {"term": outputs["term"]} if np.ndim(outputs.get("term", [[]])) == 1 else {}
    )  # shared by the block
    arrays = {name: np.asarray(value) for name, value in outputs.items() if name not in terms}
    if not any(array.ndim for array in arrays.values()):
        raise OutputError("a batched method must return one value per replicate, along the first axis")
    for name, array in arrays.items():
        if array.ndim and len(array) != size:
            raise OutputError(
                f"the output {name!r} has {len(array)} entries for a block of {size} replicates"
            )
        arrays[name] = array if array.ndim else np.full(size, array)
    if not terms and (columns := _numeric(arrays, size)):
        return _without_nan_replicates({"replicate": np.array(replicates, np.int64), **columns}, errors)
    rows = [terms | {name: array[index] for name, array in arrays.items()} for index in range(size)]
    return plain_columns(replicates, rows, errors)


def _without_nan_replicates(columns: Columns, errors: dict[int, str]) -> Columns:
    """A replicate whose every number but the truth is NaN has failed."""
    numbers = [column for name, column in columns.items() if column.dtype == float and name != "truth"]
    if not numbers or not np.isnan(numbers[0]).any():
        return columns
    blank = np.logical_and.reduce([np.isnan(column) for column in numbers])
    failed = np.setdiff1d(columns["replicate"][blank], columns["replicate"][~blank])
    errors.update(dict.fromkeys(failed.tolist(), "Every output is NaN"))
    kept = ~np.isin(columns["replicate"], failed)
    return {name: column[kept] for name, column in columns.items()} if kept.any() else concatenated([])


def with_incidents(columns: Columns, errors: Mapping[int, str], warnings: Mapping[int, str]) -> Columns:
    """Add a row for each failure, and each warning to its replicate's first row."""
    if not errors and not warnings:
        return columns
    pieces = [columns]
    if errors:
        pieces.append({"replicate": np.array(list(errors)), ERROR: np.array(list(errors.values()), object)})
    if len(rowless := np.setdiff1d(np.array(list(warnings), int), [*columns["replicate"], *errors])):
        pieces.append({"replicate": rowless, NO_ROWS: np.ones(len(rowless))})
    joined = concatenated(pieces)
    order = np.argsort(joined["replicate"], kind="stable")
    joined = {name: column[order] for name, column in joined.items()}
    if warnings:
        joined[WARNING] = np.full(len(order), None, object)
        joined[WARNING][np.searchsorted(joined["replicate"], list(warnings))] = list(warnings.values())
    return joined


def is_text(name: str) -> bool:
    return name in ("term", ERROR, WARNING) or name.endswith(TEXT)


def blank_column(name: str, rows: int) -> Any:
    return np.full(rows, None, object) if is_text(name) else np.full(rows, np.nan)


def concatenated(pieces: Iterable[Columns]) -> Columns:
    pieces = list(pieces)
    if len(pieces) <= 1:
        return pieces[0] if pieces else {"replicate": np.empty(0, np.int64)}
    return {
        name: np.concatenate(
            [p[name] if name in p else blank_column(name, len(p["replicate"])) for p in pieces]
        )
        for name in dict.fromkeys(name for piece in pieces for name in piece)
    }
