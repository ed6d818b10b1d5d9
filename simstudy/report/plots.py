"""`simstudy.plots`: each function returns a matplotlib Figure."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from simstudy.engine.results import Run
from simstudy.report.audit_plots import frequencies, intervals, null_distribution
from simstudy.report.drawing import MOST_SERIES
from simstudy.report.measure_plots import (
    MOST_LOLLIPOPS,
    MOST_PANELS,
    curves,
    facets,
    lollipop,
    measures_of,
    nested_loop,
    numeric_axis,
    series_of,
)
from simstudy.report.replicate_plots import MOST_METHODS, p_values, samples_with, zipper

__all__ = [
    "curves",
    "for_run",
    "frequencies",
    "intervals",
    "lollipop",
    "nested_loop",
    "null_distribution",
    "p_values",
    "zipper",
]

_MOST_MEASURES = 8
_MERE_MEANS = ("estimate", "se", "lower", "upper", "truth", "p_value", "mse")


def for_run(run: Run) -> Iterator[tuple[str, Figure]]:
    """The plots that suit a study, each with a caption."""
    measures = measures_of(run)
    tabled = list(
        dict.fromkeys(
            (c.measure, c.reference is not None) for c in run.layout.columns if c.measure in measures
        )
    )
    asked = [
        name for name in measures if run.record["config"].get("measures") or name not in _MERE_MEANS
    ] or measures
    for measure, contrasts in list(dict.fromkeys([*tabled, *((name, False) for name in asked)]))[
        :_MOST_MEASURES
    ]:
        yield _of_measure(run, str(measure), contrasts)
    where = " The first and the last cell are shown." * (len(run.cells) > 2)
    where += f" At most {MOST_METHODS} methods are shown." * (len(run.record["methods"]) > MOST_METHODS)
    if samples_with(run, ("lower", "upper", "truth")):
        yield (
            f"Intervals, ranked by how nearly they miss. With 95% coverage the misses begin at the dashed line.{where}",
            zipper(run),
        )
    if samples_with(run, ("p_value",)):
        yield f"P-values. Those of an exact test of a true null follow the dashed line.{where}", p_values(run)


def _of_measure(run: Run, measure: str, contrasts: bool) -> tuple[str, Figure]:
    x, series = numeric_axis(run), series_of(run, measure, contrasts)
    caption = f"{'Paired differences in ' * contrasts}{measure}, with 95% Monte Carlo intervals."
    lines, cut = (
        sum(len(each.rows) for each in series),
        f" The first {MOST_SERIES} of {len(series)} series are shown." * (len(series) > MOST_SERIES),
    )
    if x and len(facets(run, x)) <= MOST_PANELS:
        return caption + cut, curves(run, measure, x, contrasts)
    if lines <= MOST_LOLLIPOPS or len(run.cells) == 1:
        return caption + f" The first {MOST_LOLLIPOPS} of {lines} lines are shown." * (
            lines > MOST_LOLLIPOPS
        ), lollipop(run, measure, contrasts)
    return f"{caption} The steps below give each cell's parameters.{cut}", nested_loop(
        run, measure, contrasts
    )
