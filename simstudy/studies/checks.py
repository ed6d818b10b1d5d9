"""What built-in functions require of their parameters. The engine runs these before any work."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.errors import suggestion
from simstudy.settings import is_number, is_whole

# A data set is held by each worker, together with a method's working copy.
_COPIES = 4


def require_whole(least: int, **values: Any) -> None:
    for name, value in values.items():
        if not is_whole(value) or value < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def require_between(low: float, high: float, **values: Any) -> None:
    for name, value in values.items():
        if not is_number(value) or not low < value < high:
            raise ValueError(f"{name} must be a number above {low} and below {high}, not {value!r}")


def require_choice(choices: Collection[Any], **values: Any) -> None:
    for name, value in values.items():
        if not any(value == choice and type(value) is type(choice) for choice in choices):
            words = [str(choice).lower() for choice in choices]
            raise ValueError(f"{name} cannot be {value!r}. {suggestion(value, words)}")


def require_memory(n: int, p: int) -> None:
    size, memory = 8 * int(n) * (int(p) + 1), _usable_memory()
    if size * _COPIES > memory:
        larger, smaller = (f"p={p:,}", f"n={n:,}") if p > n else (f"n={n:,}", f"p={p:,}")
        raise ValueError(
            f"{larger} with {smaller} makes one data set of {size / 1e9:,.1f} GB, "
            f"and the limit is a quarter of this machine's {memory / 1e9:.0f} GB of memory"
        )


def _usable_memory() -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 2**36
    with suppress(OSError, ValueError):  # a container may be allowed less
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory
