"""Run a planned study from start to stored tables."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from simstudy.analysis.sample import Sample
from simstudy.analysis.summary import Row, measure_cell, summarize_cells
from simstudy.engine.executor import EverythingFailed, Executor
from simstudy.engine.files import parquet_bytes
from simstudy.engine.folder import SUMMARY, TABLE, UNITS, Record, claimed
from simstudy.engine.parts import Parts
from simstudy.engine.plan import Plan
from simstudy.engine.record import make_record
from simstudy.engine.replay import replay_command
from simstudy.engine.results import Run
from simstudy.engine.tables import arrow_table, summary_table, units_table
from simstudy.engine.work import ERROR, WARNING
from simstudy.errors import RunError
from simstudy.parallel.pool import Pool, cluster, job_count
from simstudy.parallel.progress import progress_bar


class NothingSucceeded(RunError):
    """Every method failed on every replicate tried, so the run stopped early."""

    exit_status = 1


def run_plan(
    plan: Plan, out: Path | None, jobs: int | None, scheduler: str | None = None, recompute: bool = False
) -> Run:
    study = plan.study
    counts = [study.replications.floor] * len(study.cells)
    job_count(jobs)
    with ExitStack() as stack:
        pool = stack.enter_context(cluster(scheduler)) if scheduler else None
        folder = stack.enter_context(claimed(out)) if out else None
        parts = folder.parts(recompute) if folder else Parts(None)
        parts.retry_failed(_wanted(plan, counts))
        with progress_bar(study.name, 1, "results") as progress:
            executor = Executor(plan, parts, jobs, pool, progress)
            unsettled = range(len(counts)) if study.replications.bounds else []
            while True:
                record = make_record(plan, counts, parts.generation, out)
                if folder:
                    folder.begin(record)
                try:
                    executor.fill(_wanted(plan, counts))
                except EverythingFailed as failure:
                    raise _nothing_succeeded(record, failure, out) from None
                if not (unsettled := _raise_counts(plan, parts, counts, unsettled)):
                    break
        if reused := sum(_wanted(plan, counts).values()) - executor.computed:
            logging.getLogger("simstudy").info(
                f"Reused {reused:,} stored results and computed {executor.computed:,}."
            )
        summary = summarize_cells(
            _samples(plan, parts, counts, range(len(counts))), study.measures, study.reference
        )
        study.layout.check(summary)
        _note_missed_precision(plan, summary)
        record = make_record(plan, counts, parts.generation, out) | {
            "incidents": list(_incidents(plan, parts, counts))
        }
        tables = {
            SUMMARY: summary_table(study.cells, summary),
            TABLE: arrow_table(study.layout.table(study.cells, summary)),
            UNITS: units_table(record, parts),
        }
        if folder:
            folder.commit(record, {name: parquet_bytes(table) for name, table in tables.items()})
        return Run(record, tables[SUMMARY], tables[TABLE], out, parts)


def run_together(plans: Mapping[Path, Plan], jobs: int | None) -> list[Run]:
    """Recompute several studies side by side, which keeps cores busy while a sequential stream is drawn."""
    workers = job_count(jobs)
    return Pool(min(workers, len(plans))).map(
        lambda out: run_plan(plans[out], out, workers, recompute=True), plans
    )


def _wanted(plan: Plan, counts: Sequence[int]) -> dict[str, int]:
    wanted: dict[str, int] = {}
    for units, count in zip(plan.unit_ids, counts):
        for unit_id in units.values():
            wanted[unit_id] = max(count, wanted.get(unit_id, 0))
    return wanted


def _samples(
    plan: Plan, parts: Parts, counts: Sequence[int], cells: Sequence[int]
) -> Iterator[dict[str, Sample]]:
    for cell in cells:
        units = plan.unit_ids[cell].items()
        yield {label: parts.rows(unit, counts[cell]).sample(plan.parameters[cell]) for label, unit in units}


def _raise_counts(plan: Plan, parts: Parts, counts: list[int], cells: Sequence[int]) -> list[int]:
    """Give more replicates to the cells that miss the precision target, and return those cells."""
    target, measures = plan.study.replications, plan.study.measures
    bounded = measures and [measure for measure in measures if measure.label in target.bounds]
    summary = [measure_cell(samples, bounded) for samples in _samples(plan, parts, counts, cells)]
    if len(cells) == len(counts) and not measures:
        target.check(summary)
    raised = {cell: target.next_count(counts[cell], rows) for cell, rows in zip(cells, summary)}
    unsettled = [cell for cell in cells if raised[cell] > counts[cell]]
    for cell in unsettled:
        counts[cell] = raised[cell]
    return unsettled


def _note_missed_precision(plan: Plan, summary: Sequence[Sequence[Row]]) -> None:
    target = plan.study.replications
    if target.bounds and (missed := sum(target.shortfall(rows) > 1 for rows in summary)):
        logging.getLogger("simstudy").warning(
            f"{missed} of {len(summary)} cells reached the cap of {target.cap:,} replications "
            "before the precision target."
        )


def _incidents(plan: Plan, parts: Parts, counts: Sequence[int]) -> Iterator[dict[str, Any]]:
    """For each cell and method, the number of failures and of warnings, and the first of each."""
    for cell, units in enumerate(plan.unit_ids):
        for label, unit_id in units.items():
            rows = parts.rows(unit_id, counts[cell])
            for kind, column in (("failure", ERROR), ("warning", WARNING)):
                if column in rows.names and len((found := rows.messages(column))[0]):
                    first = {"replicate": int(found[0][0]), "message": found[1][0]}
                    yield {"kind": kind, "cell": cell, "method": label, "count": len(found[0]), **first}


def _nothing_succeeded(record: Record, failure: EverythingFailed, out: Path | None) -> NothingSucceeded:
    example = failure.example
    cell = next(i for i, cell in enumerate(record["cells"]) if example.unit_id in cell["units"].values())
    return NothingSucceeded(
        f"{record['source']['origin']}: every method failed on every replicate tried, so the run stopped.\n"
        f"  {example.method}: {example.columns[ERROR][0]}\n"
        f"  For the traceback: {replay_command(record, out, cell, example.method, example.start)}"
    )
