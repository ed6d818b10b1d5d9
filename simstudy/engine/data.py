"""Copy, protect, stack and split data sets: arrays, and tuples, lists and mappings of them."""

import copy
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from types import ModuleType
from typing import Any

import numpy as np

_IMMUTABLE = (int, float, complex, str, bytes, type(None), np.generic)


def _mapped(leaf: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply `leaf` to corresponding leaves of structures with the same shape."""
    if isinstance(first, tuple):
        parts = [_mapped(leaf, *items) for items in zip(first, *others, strict=True)]
        return type(first)(*parts) if hasattr(first, "_fields") else tuple(parts)
    if type(first) is dict:
        return {key: _mapped(leaf, item, *(other[key] for other in others)) for key, item in first.items()}
    return leaf(first, *others)


def _copied(leaf: Any) -> Any:
    if type(leaf) is np.ndarray and not leaf.dtype.hasobject:
        return leaf.copy("K")
    if type(leaf) is list and all(type(item) in (int, float, str, bool) for item in leaf):
        return leaf.copy()
    return leaf if isinstance(leaf, _IMMUTABLE) else copy.deepcopy(leaf)


def private_copy(data: Any) -> Any:
    return _copied(data) if type(data) is np.ndarray else _mapped(_copied, data)


def _read_only(leaf: Any) -> Any:
    if not isinstance(leaf, np.ndarray):
        return leaf
    view = leaf.view()
    view.flags.writeable = False
    return view


def frozen(value: Any) -> Any:
    """With its arrays read-only."""
    return _mapped(_read_only, value)


def protected(block: Any) -> Any:
    """Arrays read-only and the rest copied: copying a whole block would cost as much as a kernel."""
    return _mapped(lambda leaf: _read_only(leaf) if isinstance(leaf, np.ndarray) else _copied(leaf), block)


def is_mutable(argument: Any) -> bool:
    """SciPy's distributions and sparse matrices are taken on trust, since copying them is slow."""
    fixed = (*_IMMUTABLE, np.ndarray, tuple, frozenset, range, PurePath, type, ModuleType)
    shared = isinstance(argument, fixed) or inspect.isroutine(argument)
    return not shared and not type(argument).__module__.startswith(("scipy", "numba", "numpy"))


def private_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments that a call may change without the next call seeing it."""

    def private(leaf: Any) -> Any:
        if hasattr(leaf, "iloc"):
            return leaf.copy(deep=False)  # pandas copies on write
        return _copied(leaf) if is_mutable(leaf) else _read_only(leaf)

    return {name: _mapped(private, value) for name, value in arguments.items()}


def stacked(data_sets: Sequence[Any]) -> Any:
    def stack(*leaves: Any) -> Any:
        return np.stack(leaves) if isinstance(leaves[0], (np.ndarray, *_IMMUTABLE)) else list(leaves)

    return _mapped(stack, *data_sets)


def sliced(block: Any, rows: int | slice) -> Any:
    return _mapped(lambda leaf: leaf[rows], block)


def leaves(data: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(found.append, data)
    return found


def size_in_bytes(data: Any) -> int:
    def size(leaf: Any) -> int:
        if isinstance(leaf, list):
            return sys.getsizeof(leaf) + (len(leaf) * size_in_bytes(leaf[0]) if leaf else 0)
        if hasattr(leaf, "nbytes"):
            return int(leaf.nbytes)
        held = [v.nbytes for v in getattr(leaf, "__dict__", {}).values() if isinstance(v, np.ndarray)]
        return sys.getsizeof(leaf) + sum(held)

    return sum(map(size, leaves(data)))
