"""The three exhibits in vectorised NumPy on two threads, with the same draws. Argument: times the replications."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import special


def blocks(rng, replications, n, p):
    size = max(1, 500_000 // (n * p))
    for first in range(0, replications, size):
        values = rng.standard_normal((min(size, replications - first), n * p + n))
        X, y = values[:, :-n].reshape(-1, n, p), values[:, -n:, None]
        yield X - X.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)


def picked(X, columns):
    return np.take_along_axis(X, columns[:, None, :], axis=2)


def fitted(X, y):
    return np.linalg.solve(X.mT @ X, X.mT @ y)


def f_test(X, y):
    lengths, residual, chosen = np.linalg.norm(X, axis=1), y, np.empty((len(X), 0), int)
    for _ in range(5):
        chosen = np.column_stack([chosen, (abs(residual.mT @ X)[:, 0] / lengths).argmax(axis=1)])
        columns = picked(X, chosen)
        residual = y - columns @ fitted(columns, y)
    r2 = 1 - (residual**2).sum(axis=(1, 2)) / (y**2).sum(axis=(1, 2))
    return r2, special.betainc(47, 2.5, 1 - r2) < 0.05


def leak(X, y):
    products, errors = (y.mT @ X)[:, 0], np.zeros((2, len(X)))
    leaked = picked(X, np.argpartition(-abs(products), 20)[:, :20])
    for test in (slice(first, first + 10) for first in range(0, 100, 10)):
        inside = products - (y[:, test].mT @ X[:, test])[:, 0]
        for error, columns in zip(errors, (leaked, picked(X, np.argpartition(-abs(inside), 20)[:, :20]))):
            beta = fitted(np.delete(columns, test, axis=1), np.delete(y, test, axis=1))
            error += ((y[:, test] - columns[:, test] @ beta) ** 2).sum(axis=(1, 2)) / 100
    return errors


def coverage(X, y):
    results = []
    for choose, fit in ((slice(80), slice(80)), (slice(40), slice(40, 80))):
        best = (abs(y[:, choose].mT @ X[:, choose])[:, 0] / np.linalg.norm(X[:, choose], axis=1)).argmax(
            axis=1
        )
        x, response = picked(X[:, fit], best[:, None])[..., 0], y[:, fit, 0]
        squares, df = (x * x).sum(axis=1), x.shape[1] - 1
        slope = (x * response).sum(axis=1) / squares
        reach = special.stdtrit(df, 0.975) * np.sqrt(
            ((response - slope[:, None] * x) ** 2).sum(axis=1) / df / squares
        )
        results += [abs(slope) <= reach, 2 * reach]
    return results


EXHIBITS = [
    (leak, 14043, 400, 100, (50, 200, 1000, 5000)),
    (f_test, 14041, 3000, 100, (5, 10, 25, 50, 100)),
    (coverage, 14045, 5000, 80, (1, 5, 20, 100)),
]


def table(exhibit):
    analyse, seed, replications, n, widths = exhibit
    rng, times = np.random.default_rng(seed), int(sys.argv[1])
    return np.array(
        [
            np.hstack([analyse(*block) for block in blocks(rng, replications * times, n, p)]).mean(axis=1)
            for p in widths
        ]
    )


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as threads:
        for result in threads.map(table, EXHIBITS):
            print(result.round(4))
