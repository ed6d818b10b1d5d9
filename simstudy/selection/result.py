"""What `select` returns."""

import time
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.errors import InputError, listing
from simstudy.kernels.compiler import Floats
from simstudy.selection.batches import MEAN, SCALE
from simstudy.selection.criteria import criterion_values
from simstudy.selection.fitted import Fitted, fit_chosen, fit_terms, probability
from simstudy.selection.job import Path
from simstudy.selection.problem import Problem
from simstudy.selection.remarks import aliased_terms, remarks, separating_terms
from simstudy.selection.searches import search
from simstudy.selection.tuning import Tuned, full_variance
from simstudy.text import number_text, paragraph, preformatted, text_table

if TYPE_CHECKING:
    import pandas as pd

_PATH_ROWS = 12


class Selection:
    """The chosen terms, and the path that led to them. Tables are made when first read."""

    def __init__(self, problem: Problem, tuned: Tuned) -> None:
        self._problem, self._tuned, self._design = problem, tuned, problem.design
        self.selected: list[Hashable] = [self._design.terms[term] for term in tuned.terms.tolist()]
        self.models_examined, self.proven_optimal = tuned.path.examined, tuned.path.proven
        self.family, self.classes, self.n = (
            "binomial" if problem.binomial else "gaussian",
            problem.classes,
            problem.n,
        )

    @cached_property
    def _fitted(self) -> Fitted:
        return fit_chosen(self._tuned)

    @property
    def deviance(self) -> float:
        return self._fitted.deviance

    @property
    def penalty(self) -> float | None:
        """The lasso's, for columns of unit variance."""
        shrunk = self._tuned.path.shrunk
        return None if shrunk is None else float(shrunk.penalties[self._tuned.entry])

    @property
    def rows(self) -> str | None:
        """How the rows were taken to depend on each other, if they were resampled."""
        return (
            self._problem.rows.reason
            if self._problem.options.resampled and not self._problem.held_out
            else None
        )

    def _labelled(self, labels: list[Hashable]) -> list[Hashable]:
        return ["(intercept)" if "intercept" in labels else "intercept"][
            : self._problem.options.intercept
        ] + labels

    @cached_property
    def coefficients(self) -> "pd.Series":
        """The intercept, and each column of each chosen term. NaN marks a column that the others alias."""
        import pandas as pd

        fitted = self._fitted
        values = [fitted.intercept][: self._problem.options.intercept] + fitted.slopes.tolist()
        return pd.Series(
            values,
            pd.Index(self._labelled(self._design.labels(fitted.terms)), object, tupleize_cols=False),
            float,
            "coefficient",
        )

    def predict(self, X: Any) -> Floats:
        """The mean response; for classes, the probability of `classes[1]`."""
        linear = self._fitted.linear_predictor(self._design.encode(X, self._fitted.terms))
        return probability(linear) if self._problem.binomial else linear

    @cached_property
    def _whole_path(self) -> Path:
        job, options = self._tuned.job, self._problem.options
        if options.search != "best_subset" or options.resampled:
            return self._tuned.path
        deadline = time.monotonic() + (options.time_limit or np.inf)
        path = search(
            replace(job, deadline=deadline, splits_left=1), self._tuned.final.folds, every_size=True
        ).path
        self.proven_optimal &= path.proven
        return path

    @cached_property
    def path(self) -> "pd.DataFrame":
        """One row for each size, or for each penalty of the lasso, with the criteria."""
        import pandas as pd

        path = self._whole_path
        entries = np.flatnonzero(path.deviance < np.inf)
        terms = [
            tuple(self._design.terms[term] for term in sorted(path.terms(entry).tolist()))
            for entry in entries
        ]
        columns = self._path_columns(path, entries)
        return pd.DataFrame({"size": columns.pop("size"), "terms": terms, **columns})

    def _path_columns(self, path: Path, entries: Any, names: tuple[str, ...] | None = None) -> dict[str, Any]:
        tuned, scale = self._tuned, self._tuned.job.scale
        size, deviance, rank = path.size[entries], path.deviance[entries], path.rank[entries].astype(int)
        columns = {"size": size, "deviance": deviance, "rank": rank}
        if path.shrunk:
            columns["penalty"] = path.shrunk.penalties[entries]
        names = (
            ("aic", "bic", "ebic", *(() if scale.binomial else ("cp", "adjusted_r2")))
            if names is None
            else names
        )
        if "cp" in names:
            scale = scale._replace(variance=full_variance(tuned.job.y, tuned.final))
        total = fit_terms(tuned.final, tuned.job.y, scale.binomial, path.size[:0]).deviance
        columns |= {name: criterion_values(name, scale, deviance, rank, size, total) for name in names}
        if tuned.error is not None:
            name = self._problem.options.criterion
            columns |= {name: tuned.error[entries], f"{name}_se": tuned.error_se[entries]}
        return {name: values for name, values in columns.items() if name != "validation_se"}

    @cached_property
    def path_coefficients(self) -> "pd.DataFrame":
        """The lasso's coefficients before any refit, for each row of `path` and each column that is ever in."""
        import pandas as pd

        shrunk, moments = self._tuned.path.shrunk, self._tuned.final.moments
        if shrunk is None:
            raise InputError("path_coefficients belongs to search='lasso'.")
        order, intercept = np.argsort(shrunk.columns), self._problem.options.intercept
        columns = shrunk.columns[order]
        slopes = shrunk.betas[:, order] / moments[SCALE, columns]
        values = (
            np.column_stack([shrunk.betas[:, -1] - slopes @ moments[MEAN, columns], slopes])
            if intercept
            else slopes
        )
        every = (
            self._design.labels(range(len(self._design.terms))) if self._design.levels else self._design.terms
        )
        labels = pd.Index(self._labelled([every[j] for j in columns.tolist()]), object, tupleize_cols=False)
        return pd.DataFrame(values, columns=labels, copy=False)

    @cached_property
    def aliased(self) -> list[Hashable]:
        return aliased_terms(self._problem, self._tuned)

    @cached_property
    def separated(self) -> list[Hashable]:
        if not self._problem.binomial or (self._tuned.path.shrunk and not self._problem.options.refit):
            return []
        return [
            self._design.terms[term]
            for term in separating_terms(self._tuned.final, self._problem.y, self._fitted)
        ]

    @property
    def notes(self) -> list[str]:
        return list(remarks(self._problem, self._tuned, self.aliased, self.separated))

    def to_dict(self) -> dict[str, Any]:
        names = (
            "selected",
            "coefficients",
            "path",
            "deviance",
            "penalty",
            "proven_optimal",
            "models_examined",
        )
        return {
            name: getattr(self, name)
            for name in (*names, "family", "classes", "n", "rows", "aliased", "separated", "notes")
        }

    def __repr__(self) -> str:
        problem, names = self._problem, listing(self.selected, 40) or "none"
        rows = [[str(name), number_text(value)] for name, value in self.coefficients.items()]
        pieces = [
            paragraph(f"Selected {len(self.selected)} of {len(self._design.terms):,} terms: {names}")
            + "\n"
            + paragraph(
                f"{describe_search(problem)} {self.models_examined:,} models examined"
                + ("; proven optimal." if self.proven_optimal else ".")
            ),
            text_table(["column", "coefficient"], rows, left=["column"]),
            self._path_text(),
            *(["\n".join(paragraph(note, "- ") for note in self.notes)] if self.notes else []),
            paragraph(
                "These scores chose the model, so they flatter it. The audit gives an honest "
                "error, p-value and intervals."
            ),
        ]
        return "\n\n".join(pieces)

    def _path_text(self) -> str:
        """The models around the chosen one, without working out a path that is not yet known."""
        path, chosen, options = self._tuned.path, self._tuned.entry, self._problem.options
        entries = np.flatnonzero(path.deviance < np.inf)
        if path.shrunk:
            entries = entries[(np.diff(path.size, append=-1) != 0) | (entries == chosen)]
        first = max(0, min(int(np.searchsorted(entries, chosen)) - 8, len(entries) - _PATH_ROWS))
        columns = self._path_columns(
            path, entries, (options.ranked_by,) if options.tuned_by == options.ranked_by else ()
        )
        del columns["rank"]
        lines, before = [], set(path.terms(entries[first - 1]).tolist()) if first else set()
        for row, entry in list(enumerate(entries))[first : first + _PATH_ROWS]:
            terms = set(path.terms(entry).tolist())
            change = [
                f"{sign}{self._design.terms[term]}"
                for sign, moved in (("+", terms - before), ("-", before - terms))
                for term in sorted(moved)
            ]
            lines.append(
                [
                    "*" * int(entry == chosen),
                    *(number_text(values[row]) for values in columns.values()),
                    listing(change, 5),
                ]
            )
            before = terms
        return text_table(["", *columns, "change"], lines, left=["change"])

    def _repr_html_(self) -> str:
        return preformatted(repr(self))


def describe_search(problem: Problem, with_rows: bool = True) -> str:
    options = problem.options
    search = {"best_subset": "Best subset", "screening": "Marginal screening", "lasso": "The lasso"}.get(
        options.search, f"{options.search.title()} search"
    )
    search += ", refitted" * options.refit + (
        f", after a screen to {options.screen} terms" if options.screen else ""
    )
    choice = {
        None: f"size {options.size}" if options.penalty is None else f"penalty {options.penalty:g}",
        "cv": f"size by {options.folds}-fold cross-validation",
        "loocv": "size by leave-one-out cross-validation",
        "validation": "size by a validation set",
        "cp": "size by Cp",
        "adjusted_r2": "size by adjusted R²",
    }.get(
        options.tuned_by, f"size by {options.criterion.upper()}"
    ) + " and the one-standard-error rule" * options.one_se
    model = f"Logistic regression for {problem.classes[1]!r}" if problem.classes else "Linear regression"
    rows = f" ({problem.rows.reason})" if with_rows and options.resampled and not problem.held_out else ""
    return f"{search}; {choice}. {model} on {problem.n:,} rows{rows}."
