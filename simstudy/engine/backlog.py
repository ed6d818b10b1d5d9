"""The replicates that are still to be computed, handed out in tasks of about equal time."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from simstudy.engine.parts import Parts
from simstudy.engine.plan import Plan
from simstudy.engine.tasks import LARGEST_BATCH, next_boundary
from simstudy.engine.work import Span

_MOST_REPLICATES = 100_000
_MOST_SPANS = 500


def missing_spans(plan: Plan, parts: Parts, wanted: Mapping[str, int]) -> Iterator[Span]:
    """Every range of replicates in order, with the units that lack it, which may be none."""
    for draw, units in plan.draws:
        gaps = [parts.missing(unit.id, wanted[unit.id]) for unit in units]
        edges = {
            0,
            *(wanted[unit.id] for unit in units),
            *(edge for own in gaps for gap in own for edge in gap),
        }
        for start, stop in pairwise(sorted(edges)):
            lacking = (unit for unit, own in zip(units, gaps) if any(a <= start < b for a, b in own))
            yield Span(draw, start, stop, tuple(lacking))


class Backlog:
    """Workers stop when their time is up and hand back the rest, so a wrong guess at speed costs little."""

    def __init__(self, spans: list[Span], batched: bool) -> None:
        self._spans, self._batched, self._lock = deque(spans), batched, threading.Lock()
        self._left = sum(span.stop - span.start for span in spans)
        self.per_second = 0.0

    def __bool__(self) -> bool:
        return bool(self._spans)

    @property
    def seconds_left(self) -> float:
        return self._left / self.per_second if self.per_second else 0.0

    def take(self, seconds: float, jobs: int) -> list[Span]:
        with self._lock:
            fair_share = self._left if jobs == 1 else math.ceil(self._left / (2 * jobs))
            quota = min(
                fair_share,
                _MOST_REPLICATES,
                max(1, int(self.per_second * seconds * 1.5)) if self.per_second else 16,
            )
            taken: list[Span] = []
            while self._spans and quota > 0 and len(taken) < _MOST_SPANS:
                span = self._spans.popleft()
                cut = span.start + quota
                cut = next_boundary(cut - 1, LARGEST_BATCH) if self._batched else cut
                if cut < span.stop:
                    self._spans.appendleft(span._replace(start=cut))
                    span = span._replace(stop=cut)
                taken.append(span)
                quota -= span.stop - span.start
                self._left -= span.stop - span.start
            return taken

    def hand_back(self, spans: list[Span], done: int) -> None:
        """Return what is left of a task that did its first `done` replicates."""
        rest = []
        for span in spans:
            if done < span.stop - span.start:
                rest.append(span._replace(start=span.start + done))
            done = max(0, done - (span.stop - span.start))
        with self._lock:
            self._spans.extendleft(reversed(rest))
            self._left += sum(span.stop - span.start for span in rest)

    def drop(self, unwanted: Callable[[Span], bool]) -> None:
        """Skip spans at the front, for now."""
        with self._lock:
            while self._spans and unwanted(self._spans[0]):
                span = self._spans.popleft()
                self._left -= span.stop - span.start
