import numpy as np
import pandas as pd
import pytest

from simstudy import select
from tests.references.regression import Reference

FLAWS = ["none", "duplicate", "constant", "sum", "scaled", "factor", "nested_factors", "near_copy", "single"]


def flawed(flaw, binomial, seed):
    rng = np.random.default_rng([seed, FLAWS.index(flaw)])
    n = 150 if binomial else 40
    X = pd.DataFrame(rng.standard_normal((n, 5)) + rng.standard_normal((n, 1)), columns=list("abcde"))
    signal = X.a - X.b + 0.3 * X.d
    level = rng.permutation(np.arange(n) % 4)
    if flaw in ("factor", "nested_factors"):
        X.insert(1, "f", pd.Categorical(level))
        signal += 0.5 * (level == 2)
    X = X.assign(
        **{
            "duplicate": {"copy": -3 * X.a},
            "constant": {"one": 0.1},
            "sum": {"total": X.a - X.b},
            "scaled": {"a": X.a * 1e9, "b": X.b * 1e-9, "c": X.c + 1e6},
            "nested_factors": {
                "g": pd.Categorical(np.where(level == 2, 9, rng.integers(2, size=n))),
                "is3": 1.0 * (level == 3),
            },
            "near_copy": {"near": X.a + 1e-4 * rng.standard_normal(n)},
        }.get(flaw, {})
    )
    y = signal.to_numpy() + (2 * rng.logistic(size=n) if binomial else rng.standard_normal(n))
    return X[["a"]] if flaw == "single" else X, 1.0 * (y > 0) if binomial else y


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("binomial", [False, True])
@pytest.mark.parametrize("flaw", FLAWS)
def test_every_search_equals_refitting_each_model(flaw, binomial, seed):
    X, y = flawed(flaw, binomial, seed)
    options = {
        "criterion": "bic",
        "force": ["c"] if seed % 2 and flaw != "single" else [],
        "intercept": seed != 2,
    }
    slow = Reference(X, y, options["force"], np.log(len(y)), options["intercept"])
    for search in ("forward", "backward", "screening"):
        path, expected = select(X, y, search=search, **options).path, getattr(slow, search)()
        assert list(map(set, path["terms"])) == expected, search
        np.testing.assert_allclose(path[["deviance", "rank"]], list(map(slow.fit, expected)), rtol=1e-8)
    assert set(select(X, y, search="hybrid", **options).selected) == slow.hybrid()
    best = select(X, y, search="best_subset", **options)
    assert best.proven_optimal
    assert set(best.selected) == slow.first_best(slow.subsets())
    assert best.path["deviance"].iloc[-1] == pytest.approx(slow.fit(X.columns)[0], rel=1e-8)
    for size, deviance in zip(best.path["size"], best.path["deviance"]):
        assert deviance == pytest.approx(min(slow.fit(terms)[0] for terms in slow.subsets(size)), rel=1e-8)


@pytest.mark.parametrize("search", ["forward", "backward", "hybrid", "screening", "best_subset"])
@pytest.mark.parametrize("binomial", [False, True])
@pytest.mark.parametrize("flaw", ["none", "nested_factors", "duplicate", "near_copy", "missing", "screen"])
def test_cross_validation_repeats_the_whole_search_in_each_fold(flaw, binomial, search):
    X, y = flawed(flaw if flaw in FLAWS else "none", binomial, 7)
    if flaw == "missing":
        X.loc[::7, "a"] = np.nan
    options = {"search": search, "screen": 3 if flaw == "screen" else None}
    groups = np.arange(len(y)) % 3
    path = select(X, y, groups=groups, folds=3, **options).path
    for size in path["size"][: 2 if search == "hybrid" else 4]:
        loss = 0
        for fold in range(3):
            train, test = groups != fold, groups == fold
            predicted = select(X[train], y[train], size=size, **options).predict(X[test])
            loss += np.sum(
                -2 * np.log(abs(1 - y[test] - predicted)) if binomial else (y[test] - predicted) ** 2
            )
        if search != "hybrid" or size == 0:
            assert path["cv"][size] == pytest.approx(loss / len(y), rel=1e-5)


@pytest.mark.parametrize("binomial", [False, True])
@pytest.mark.parametrize("factor", [False, True])
def test_best_subset_with_more_columns_than_rows(binomial, factor):
    rng = np.random.default_rng(3)
    n, size = (24, 2) if binomial else (14, 3)
    X = pd.DataFrame(rng.standard_normal((n, n + 2))).add_prefix("x")
    X["x3"] = pd.Categorical(np.arange(n) % 3) if factor else X["x1"]
    y = 1.0 * (np.arange(n) % 2) if binomial else rng.standard_normal(n)
    slow, path = Reference(X, y), select(X, y, search="best_subset", max_size=size, criterion="bic").path
    expected = [min(slow.fit(terms)[0] for terms in slow.subsets(k)) for k in range(size + 1)]
    np.testing.assert_allclose(path["deviance"], expected, rtol=1e-8)


@pytest.mark.parametrize("correlation", [0, 0.9])
@pytest.mark.parametrize("criterion", ["aic", "ebic", "cp", "adjusted_r2"])
def test_bounds_lose_no_subset_of_sixteen(correlation, criterion):
    rng = np.random.default_rng(5)
    X = (
        rng.standard_normal((40, 16))
        @ np.linalg.cholesky(correlation ** abs(np.arange(16)[:, None] - np.arange(16))).T
    )
    y = X[:, 3] - X[:, 4] + 2 * rng.standard_normal(40)
    cov, members = np.cov(X.T, y) * 39, (np.arange(2**16)[:, None] >> np.arange(16)) % 2
    cross, sizes = members * cov[-1, :-1], members.sum(axis=1)
    grams = np.where(members[:, None] * members[:, :, None], cov[:-1, :-1], np.eye(16))
    rss = cov[-1, -1] - (np.linalg.solve(grams, cross[..., None])[..., 0] * cross).sum(axis=1)
    fit = select(X, y, search="best_subset", criterion=criterion)
    assert fit.models_examined < 2**13
    np.testing.assert_allclose(
        fit.path["deviance"], [rss[sizes == size].min() for size in range(17)], rtol=1e-9
    )
    values = fit.path[criterion] * (-1 if criterion == "adjusted_r2" else 1)
    assert tuple(fit.selected) == fit.path["terms"][values.argmin()]
