"""Run every bundled and worked study, and write results/tables and results/figures."""

from pathlib import Path

from matplotlib.figure import Figure

import simstudy

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "results"

# For each exhibit: its title, axis, honest value, and the table's columns with their labels.
EXHIBITS = {
    "f_test_inflation": (
        "The F-test rejects noise",
        "rejection rate at 5%",
        0.05,
        {"rejection_rate": "after a search"},
    ),
    "screening_leak": (
        "A screen leaks into cross-validation",
        "cross-validated error",
        1.0,
        {"screened_once": "screened once", "screened_inside": "screened in each fold"},
    ),
    "coverage_collapse": (
        "Intervals stop covering",
        "coverage at 95%",
        0.95,
        {"naive_coverage": "same rows", "split_coverage": "split rows"},
    ),
}


def exhibits_figure(runs):
    figure = Figure(figsize=(10, 3.1), layout="constrained")
    for panel, (name, (title, axis, honest, columns)) in zip(figure.subplots(1, 3), EXHIBITS.items()):
        table = runs[name].table
        for (column, label), look in zip(columns.items(), ("o-k", "s--C0")):
            panel.plot(table["p"], table[column], look, label=label, markersize=5)
        panel.axhline(
            honest, color="0.5", linestyle=":", label="predicting the mean" if honest == 1 else "nominal"
        )
        panel.set(xscale="log", xlabel="candidate columns", ylabel=axis, ylim=(0, None))
        panel.set_title(title, fontsize=11)
        panel.set_xticks(table["p"], map(str, table["p"]))
        panel.minorticks_off()
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False, fontsize=9, loc=(0.5, 0.1) if honest < 0.5 else "lower left")
    return figure


def main():
    for kind in ("tables", "figures"):
        (RESULTS / kind).mkdir(parents=True, exist_ok=True)
    runs = {}
    for config in [*sorted(ROOT.glob("configs/*.yaml")), *sorted(ROOT.glob("experiments/*/study.yaml"))]:
        run = simstudy.run(config)
        runs[run.name] = run
        text = f"{run.record['config']['description']}. Monte Carlo standard errors are in brackets.\n\n"
        (RESULTS / "tables" / f"{run.name}.md").write_text(
            text + simstudy.format_table(run), encoding="utf-8"
        )
        _, figure = next(simstudy.plots.for_run(run))
        figure.savefig(RESULTS / "figures" / f"{run.name}.png", dpi=100)
        print(run.name)
    exhibits_figure(runs).savefig(RESULTS / "figures" / "exhibits.png", dpi=110)


if __name__ == "__main__":
    main()
