"""Plots of the replicates themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from simstudy.analysis.sample import Sample
from simstudy.engine.results import Run
from simstudy.errors import InputError
from simstudy.report.drawing import legend, literal, panels
from simstudy.report.measure_plots import cell_label, levels

MOST_METHODS, _MOST_INTERVALS = 4, 300


def samples_with(
    run: Run, names: Sequence[str], cells: Sequence[int] | None = None
) -> list[tuple[str, Sample]]:
    """By default in the first and the last cell, for the first few methods that return these outputs."""
    found = []
    for cell in dict.fromkeys([0, len(run.cells) - 1]) if cells is None else cells:
        samples = [(method, run.sample(cell, method)) for method in run.record["methods"]]
        having = [
            (method, sample)
            for method, sample in samples
            if len(sample) and all(name in sample for name in names)
        ]
        found += [
            (f"{literal(method, 36)}\n{literal(cell_label(run, cell, levels(run)), 36)}".strip(), sample)
            for method, sample in having[:MOST_METHODS]
        ]
    return found


def _panels(
    run: Run, names: Sequence[str], cells: Sequence[int] | None, **shared: Any
) -> tuple[Figure, list[tuple[Any, Sample]]]:
    if not (found := samples_with(run, names, cells)):
        raise InputError(f"No method returns {', '.join(names)}.")
    figure, axes = panels(
        len(found), 4 if len(found) % 3 else 3, (2.4 if len(found) % 3 else 3.2, 2.6), **shared
    )
    for panel, (title, _) in zip(axes, found):
        panel.set_title(title, fontsize=9)
    return figure, [(panel, sample) for panel, (_, sample) in zip(axes, found)]


def zipper(run: Run, cells: Sequence[int] | None = None) -> Figure:
    """Intervals less the truth, ranked by how nearly they miss it. `cells` are positions in `run.cells`."""
    figure, shown = _panels(run, ("lower", "upper", "truth"), cells, sharey=True)
    for panel, sample in shown:
        ends = np.column_stack([sample["lower"] - sample["truth"], sample["upper"] - sample["truth"]])
        ends = ends[~np.isnan(ends).any(axis=1)]
        reach = 1.2 * np.quantile(abs(ends[np.isfinite(ends)]), 0.9) if np.isfinite(ends).any() else 1.0
        ends = ends.clip(-1e6 * reach, 1e6 * reach)
        order = np.argsort(abs(ends.sum(axis=1)) / np.maximum(ends[:, 1] - ends[:, 0], 1e-300))
        ends = ends[order[np.linspace(0, len(ends) - 1, min(len(ends), _MOST_INTERVALS)).astype(int)]]
        heights, misses = (
            100 * (np.arange(len(ends)) + 0.5) / max(len(ends), 1),
            (ends[:, 0] > 0) | (ends[:, 1] < 0),
        )
        handles = [
            panel.hlines(heights[which], *ends[which].T, color=colour, linewidth=0.7)
            for which, colour in ((~misses, "#9ecae1"), (misses, "#7f2704"))
        ]
        panel.axvline(0, color="black", linewidth=0.6)
        panel.axhline(95, color="black", linewidth=0.6, linestyle="--")
        panel.set_xlim(-1.5 * reach or -1, 1.5 * reach or 1)
    figure.supxlabel("interval less the truth", fontsize=10)
    figure.supylabel("percentile", fontsize=10)
    legend(figure, handles, ["covers", "misses"])
    return figure


def p_values(run: Run, cells: Sequence[int] | None = None) -> Figure:
    """Histograms, with the line that an exact test would follow under its null."""
    figure, shown = _panels(run, ("p_value",), cells, sharex=True)
    for panel, sample in shown:
        values = np.broadcast_to(sample["p_value"], len(sample))
        counts, edges = np.histogram(
            np.nextafter(values[values == values], 0), 20, (0, 1)
        )  # closed above, as a test is
        panel.stairs(counts / max(counts.sum(), 1), edges, fill=True, color="#6b9ac4")
        panel.axhline(0.05, color="black", linewidth=0.8, linestyle="--")
    figure.supxlabel("p-value", fontsize=10)
    figure.supylabel("share", fontsize=10)
    return figure
