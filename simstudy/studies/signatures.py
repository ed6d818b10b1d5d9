"""Let several built-in functions take one set of parameters, which the engine reads from their signatures."""

import inspect
from collections.abc import Callable, Collection
from typing import Any


def also_taking(source: Callable[..., Any], names: Collection[str] | None = None) -> Callable[[Any], Any]:
    """Show these parameters of `source` in place of a function's `**options`."""
    shared = [p for name, p in inspect.signature(source).parameters.items() if names is None or name in names]

    def mark(function: Any) -> Any:
        own = {
            name: p for name, p in inspect.signature(function).parameters.items() if p.kind != p.VAR_KEYWORD
        }
        function.__signature__ = inspect.Signature(
            [*own.values(), *(p.replace(kind=p.KEYWORD_ONLY) for p in shared if p.name not in own)]
        )
        return function

    return mark
