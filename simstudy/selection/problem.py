"""Everything that a search needs, checked once."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from simstudy.errors import InputError
from simstudy.kernels.compiler import Floats, Integers
from simstudy.selection.dependence import codes, describe_rows
from simstudy.selection.design import Design, array_design, frame_design
from simstudy.selection.options import INFORMATION, Options
from simstudy.selection.rows import FEWEST_PERIODS, Rows, Splits
from simstudy.selection.target import parse_target

_NONE = np.empty(0, np.int64)
_CROWDED = 0.9  # columns per row, past which a criterion would reward saturating the fit


@dataclass(frozen=True)
class Problem:
    design: Design
    kept: Integers  # the design's rows, in the order of y
    y: Floats
    classes: tuple[Any, Any] | None
    options: Options
    forced: Integers = field(default_factory=lambda: _NONE)
    time: Integers | None = None
    groups: Integers | None = None
    held_out: int = 0  # the last rows are a validation set of the user's own
    notes: tuple[str, ...] = ()
    given_rows: Rows | None = None

    @property
    def n(self) -> int:
        return len(self.y) - self.held_out

    @property
    def binomial(self) -> bool:
        return self.classes is not None

    @cached_property
    def rows(self) -> Rows:
        return self.given_rows or describe_rows(
            self.design, self.kept, self.y, self.time, self.groups, self.options
        )

    def take(self, rows: Integers) -> "Problem":
        """The same search on a resample."""
        return replace(self, kept=self.kept[rows], y=self.y[rows], given_rows=self.rows.take(rows))

    def with_response(self, y: Floats) -> "Problem":
        return replace(self, y=y, given_rows=self.rows)

    def splits(self) -> Splits | None:
        """The rows of the final fit, and then those of each resample. None if that is just all rows."""
        options = self.options
        if self.held_out:
            bounds = np.array([[self.n, 0, 0, len(self.y)], [self.n, self.n, len(self.y), len(self.y)]])
            return Splits(np.arange(len(self.y)), bounds)
        if options.tuned_by == "validation":
            return self.rows.holdout(options.validation, options.seed).after_whole()
        if not options.resampled:
            return None
        return self.rows.folds(
            options.folds if options.criterion == "cv" else self.n, options.seed
        ).after_whole()

    @cached_property
    def searched_columns(self) -> int:
        """The most that pass the screen."""
        starts, screen = self.design.starts, self.options.screen
        return int(
            starts[-1]
            if screen is None
            else np.sort(np.diff(starts))[::-1][: screen + len(self.forced)].sum()
        )

    @cached_property
    def largest_size(self) -> int:
        options = self.options
        terms = (
            len(self.design.terms)
            if options.screen is None
            else min(len(self.design.terms), options.screen + len(self.forced))
        )
        limit = options.max_size if options.size is None or options.search == "hybrid" else options.size
        if limit is None:
            saturates = self.searched_columns >= self.n - 1 and options.search != "lasso"
            crowded = self.searched_columns > _CROWDED * self.n and options.tuned_by in INFORMATION
            if saturates or crowded:
                limit = max(len(self.forced) + int(self.n / math.log(self.n)), options.size or 0)
        return min(terms, self.n, terms if limit is None else limit)


def as_names(value: Any) -> list[Hashable]:
    return [] if value is None else [value] if isinstance(value, str | int) else list(value)


def make_problem(
    X: Any,
    y: Any,
    options: Options,
    force: Any = (),
    time: Any = None,
    groups: Any = None,
    categorical: Any = (),
    keep: Any = (),
    validation: Any = None,
) -> Problem:
    """`time` and `groups` are columns of X or arrays. `validation` is a pair (X, y) of further rows."""
    if isinstance(X, Mapping) or (hasattr(X, "columns") or hasattr(X, "iloc")) or as_names(categorical):
        X = _as_frame(X, y)
    n = len(X) if hasattr(X, "__len__") and not hasattr(X, "toarray") else (*np.shape(X), 0)[0]
    notes: list[str] = []
    for name, values in (("y", y), ("time", time), ("groups", groups)):
        if (name == "y" or (values is not None and np.ndim(values))) and np.shape(values)[:1] != (n,):
            raise InputError(
                f"X has {n:,} rows, and {name} has {np.shape(values)[0] if np.ndim(values) else 0:,} values."
            )
    if validation is not None:
        X, y = _with_validation(X, y, validation, time is not None or groups is not None)
    target = parse_target(y, options.family)
    if hasattr(X, "iloc") or isinstance(time, int) or isinstance(groups, int):
        design, time, groups, notes = _from_frame(
            _as_frame(X, y), options, force, time, groups, categorical, keep
        )
    elif isinstance(time, str) or isinstance(groups, str):
        raise InputError("X has no column names. Give time and groups as arrays or positions.")
    else:
        design = array_design(X)
    kept = _usable_rows(design, target.values, options, notes)
    problem = Problem(
        design,
        kept,
        target.values if len(kept) == len(target.values) else target.values[kept],
        target.classes,
        options,
        np.array(sorted({design.position(name, "force") for name in as_names(force)}), np.int64)
        if len(as_names(force))
        else _NONE,
        None if time is None else codes(_picked(time, kept), "time"),
        None if groups is None else codes(_picked(groups, kept), "groups"),
        int((kept >= n).sum()) if validation is not None else 0,
        tuple(notes),
    )
    require_feasible(problem)
    return problem


def _picked(values: Any, rows: Integers) -> Any:
    return values.iloc[rows] if hasattr(values, "iloc") else np.asarray(values)[rows]


def _as_frame(X: Any, y: Any) -> Any:
    import pandas as pd

    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    if frame.columns.has_duplicates:
        raise InputError(
            f"Two columns are called {frame.columns[frame.columns.duplicated()][0]!r}. Rename one."
        )
    if (
        isinstance(y, pd.Series)
        and len(y) == len(frame)
        and not y.index.equals(frame.index)
        and y.index.isin(frame.index).all()
    ):
        raise InputError(
            "X and y have the same row labels in different orders. Align them, or pass y.to_numpy()."
        )
    return frame


def _with_validation(X: Any, y: Any, validation: Any, dependent: bool) -> tuple[Any, Any]:
    if (
        len(validation) != 2
        or dependent
        or np.shape(validation[0])[1:] != np.shape(X)[1:]
        or len(validation[0]) != len(validation[1])
    ):
        raise InputError(
            "validation must be a share of the rows, or a pair (X, y) with X's columns and no time or groups."
        )
    if not hasattr(X, "iloc"):
        return np.concatenate([X, validation[0]]), np.concatenate([y, validation[1]])
    import pandas as pd

    more = pd.DataFrame(validation[0], columns=X.columns)
    return pd.concat([X, more], ignore_index=True), np.concatenate([y, validation[1]])


def _from_frame(
    frame: Any, options: Options, force: Any, time: Any, groups: Any, categorical: Any, keep: Any
) -> tuple[Design, Any, Any, list[str]]:
    from simstudy.selection.roles import assign_roles, require_columns

    named = {
        purpose: name
        for purpose, name in (("time", time), ("groups", groups))
        if name is not None and not np.ndim(name)
    }
    for purpose, names in (("force", force), ("categorical", categorical), ("keep", keep), *named.items()):
        require_columns(frame, purpose, as_names(names))
    time, groups = (
        frame[named[key]] if key in named else given for key, given in (("time", time), ("groups", groups))
    )
    wanted = [*as_names(keep), *as_names(force)]
    structural = [name for name in named.values() if name not in wanted]
    predictors, dates, notes = assign_roles(
        frame.drop(columns=structural) if structural else frame, as_names(categorical), wanted
    )
    if not dates and frame.index.dtype.kind == "M":
        dates = {frame.index.name or "the index": frame.index.to_series()}
    if len(dates) == 1 and time is None and options.rows != "independent":
        name, column = next(iter(dates.items()))
        if column.nunique() >= FEWEST_PERIODS and not column.hasnans:
            time, dates = column, {}
            notes.append(f"The dates in {name!r} give the rows' time.")
    if dates := {name: column for name, column in dates.items() if name in frame.columns}:
        notes.append(
            f"Left out as dates: {', '.join(map(repr, dates))}. Name one under time or keep to use it."
        )
    if not predictors.shape[1]:
        raise InputError(" ".join(["No column is left to select from.", *notes]))
    return frame_design(predictors, options.intercept), time, groups, notes


@lru_cache(8)
def _every_row(n: int) -> Integers:
    return np.arange(n)


def _usable_rows(design: Design, y: Floats, options: Options, notes: list[str]) -> Integers:
    """Fixed once, so that every model is fitted to the same rows."""
    unusable = np.isnan(y)
    if without_target := np.count_nonzero(unusable):
        notes.append(f"Dropped {without_target:,} of {len(y):,} rows, which have no target.")
    if options.missing == "drop":
        unusable |= np.isnan(design.matrix).any(axis=1)
        if incomplete := np.count_nonzero(unusable) - without_target:
            notes.append(f"Dropped {incomplete:,} of {len(y):,} rows, which lack a predictor.")
    return np.flatnonzero(~unusable) if without_target or options.missing == "drop" else _every_row(len(y))


def require_feasible(problem: Problem) -> None:
    options, n, forced, terms = problem.options, problem.n, len(problem.forced), len(problem.design.terms)
    if n < 3:
        raise InputError(f"A search needs at least 3 usable rows, and there are {n}.")
    for name in ("size", "max_size"):
        if (size := getattr(options, name)) is not None and size < forced:
            raise InputError(f"{name}={size} is less than the {forced} forced terms, which it counts.")
    most = min(terms, forced + (options.screen or terms), n - 1 - options.intercept)
    if (options.size or 0) > most:
        raise InputError(
            f"size={options.size} is too large: with these {terms:,} terms, {n:,} rows and options "
            f"the most is {most:,}."
        )
    if forced and len(problem.design.columns_of(problem.forced)) > n - 1 - options.intercept:
        raise InputError(f"The forced terms have too many columns for {n} rows.")
    if problem.binomial and options.tuned_by in ("cp", "adjusted_r2"):
        raise InputError(
            f"criterion={options.criterion!r} is defined for a numeric target. For classes use aic, bic or cv."
        )
    if options.loss == "misclassification" and not problem.binomial:
        raise InputError("loss='misclassification' needs a target of two classes.")
    if options.resampled and not problem.held_out:
        problem.rows.require(options.folds if options.criterion == "cv" else 2)
    if options.search == "backward":
        splits = problem.splits()
        fewest = n if splits is None else int(splits.masks(slice(0, 12))[0].sum(axis=1).min())
        if fewest <= problem.searched_columns + options.intercept:
            raise InputError(
                f"Backward search starts by fitting all {problem.searched_columns:,} columns, which "
                "needs more than the "
                f"{fewest:,} rows{' in a training fold' * (fewest < n)}. Use forward search, or screen first."
            )
