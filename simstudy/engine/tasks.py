"""What a worker does: draw blocks and analyse them until its time is up."""

import random
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from simstudy.engine.blocks import Block, Caller
from simstudy.engine.incidents import caught_warnings
from simstudy.engine.outputs import concatenated
from simstudy.engine.work import Columns, Program, Segment, Span
from simstudy.parallel.pool import one_blas_thread

LARGEST_BATCH = 128
_LARGEST_LOOP = 1024
_BLOCK_BYTES = 2**22  # stays in the processor's cache between drawing and analysis
_BLOCK_SECONDS = 0.05


class Outcome(NamedTuple):
    segments: list[Segment]
    replicates: int = 0  # drawn
    seconds: float = 0.0
    used_global_stream: bool = False
    needs_files: bool = False


def next_boundary(replicate: int, size: int = LARGEST_BATCH) -> int:
    """Batched functions get the same blocks in every run, since BLAS may round differently in another shape."""
    return 1 << replicate.bit_length() if replicate < size else (replicate // size + 1) * size


class Drawer:
    """Cuts spans into blocks and draws them in order."""

    def __init__(self, spans: Iterable[Span], shared: np.random.Generator | None = None) -> None:
        self._spans, self._shared = iter(spans), shared
        self._span: Span | None = None
        self._next = self._size = self._fitting = 0
        self._drawn_at = 0.0

    def draw(self, caller: Caller) -> tuple[Span, Block] | None:
        if self._span is None or self._next == self._span.stop:
            previous, self._span = self._span, next(self._spans, None)
            if self._span is None:
                return None
            self._next = self._span.start
            if previous is None or previous.draw is not self._span.draw:
                self._size = self._fitting = 0
        span, start = self._span, self._next
        stop = self._batch_end(caller, span) if caller.program.batched else start + self._loop_size()
        self._next = min(stop, span.stop)
        self._size, self._drawn_at = self._next - start, time.perf_counter()
        block = caller.draw(span.draw, start, self._next, self._shared)
        self._fitting = self._fitting or _fitting(block)
        return span, block

    def _batch_end(self, caller: Caller, span: Span) -> int:
        if span.start and not self._fitting:
            self._fitting = _fitting(caller.draw(span.draw, 0, 1, None))
        return next_boundary(self._next, min(self._fitting or 1, LARGEST_BATCH))

    def _loop_size(self) -> int:
        in_time = self._size * _BLOCK_SECONDS / max(time.perf_counter() - self._drawn_at, 1e-6)
        return max(1, int(min(in_time, 32 * self._size, self._fitting)))


def _fitting(block: Block) -> int:
    """How many such replicates fit in a block, as a power of two."""
    count = _BLOCK_BYTES // max(block.bytes_per_replicate(), 1) if block.replicates else 16
    return min(1 << max(count.bit_length() - 1, 0), _LARGEST_LOOP)


@contextmanager
def calling(program: Program) -> Iterator[Caller]:
    with one_blas_thread, caught_warnings() as caught:
        yield Caller(program, caught)


def _global_stream() -> tuple[Any, ...]:
    state: Any = np.random.get_state()
    return state[1].tobytes(), *state[2:], hash(random.getstate())


def work(program: Program, next_block: Any, seconds: float) -> Outcome:
    """Analyse the blocks that `next_block(caller)` gives, until it runs out or the time does."""
    started, global_stream, drawn = time.perf_counter(), _global_stream(), 0
    runs: list[tuple[Segment, list[Columns]]] = []
    latest: dict[str, int] = {}
    with calling(program) as caller:
        while (item := next_block(caller)) is not None:
            span, block = item
            drawn += block.stop - block.start
            for unit in span.units:
                columns = caller.analyse(unit, block, last=unit is span.units[-1])
                index = latest.get(unit.id)
                if index is None or runs[index][0].stop != block.start:
                    index = latest[unit.id] = len(runs)
                    runs.append((Segment(unit.id, unit.method, block.start, block.start, {}), []))
                runs[index] = runs[index][0]._replace(stop=block.stop), runs[index][1]
                runs[index][1].append(columns)
            del item, block  # so that the next block can reuse its memory
            if time.perf_counter() - started > seconds:
                break
    segments = [segment._replace(columns=concatenated(pieces)) for segment, pieces in runs]
    return Outcome(segments, drawn, time.perf_counter() - started, _global_stream() != global_stream)
