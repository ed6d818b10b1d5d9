"""Compute missing replicates on the right kind of worker, and store them as they come."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

from simstudy.engine.backlog import Backlog, missing_spans
from simstudy.engine.blocks import Caller
from simstudy.engine.parts import Parts
from simstudy.engine.plan import Plan
from simstudy.engine.shipment import Packer, Shipment, work_elsewhere
from simstudy.engine.tasks import Drawer, Outcome, calling, work
from simstudy.engine.work import ERROR, Program, Segment, Span, Step
from simstudy.errors import RunError
from simstudy.parallel.pool import Pool, WorkerLost, job_count

_TRIAL = 50  # replicates of each unit that must all fail before a run gives up
_WORTH_PROCESSES = 1.5  # seconds of work left
_SMALL_SHIPMENT = 2**20
_MOST_LOSSES = 3

Task = Callable[[], tuple[int, Outcome]]


class EverythingFailed(Exception):
    def __init__(self, example: Segment) -> None:
        self.example = example


def local_program(plan: Plan) -> Program:
    methods = {label: Step(method.call, method.convention) for label, method in plan.study.methods.items()}
    return Program(Step(plan.study.generator.call, plan.study.generator.convention), methods, {})


def _numbered(number: int, function: Callable[..., Outcome], *arguments: Any) -> tuple[int, Outcome]:
    return number, function(*arguments)


class Executor:
    def __init__(
        self, plan: Plan, parts: Parts, jobs: int | None, cluster: Pool | None, progress: Any
    ) -> None:
        self._plan, self._parts, self._progress = plan, parts, progress
        self._program, self._packer = local_program(plan), Packer(plan.study)
        functions = [plan.study.generator, *plan.study.methods.values()]
        on_threads = all(getattr(function.call, "simstudy_nogil", False) for function in functions)
        workers = job_count(jobs)
        self._pool = cluster or Pool(workers, "threading" if on_threads or workers == 1 else "loky")
        # Starting here spares a small study the processes, and compiles once for all of them.
        self._may_stay = jobs is None
        compiles = any(function.fingerprint.compiles for function in functions)
        self._starting_here = self._pool.backend == "loky" and (self._may_stay or compiles)
        self._started = time.monotonic()
        self._full_shipments = 0
        self._warned_of_global_stream = False
        # Until something succeeds, failures are held back: their cause may lie outside the study.
        self._held: list[Segment] | None = []
        self._tried: Counter[str] = Counter()
        self.computed = 0

    def fill(self, wanted: Mapping[str, int]) -> None:
        """Make the store hold the first `wanted[id]` replicates of each unit."""
        losses = 0
        while True:
            spans = list(missing_spans(self._plan, self._parts, wanted))
            left = sum((span.stop - span.start) * len(span.units) for span in spans)
            if not left:
                return
            if left < sum(wanted.values()):
                self._held = None
            self._progress.total, before = self._progress.n + left, self.computed
            try:
                (self._run_sequential if self._plan.study.sequential else self._run_independent)(spans)
            except WorkerLost:
                losses = losses + 1 if self.computed == before else 1
                if losses == _MOST_LOSSES:
                    raise RunError(
                        "Workers keep dying: the study's code crashes, or memory runs out. "
                        "What is stored is safe. Run it with --jobs 1 to see where."
                    ) from None
                logging.getLogger("simstudy").warning("A worker died. Its replicates will be run again.")
                self._tried.clear()
                self._held = None if self._held is None else []
            except MemoryError:
                raise RunError(
                    "Memory ran out. What is stored is safe; try fewer jobs or smaller data."
                ) from None
            finally:
                self._parts.flush()
            if self._held:
                raise EverythingFailed(min(self._held, key=lambda segment: segment.start))

    @property
    def _seconds(self) -> float:
        """A task's length: short at first, for quick feedback, and longer as overheads add up."""
        return min(max((time.monotonic() - self._started) / 10, 0.2), 2.0)

    def _absorb(self, outcome: Outcome) -> None:
        if outcome.needs_files:
            self._full_shipments = 2 * self._pool.jobs
        if outcome.used_global_stream and not self._warned_of_global_stream:
            self._warned_of_global_stream = True
            logging.getLogger("simstudy").warning(
                "The study draws from a global random stream, so its results may not be reproducible. "
                "Take `rng` as a parameter, and draw from that or pass it as random_state."
            )
        segments = outcome.segments
        if self._held is not None:
            self._held += segments
            self._tried.update({s.unit_id: s.stop - s.start for s in segments})
            if all(ERROR in s.columns and s.failures == s.stop - s.start for s in segments):
                segments = []
            else:
                segments, self._held = self._held, None
        self._parts.add(segments)
        done = sum(segment.stop - segment.start for segment in outcome.segments)
        self.computed += done
        self._progress.update(done)
        self._parts.flush_if_due()

    def _is_hopeless(self, span: Span) -> bool:
        return self._held is not None and all(self._tried[unit.id] >= _TRIAL for unit in span.units)

    def _leave_for_workers(self, seconds_left: float) -> None:
        if not self._may_stay or seconds_left > _WORTH_PROCESSES:
            try:
                _ = self._shipment
            except RunError:
                if not self._may_stay:
                    raise
                self._pool = Pool(1)
            self._starting_here = False

    @cached_property
    def _shipment(self) -> Shipment:
        return self._packer.shipment()

    def _remote(self, spans: list[Span], blocks: list[Any]) -> tuple[Any, ...]:
        """A large shipment goes only after a worker has asked for it."""
        self._full_shipments -= 1
        whole = self._shipment.size < _SMALL_SHIPMENT or self._full_shipments >= 0 or blocks
        payload = self._packer.pickled((spans, blocks))
        seconds = max(self._seconds, len(payload) / 2e7)
        return work_elsewhere, self._shipment if whole else self._shipment.label_only(), payload, seconds

    def _run_independent(self, spans: list[Span]) -> None:
        backlog = Backlog([span for span in spans if span.units], self._program.batched)
        given: dict[int, list[Span]] = {}

        def tasks(pool: Pool) -> Iterator[Task]:
            until = time.monotonic() + pool.round_seconds
            for number in count():
                backlog.drop(self._is_hopeless)
                if time.monotonic() > until or not (taken := backlog.take(self._seconds, pool.jobs)):
                    return
                given[number] = taken
                here = (work, self._program, Drawer(taken).draw, self._seconds)
                yield partial(_numbered, number, *(here if pool.in_process else self._remote(taken, [])))

        while backlog:
            starting_here = self._starting_here
            pool = Pool(1) if starting_here else self._pool
            with closing(pool.results(tasks(pool))) as results:
                for number, outcome in results:
                    backlog.hand_back(given.pop(number), outcome.replicates)
                    if outcome.replicates:
                        backlog.per_second = outcome.replicates / outcome.seconds
                    self._absorb(outcome)
                    if starting_here:
                        self._leave_for_workers(backlog.seconds_left)
                        if not self._starting_here:
                            break

    def _run_sequential(self, spans: list[Span]) -> None:
        """Only the drawing is serial. Stored replicates are drawn again, to keep the stream's place."""
        while not spans[-1].units:
            spans.pop()
        drawer, lock = (
            Drawer(spans, np.random.Generator(np.random.PCG64(self._plan.study.seed))),
            threading.Lock(),
        )
        left, exhausted = sum(span.stop - span.start for span in spans), threading.Event()

        def next_block(caller: Caller) -> Any:
            with lock:
                item = None if exhausted.is_set() else drawer.draw(caller)
            if item is None:
                exhausted.set()
            return item

        def tasks(pool: Pool) -> Iterator[Task]:
            while not exhausted.is_set():
                if pool.in_process:
                    yield partial(_numbered, 0, work, self._program, next_block, self._seconds)
                    continue
                with calling(self._program) as caller:
                    item = next_block(caller)
                if item and item[0].units:
                    yield partial(_numbered, 0, *self._remote([], [item]))

        while self._starting_here and not exhausted.is_set():
            outcome = work(self._program, next_block, self._seconds)
            self._absorb(outcome)
            left -= outcome.replicates
            self._leave_for_workers(left * outcome.seconds / max(outcome.replicates, 1))
        with closing(self._pool.results(tasks(self._pool))) as results:
            try:
                for _, outcome in results:
                    self._absorb(outcome)
            finally:
                exhausted.set()
