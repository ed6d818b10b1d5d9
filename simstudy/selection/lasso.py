"""Lasso paths: exact for a linear model of single columns, and on a grid of penalties otherwise."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from simstudy.kernels.compiler import Floats, Integers
from simstudy.kernels.folds import Folds
from simstudy.kernels.given_sets import LOSS
from simstudy.kernels.group_lasso import Groups, group_lasso
from simstudy.kernels.lasso import FIRST_COLUMN, INTERCEPT, PENALTY, RSS, lasso_knots
from simstudy.kernels.scores import DEVIANCE, LOG_LOSS, SQUARED_ERROR, summed_losses
from simstudy.kernels.tolerances import ALIASED
from simstudy.selection.batches import one_split, training_rows, triangular, without_grams
from simstudy.selection.design import columns_of, owners
from simstudy.selection.job import Found, Job, Path, Shrunk, fit_sets

_STEPS = np.linspace(0, 1, 100)


class _Solved(NamedTuple):
    shrunk: Shrunk
    deviance: Floats


def lasso(job: Job, folds: Folds) -> Found:
    """Every split is solved at the penalties of the final fit, which comes first."""
    exact = not job.scale.binomial and folds.columns.shape[1] == len(folds.starts) - 1
    paths, losses = [], []
    for f in range(len(folds.training)):
        split = one_split(folds, f) if len(folds.training) > 1 else folds
        shrunk, deviance = (_exact if exact else _on_grid)(job, split)
        paths.append(_path(shrunk, deviance, folds.starts, job.forced))
        if job.penalties is None:
            paths[-1] = _cut(paths[-1], job, folds.starts)
            job.penalties = paths[-1].shrunk.penalties  # type: ignore[union-attr]
        paths[-1], loss = _assessed(job, split, paths[-1])
        losses.append(np.concatenate([loss, np.full(len(job.penalties) - len(loss), np.inf)]))
    return Found(paths[0], np.array(losses))


def _path(shrunk: Shrunk, deviance: Floats, starts: Integers, forced: Integers) -> Path:
    active = shrunk.betas[:, :-1] != 0
    rank = size = active.sum(axis=1)
    terms = partial(_active_terms, active, owners(starts, shrunk.columns), forced)
    if len(forced) or starts[-1] >= len(starts):
        size = np.array([len(terms(entry)) for entry in range(len(active))])
    return Path(deviance, rank.astype(float), size, terms, len(deviance), shrunk=shrunk)


def _active_terms(active: Integers, terms: Integers, forced: Integers, entry: int) -> Integers:
    return np.union1d(forced, terms[active[entry]])


def _cut(path: Path, job: Job, starts: Integers) -> Path:
    """Up to where the path first passes the largest size."""
    if not (too_large := path.size > job.largest_size).any():
        return path
    end, (penalties, columns, betas) = max(1, int(too_large.argmax())), path.shrunk  # type: ignore[misc]
    return _path(Shrunk(penalties[:end], columns, betas[:end]), path.deviance[:end], starts, job.forced)


def _assessed(job: Job, folds: Folds, path: Path) -> tuple[Path, Floats]:
    """With the loss on the test rows; and after refitting, if that is asked for."""
    assert path.shrunk is not None
    if job.options.refit:
        active = path.shrunk.betas[:, :-1] != 0
        changes = np.concatenate([[True], (active[1:] != active[:-1]).any(axis=1)])
        used = np.union1d(job.forced, owners(folds.starts, path.shrunk.columns))
        sets = [np.searchsorted(used, path.terms(entry)) for entry in np.flatnonzero(changes)]
        narrow = one_split(folds, 0, used) if len(used) else folds
        fits = fit_sets(job.outcome(narrow), narrow, sets, job.loss)[:, changes.cumsum() - 1]
        return path._replace(deviance=fits[DEVIANCE]), fits[LOSS]
    if not len(folds.test_rows):
        return path, np.zeros(len(path.size))
    return path, _losses(job.loss, path.shrunk, folds, job.y, folds.test_rows)


def _losses(kind: int, shrunk: Shrunk, folds: Folds, y: Floats, rows: Integers) -> Floats:
    predictions = shrunk.betas[:, :-1] @ folds.columns[0][np.ix_(shrunk.columns, rows)] + shrunk.betas[:, -1:]
    return summed_losses(kind, predictions, y[rows])


def _last_ratio(job: Job, folds: Folds) -> float:
    """Of the grid's last penalty to its first, as in glmnet."""
    return 1e-4 if folds.columns.shape[1] < job.scale.n else 1e-2


def _grid(job: Job, folds: Folds, first: float) -> Floats:
    grid, wanted = first * _last_ratio(job, folds) ** _STEPS, job.options.penalty
    return grid if wanted is None else np.append(grid[grid > wanted], wanted)


def _capacity(job: Job, folds: Folds, rows: int) -> int:
    """A resample follows the final fit's penalties, even where they give it a few more terms."""
    single = folds.columns.shape[1] == len(folds.starts) - 1
    limit = job.largest_size if single and job.penalties is None and not job.scale.binomial else rows
    return max(1, min(folds.columns.shape[1], rows - folds.intercept, limit))


def _exact(job: Job, folds: Folds) -> _Solved:
    c, rows, options = folds.columns.shape[1], int(folds.training.sum()), job.options
    capacity = _capacity(job, folds, rows)
    if job.penalties is not None or options.penalty is not None:
        stops = [options.penalty if job.penalties is None else job.penalties[-1], 0.0]
    else:
        stops = [0.0, 0.0 if c < rows or options.size else _last_ratio(job, folds)]
    most = 3 * capacity + 20
    while True:
        knots, used = (
            np.zeros((most, FIRST_COLUMN + min(c, most + len(job.forced)))),
            np.empty(c + 1, np.int64),
        )
        count, width = lasso_knots(
            job.outcome(folds), folds, 0, job.forced, capacity, np.array(stops), knots, used
        )
        if count < 0:
            folds = without_grams(folds)
        elif count < most or most > 100 * capacity:
            break
        else:
            most *= 4
    knots = knots[:count, : FIRST_COLUMN + width]
    at = knots[:, PENALTY]
    penalties = job.penalties
    if penalties is None:
        grid = _grid(job, folds, at[0])
        penalties = np.unique(np.concatenate([at, grid[grid >= at[-1]]]))[::-1]
    above = np.maximum(np.searchsorted(-at, -penalties, "right") - 1, 0)
    upper, lower = knots[above], knots[np.minimum(above + 1, count - 1)]
    high, low = upper[:, PENALTY], lower[:, PENALTY]
    share = np.clip((high - penalties) / np.where(high > low, high - low, np.inf), 0, 1)
    # Coefficients are linear in the penalty between knots, and the RSS in its square.
    deviance = upper[:, RSS] + (lower[:, RSS] - upper[:, RSS]) * share * (high + penalties) / np.maximum(
        high + low, 1e-300
    )
    lower -= upper
    lower *= share[:, None]
    upper += lower
    betas = np.concatenate([upper[:, FIRST_COLUMN:], upper[:, INTERCEPT:FIRST_COLUMN]], axis=1)
    return _Solved(Shrunk(penalties, used[:width], betas), deviance)


def _on_grid(job: Job, folds: Folds) -> _Solved:
    columns, rows = training_rows(folds)
    groups, transforms = _orthonormal_groups(job, folds, columns, job.y[rows])
    unit = (
        1.0
        if job.scale.binomial
        else float(np.sqrt(np.mean((groups.y - folds.intercept * groups.y.mean()) ** 2))) or 1.0
    )
    groups = groups._replace(y=groups.y / unit)
    if not groups.logistic and len(rows) > 2 * len(groups.columns):
        factor = triangular(groups.columns, groups.y) * math.sqrt((len(groups.columns) + 1) / len(rows))
        groups = groups._replace(columns=factor[:-1], y=factor[-1])

    def solved(penalties: Floats, start: Floats) -> Floats:
        path = np.empty((len(penalties), len(start)))
        return path[
            : group_lasso(groups, penalties / unit, _capacity(job, folds, len(rows)) + 1, start.copy(), path)
        ]

    start, penalties = solved(np.array([np.inf]), np.zeros(len(groups.columns)))[0], job.penalties
    if penalties is None:
        penalties = _grid(job, folds, _first_penalty(groups, start) * unit)
    path = solved(penalties, start)
    for _ in range(3 if job.options.size is not None else 0):  # the grid may have stepped over that size
        sizes = (np.add.reduceat(path != 0, groups.starts[:-1], axis=1) > 0)[:, :-1].sum(axis=1)
        after = int((sizes > job.largest_size).argmax())
        if not after or sizes[after - 1] == job.largest_size:
            break
        finer = np.geomspace(penalties[after - 1], penalties[after], 32)[1:]
        penalties, path = (
            np.append(penalties[:after], finer),
            np.vstack([path[:after], solved(finer, path[after - 1])]),
        )
    shrunk = _on_columns(path * unit, penalties[: len(path)], transforms, folds)
    return _Solved(
        shrunk, _losses(LOG_LOSS if job.scale.binomial else SQUARED_ERROR, shrunk, folds, job.y, rows)
    )


def _orthonormal_groups(
    job: Job, folds: Folds, columns: Floats, y: Floats
) -> tuple[Groups, tuple[Floats, dict[int, Floats]]]:
    """Each term as orthonormal columns, which frees it from its reference level. The intercept comes last.

    Also returns the way back: a factor for each column, and a matrix for each term of several.
    """
    starts, m = folds.starts, len(y)
    lengths = np.sqrt((columns * columns).sum(axis=1) / m)
    factors, ranks = 1 / np.where(lengths > 0, lengths, np.inf), np.ones(len(starts) - 1)
    singles = starts[:-1][np.diff(starts) == 1]
    singles = singles[np.argsort(~np.isin(singles, columns_of(starts, job.forced)), kind="stable")]
    signatures = np.round(abs(columns[singles] @ np.sin(np.arange(m) ** 2.0)) * factors[singles], 11)
    factors[np.delete(singles, np.unique(signatures, return_index=True)[1])] = (
        0  # a copy would share the coefficient
    )
    blocks, matrices = np.vstack([columns * factors[:, None], np.full(m, float(folds.intercept))]), {}
    for term in np.flatnonzero(np.diff(starts) > 1).tolist():
        own = slice(starts[term], starts[term + 1])
        values, vectors = np.linalg.eigh(columns[own] @ columns[own].T / m)
        independent = values > 1e3 * ALIASED * values[-1]
        matrices[term], ranks[term] = (
            vectors / np.sqrt(np.where(independent, values, np.inf)),
            max(1, independent.sum()),
        )
        blocks[own] = matrices[term].T @ columns[own]
    weights = np.append(np.sqrt(ranks), 0.0)
    weights[job.forced] = 0
    return Groups(blocks, np.append(starts, len(blocks)), weights, y, job.scale.binomial), (factors, matrices)


def _first_penalty(groups: Groups, beta: Floats) -> float:
    """The least at which no penalised term is in."""
    eta = beta @ groups.columns
    residual = groups.y - ((1 + np.tanh(eta / 2)) / 2 if groups.logistic else eta)
    lengths = np.sqrt(np.add.reduceat((groups.columns @ residual / len(eta)) ** 2, groups.starts[:-1]))
    return float((lengths / np.where(groups.weights > 0, groups.weights, math.inf)).max()) * (1 + 1e-7)


def _on_columns(
    path: Floats, penalties: Floats, transforms: tuple[Floats, dict[int, Floats]], folds: Folds
) -> Shrunk:
    betas = path[:, :-1] * transforms[0]
    for term, matrix in transforms[1].items():
        own = slice(folds.starts[term], folds.starts[term + 1])
        betas[:, own] = path[:, own] @ matrix.T
    used = np.flatnonzero(betas.any(axis=0))
    return Shrunk(penalties, used, np.column_stack([betas[:, used], path[:, -1] - betas @ folds.centres[0]]))
