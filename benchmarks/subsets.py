"""Exact best subset beside R's lmSubsets, whose answers it must equal."""

from functools import partial

import numpy as np

from benchmarks.timing import Cost, call, in_r, regression, row
from simstudy import select

SHAPES = [
    (30, 0, 0),
    (30, 0.5, 5),
    (30, 0.9, 5),
    (40, 0, 0),
    (40, 0.9, 0),
    (40, 0.5, 10),
    (50, 0, 5),
    (50, 0.9, 10),
    (60, 0.5, 10),
    (60, 0, 5),
]
EVERY_SIZE = "lmSubsets(X, y); deviance(value, size = 2:(p + 1), best = 1)"
BEST_BIC = "lmSelect(X, y, penalty = 'BIC'); deviance(value)"


def every_size(X, y, jobs):
    return select(X, y, search="best_subset", criterion="bic", jobs=jobs).path["deviance"][1:]


def best_bic(X, y, jobs):
    return select(X, y, search="best_subset", criterion="bic", jobs=jobs).deviance


def rows():
    for name, ours, peer, expression in (
        ("Every size", every_size, "lmSubsets", EVERY_SIZE),
        ("Best BIC", best_bic, "lmSelect", BEST_BIC),
    ):
        times = []
        for p, correlation, signals in SHAPES:
            X, y = regression(500, p, correlation, signals)
            theirs, deviance = in_r("lmSubsets", expression, X, y)
            if theirs and (
                ours is every_size or select(X, y, search="best_subset", criterion="bic").selected
            ):
                # lmSelect never returns the model of no terms
                np.testing.assert_allclose(ours(X, y, 2), deviance, rtol=1e-8)
            one, two = (call(partial(ours, X, y, jobs)) for jobs in (1, 2))
            times.append([one.seconds, two.seconds, theirs.seconds if theirs else np.nan])
            yield row(
                f"{name}, p={p}, correlation {correlation}, {signals} signals, one thread", one, peer, theirs
            )
        one, two, theirs = (
            Cost(mean) if mean == mean else None for mean in np.exp(np.log(times).mean(axis=0))
        )
        yield row(f"**{name}, geometric mean, one thread**", one, peer, theirs)
        yield row(f"**{name}, geometric mean, two threads**", two, peer, theirs)
