"""The chosen model's coefficients, on the user's own scale."""

from typing import NamedTuple

import numpy as np

from simstudy.kernels.compiler import Floats, Integers
from simstudy.selection.batches import MEAN, SCALE, Batch, one_split
from simstudy.selection.design import columns_of
from simstudy.selection.job import fit_sets, outcome_of
from simstudy.selection.tuning import Tuned


class Fitted(NamedTuple):
    terms: Integers
    columns: Integers
    slopes: Floats  # NaN for a column that the others alias
    centres: Floats
    level: float  # the linear predictor at the centres
    deviance: float
    rank: int
    means: Floats  # which stand in for missing values

    @property
    def intercept(self) -> float:
        return float(self.level - np.nansum(self.slopes.astype(np.longdouble) * self.centres))

    def linear_predictor(self, values: Floats) -> Floats:
        """values: (rows, len(columns))."""
        return self.level + (np.where(np.isnan(values), self.means, values) - self.centres) @ np.nan_to_num(
            self.slopes
        )


def fit_terms(batch: Batch, y: Floats, binomial: bool, terms: Integers) -> Fitted:
    """By QR on the columns themselves, however the search found them."""
    folds, columns = one_split(batch.folds, 0, terms), columns_of(batch.folds.starts, terms)
    betas = np.empty((1, len(columns) + 1))
    deviance, rank, _ = fit_sets(outcome_of(y, binomial, folds), folds, [np.arange(len(terms))], betas=betas)[
        :, 0
    ]
    return _rescaled(batch, terms, columns, betas[0], deviance, rank)


def fit_chosen(tuned: Tuned) -> Fitted:
    shrunk, terms, entry = tuned.path.shrunk, tuned.terms, tuned.entry
    if shrunk is None or tuned.job.options.refit:
        return fit_terms(tuned.final, tuned.job.y, tuned.job.scale.binomial, terms)
    columns, every = columns_of(tuned.final.folds.starts, terms), np.zeros(tuned.final.moments.shape[1] + 1)
    every[shrunk.columns], every[-1] = shrunk.betas[entry, :-1], shrunk.betas[entry, -1]
    return _rescaled(
        tuned.final, terms, columns, every[[*columns, -1]], tuned.path.deviance[entry], tuned.path.rank[entry]
    )


def _rescaled(
    batch: Batch, terms: Integers, columns: Integers, beta: Floats, deviance: float, rank: float
) -> Fitted:
    means, scales = batch.moments[MEAN, columns], batch.moments[SCALE, columns]
    return Fitted(
        terms,
        columns,
        beta[:-1] / scales,
        means * batch.folds.intercept,
        float(beta[-1]),
        float(deviance),
        int(rank),
        means,
    )


def probability(linear_predictor: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -linear_predictor))
