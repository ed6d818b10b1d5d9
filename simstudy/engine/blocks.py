"""Draw a block of data sets, and apply a method to it. A plain function is wrapped in a loop."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.engine import data as datasets
from simstudy.engine.incidents import drained, storable
from simstudy.engine.outputs import OutputError, batched_columns, concatenated, plain_columns, with_incidents
from simstudy.engine.work import Columns, Draw, Program, Step, Unit
from simstudy.errors import describe
from simstudy.parallel.streams import OutOfOrder, SharedStream, Streams


@dataclass
class Block:
    start: int
    stop: int
    replicates: Sequence[int]  # those that were drawn without error
    data: Any
    is_stacked: bool  # else `data` is a list of data sets
    errors: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)

    def bytes_per_replicate(self) -> int:
        if self.is_stacked:
            return datasets.size_in_bytes(self.data) // len(self.replicates)
        return datasets.size_in_bytes(self.data[0]) if self.data else 0


@dataclass(frozen=True)
class Caller:
    """Calls a program's functions on this thread."""

    program: Program
    caught: list[str]  # receives warnings
    on_error: Callable[[BaseException], None] | None = None

    def _bound(self, step: Step, arguments: Mapping[str, Any]) -> Callable[..., Any]:
        moved = self.program.moved_files
        local = {name: moved.get(v, v) if isinstance(v, Path) else v for name, v in arguments.items()}
        if any(datasets.is_mutable(v) for value in local.values() for v in (value, *datasets.leaves(value))):
            return lambda *args, **more: step.call(*args, **datasets.private_arguments(local), **more)
        return partial(step.call, **datasets.frozen(local))

    def _failure(self, error: BaseException) -> str:
        if isinstance(error, MemoryError):  # says nothing about the replicate, so it must not be stored
            raise error
        if self.on_error:
            self.on_error(error)
        return storable(describe(error))

    def draw(self, draw: Draw, start: int, stop: int, shared: np.random.Generator | None) -> Block:
        """`shared` is the one generator of a sequential stream."""

        def streams(start: int, stop: int) -> Streams:
            return SharedStream(shared, stop - start) if shared else Streams(draw.stream, start, stop)

        step = self.program.generator
        call = self._bound(step, draw.arguments)
        generate = call if step.convention.takes_rng else lambda rng: call()
        if not step.convention.batched:
            return self._draw_each(generate, start, stop, streams(start, stop).in_turn())
        state = shared and shared.bit_generator.state
        try:
            data = _whole_block(generate(rng=streams(start, stop)), stop - start)
            if not self.caught:
                return Block(start, stop, range(start, stop), data, is_stacked=True)
        except (Exception, SystemExit, OutOfOrder):
            pass
        # One at a time, to learn which replicate it was, or to draw in a script's order.
        self.caught.clear()
        if shared and state:
            shared.bit_generator.state = state
        singles = (streams(replicate, replicate + 1) for replicate in range(start, stop))
        return self._draw_each(
            lambda rng: datasets.sliced(_whole_block(generate(rng=rng), 1), 0), start, stop, singles
        )

    def _draw_each(self, generate: Callable[..., Any], start: int, stop: int, rngs: Iterable[Any]) -> Block:
        replicates, data, errors, warnings = [], [], {}, {}
        caught, copy = self.caught, datasets.private_copy
        for replicate, rng in zip(range(start, stop), rngs):
            try:
                data.append(copy(generate(rng=rng)))  # the generator may reuse its buffer
                replicates.append(replicate)
            except (Exception, SystemExit) as error:
                errors[replicate] = f"In the generator: {self._failure(error)}"
            if caught:
                warnings[replicate] = drained(caught)
        return Block(start, stop, replicates, data, False, errors, warnings)

    def analyse(self, unit: Unit, block: Block, last: bool) -> Columns:
        """The `last` method may have the block's own data sets; every other gets copies."""
        step = self.program.methods[unit.method]
        call = _taking_data_first(self._bound(step, unit.arguments), step)
        errors, warnings = dict(block.errors), dict(block.warnings)
        if not block.replicates:
            columns = concatenated([])
        elif step.convention.batched:
            columns = self._analyse_batch(call, step, unit, block, errors, warnings)
        else:
            data = block.data
            if block.is_stacked:
                data = (datasets.sliced(block.data, index) for index in range(len(block.replicates)))
            if block.is_stacked or not last:
                data = map(datasets.private_copy, data)
            rngs: Iterable[Any] = repeat(None)
            if step.convention.takes_rng:
                every = enumerate(Streams(unit.stream, block.start, block.stop).in_turn(), block.start)
                rngs = (rng for replicate, rng in every if replicate not in block.errors)
            columns = plain_columns(*self._each(call, block.replicates, data, rngs, errors, warnings), errors)
        return with_incidents(columns, errors, warnings)

    def _each(
        self,
        call: Callable[..., Any],
        replicates: Sequence[int],
        data: Iterable[Any],
        rngs: Iterable[Any],
        errors: dict[int, str],
        warnings: dict[int, str],
    ) -> tuple[list[int], list[Any]]:
        succeeded, results, caught = [], [], self.caught
        for replicate, data_set, rng in zip(replicates, data, rngs):
            try:
                result = call(data_set) if rng is None else call(data_set, rng=rng)
                results.append(result.copy() if type(result) is dict else result)
                succeeded.append(replicate)
            except (Exception, SystemExit) as error:
                errors[replicate] = self._failure(error)
            if caught:
                warnings[replicate] = drained(caught, warnings.get(replicate))
        return succeeded, results

    def _analyse_batch(
        self,
        call: Callable[..., Any],
        step: Step,
        unit: Unit,
        block: Block,
        errors: dict[int, str],
        warnings: dict[int, str],
    ) -> Columns:
        def columns_of(replicates: Sequence[int], data: Any, errors: dict[int, str]) -> Columns:
            rng = (
                {"rng": Streams(unit.stream, replicates[0], replicates[-1] + 1)}
                if step.convention.takes_rng
                else {}
            )
            return batched_columns(replicates, call(datasets.protected(data), **rng), errors)

        def alone(index: int) -> Columns:
            rows = slice(index, index + 1)
            data = (
                datasets.sliced(block.data, rows) if block.is_stacked else datasets.stacked(block.data[rows])
            )
            return columns_of(block.replicates[rows], data, errors)

        if not block.errors:
            found: dict[int, str] = {}
            try:
                columns = columns_of(
                    block.replicates, block.data if block.is_stacked else datasets.stacked(block.data), found
                )
                if not self.caught:
                    errors.update(found)
                    return columns
            except (Exception, SystemExit):
                pass
        self.caught.clear()  # one at a time, to learn which replicate failed or warned
        indices = range(len(block.replicates))
        return concatenated(self._each(alone, block.replicates, indices, repeat(None), errors, warnings)[1])


def _taking_data_first(call: Callable[..., Any], step: Step) -> Callable[..., Any]:
    keyword = step.convention.data_keyword
    return call if keyword is None else lambda data, **rng: call(**{keyword: data}, **rng)


def _whole_block(data: Any, size: int) -> Any:
    if any(not hasattr(leaf, "__len__") or len(leaf) != size for leaf in datasets.leaves(data)):
        raise OutputError(
            "a batched generator must return arrays whose first axis is the block, len(rng) long"
        )
    return data
