"""The three exhibits' procedures, one data set at a time."""

import numpy as np
from scipy import stats


def table(analyse, seed, replications, cells, summarise=lambda values: values.mean(axis=0)):
    rng, rows = np.random.default_rng(seed), []
    for n, p, *options in cells:
        values = []
        for _ in range(replications):
            X, y = rng.standard_normal((n, p)), rng.standard_normal(n)
            values.append(analyse(X - X.mean(axis=0), y - y.mean(), *options))
        rows.append(summarise(np.array(values)))
    return np.array(rows)


def f_test(X, y, q):
    unit, order, residual = X / np.linalg.norm(X, axis=0), [], y
    while len(order) < q:
        order.append(np.argmax(abs(residual @ unit)))
        residual = y - X[:, order] @ np.linalg.pinv(X[:, order]) @ y
    r2, df = 1 - residual @ residual / (y @ y), len(y) - q - 1
    return r2, stats.f.sf(r2 / q / ((1 - r2) / df), q, df)


def f_test_summary(values):
    return values[:, 0].mean(), np.median(values[:, 1]), np.mean(values[:, 1] < 0.05)


def screening(X, y, q, folds):
    fold = np.digitize(np.arange(len(y)), np.linspace(0, len(y), folds + 1).astype(int))
    predictions = np.empty((2, len(y)))
    for held in np.unique(fold):
        train = fold != held
        for predicted, seen in zip(predictions, (fold > 0, train)):
            kept = X[:, np.argsort(abs(y[seen] @ X[seen]))[-q:]]
            predicted[~train] = kept[~train] @ np.linalg.pinv(kept[train]) @ y[train]
    return ((predictions - y) ** 2).mean(axis=1)


def coverage(X, y):
    half, results = len(y) // 2, []
    for choosing, fitting in ((slice(None), slice(None)), (slice(half), slice(half, None))):
        best = np.argmax(abs(y[choosing] @ X[choosing]) / np.linalg.norm(X[choosing], axis=0))
        x, response = X[fitting, best], y[fitting]
        (slope,), (rss,), *_ = np.linalg.lstsq(x[:, None], response)
        reach = stats.t.isf(0.025, len(x) - 1) * np.sqrt(rss / (len(x) - 1) / (x @ x))
        results += [abs(slope) <= reach, 2 * reach]
    return results
