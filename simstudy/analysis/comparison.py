"""Judge a run against published numbers: by their digits where the draws are the same, else by error."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from simstudy.analysis.layout import Column, Layout
from simstudy.analysis.measures import Measure, default_measures
from simstudy.analysis.published import Published, PublishedRow
from simstudy.analysis.sample import Sample
from simstudy.analysis.summary import Row

# The chance that a correct run is called a mismatch, shared among all the figures compared.
FALSE_ALARM = 0.001
# Below this many replicates a mean's standard error is itself too uncertain to convict.
FEWEST_REPLICATES = 5

Verdict = Literal["exact", "within error", "too few replicates", "mismatch"]


@dataclass(frozen=True)
class Evidence:
    """What a finished run brings to the comparison."""

    published: Published
    layout: Layout
    cells: Sequence[Mapping[str, Any]]
    summary: Sequence[Sequence[Row]]
    sequential_seed: int | None
    replications: int
    drawn_with: Sequence[str]  # the parameters that the generator names
    constants: Mapping[str, Any]
    method_options: Mapping[str, Mapping[str, Any]]
    measures: Sequence[Measure] | None
    sample: Callable[[int, str], Sample]


@dataclass(frozen=True)
class Figure:
    cell: int
    column: Column
    row: Row | None
    published: float | str
    same_draws: bool
    p_value: float | None  # of the two differing by chance; None when it cannot be told

    def verdict(self, comparisons: int) -> Verdict:
        if self.row is None or math.isnan(self.row.value):
            return "mismatch"
        if self.same_draws and not isinstance(self.published, str):
            digits = _digits(self.column, self.published)
            return "exact" if round(self.row.value, digits) == round(self.published, digits) else "mismatch"
        if self.p_value is None:
            return "too few replicates"
        return "within error" if self.p_value >= FALSE_ALARM / comparisons else "mismatch"


def comparisons_in(figures: Sequence[Figure]) -> int:
    return max(1, sum(not figure.same_draws for figure in figures))


def published_figures(evidence: Evidence) -> list[Figure]:
    """Each of the run's figures whose settings were published."""
    figures, in_step = [], evidence.sequential_seed is not None
    rows = evidence.published.rows
    for index, cell in enumerate(evidence.cells):
        settings = {**evidence.constants, **cell}
        in_step = in_step and index < len(rows) and _draws_like(evidence, settings, rows[index])
        for column in evidence.layout.columns:
            options = evidence.method_options.get(column.method or "", {})
            place = next((i for i, row in enumerate(rows) if _same_settings(settings, options, row)), None)
            if place is None or column.name not in rows[place].values:
                continue
            ours, theirs = column.pick(evidence.summary[index]), rows[place].values[column.name]
            same_draws = in_step and place == index
            p_value = _chance(evidence, index, column, ours, theirs) if ours and not same_draws else None
            figures.append(Figure(index, column, ours, theirs, same_draws, p_value))
    return figures


def _same_settings(settings: Mapping[str, Any], options: Mapping[str, Any], row: PublishedRow) -> bool:
    """Every parameter was published with this value, and so was every published one."""
    ours = {**settings, **{name: value for name, value in options.items() if name in row.settings}}
    return ours == row.settings


def _draws_like(evidence: Evidence, settings: Mapping[str, Any], row: PublishedRow) -> bool:
    """Whether this cell takes the same numbers from the stream as the publication's row of that position."""
    published = evidence.published
    return (
        evidence.sequential_seed == published.seed
        and evidence.replications == published.replications
        and all(settings.get(name) == row.settings.get(name) for name in evidence.drawn_with)
    )


def _digits(column: Column, published: float) -> int:
    if column.digits is not None:
        return column.digits
    return len(np.format_float_positional(published, trim="-").partition(".")[2])


def _chance(evidence: Evidence, cell: int, column: Column, ours: Row, theirs: float | str) -> float | None:
    """A two-sided p-value for the difference, counting both figures' errors and the published rounding."""
    if not ours.used or math.isnan(ours.value):
        return 0.0
    if isinstance(theirs, str):  # a sign is wrong only when the run is surely on the other side
        return 1.0 if (ours.value < 0) == (theirs == "negative") else _t_test(ours, abs(ours.value), None)
    rounding, size = 0.5 * 10.0 ** -_digits(column, theirs), evidence.published.replications
    rounding = rounding if size or column.digits is not None else 0  # a level such as 0.05 is exact
    nearest = min(max(ours.value, theirs - rounding), theirs + rounding)
    if nearest == ours.value:
        return 1.0
    sample = evidence.sample(cell, ours.method)
    measure = next(
        (m for m in evidence.measures or default_measures(sample) if m.label == ours.measure), None
    )
    if measure and ours.reference is None:
        sample = sample if measure.pooled else dict(sample.by_term())[ours.term]
        share_used = ours.used / (sample.replicates + len(sample.failed))
        size = size and max(1, round(size * share_used))
        sample = measure.restricted(measure.complete(sample))
        with np.errstate(all="ignore"):
            kind = measure.statistic(sample).kind if sample.clusters is None else None
        if kind == "rate":
            return _count_test(round(ours.value * ours.used), ours.used, nearest, size)
        if kind == "quantile":  # the share of our replicates below their quantile is a rate
            values, level = measure.values(sample), measure.options.get("level", 0.5)
            below = np.clip(level * ours.used, (values < nearest).sum(), (values <= nearest).sum())
            return _count_test(round(below), ours.used, level, size)
    return _t_test(ours, abs(ours.value - nearest), size)


def _t_test(ours: Row, gap: float, size: int | None) -> float | None:
    from scipy.special import stdtr

    if ours.used < FEWEST_REPLICATES or not math.isfinite(ours.mcse):
        return None
    error = ours.mcse * math.sqrt(1 + (ours.used / size if size else 0))
    return 2 * float(stdtr(ours.used - 1, -gap / error)) if error else 0.0


def _count_test(events: int, trials: int, rate: float, size: int | None) -> float:
    """Fisher's exact test against `size` published trials, or the binomial test against an exact rate."""
    from scipy import stats

    if not 0 <= rate <= 1:
        return 0.0
    law = (
        stats.hypergeom(trials + size, events + round(rate * size), trials)
        if size
        else stats.binom(trials, rate)
    )
    return min(1.0, 2 * float(min(law.cdf(events), law.sf(events - 1))))
