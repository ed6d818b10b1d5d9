import numpy as np
import pandas as pd
import pytest

from simstudy import select
from tests.references.regression import oracle, r_data


@pytest.mark.parametrize("search", ["best_subset", "forward", "backward"])
@pytest.mark.parametrize("name", ["ISLR/Credit", "ISLR/Hitters", "MASS/cement"])
def test_paths_and_sizes_equal_leaps(name, search):
    leaps, frame = oracle("linear_paths")[name], r_data(name).dropna()
    frame = frame.apply(lambda column: column if column.dtype.kind in "if" else column.str.strip())
    X, y = pd.get_dummies(frame, prefix_sep="", dtype=float)[leaps["columns"]], frame[leaps["target"]]
    for criterion, size in leaps[search]["size_by"].items():
        fit = select(X, y, search=search, criterion=criterion)
        assert fit.selected == leaps[search]["terms"][size - 1]
    np.testing.assert_allclose(fit.path["deviance"], [leaps["tss"], *leaps[search]["rss"]], rtol=1e-8)
    assert list(map(list, fit.path["terms"])) == [[], *leaps[search]["terms"]]


def grouped(name):
    frame = r_data(name)
    if name == "MASS/birthwt":
        frame = frame.assign(
            race=frame.race.astype("category"), ptd=frame.ptl > 0, ftv=frame.ftv.clip(0, 2).astype("category")
        )
        return frame.drop(columns=["bwt", "ptl", "low"]), frame["low"]
    return frame.drop(columns="Balance"), frame["Balance"]


@pytest.mark.parametrize("name", ["MASS/birthwt", "ISLR/Credit"])
def test_factors_are_single_terms_as_in_glm_and_step(name):
    r, (X, y) = oracle("grouped_terms")[name], grouped(name)
    path, expected = (
        select(X, y, search="best_subset", criterion="aic").path,
        pd.DataFrame(r["best_by_number_of_terms"]),
    )
    np.testing.assert_allclose(
        path[["deviance", "aic", "bic"]], expected[["deviance", "aic", "bic"]], rtol=1e-8
    )
    assert list(map(set, path["terms"])) == list(map(set, expected["terms"]))
    for search, criterion, terms in (
        ("best_subset", "aic", r["best_aic"]["terms"]),
        ("best_subset", "bic", r["best_bic"]["terms"]),
        ("backward", "aic", r["backward_aic"]),
        ("hybrid", "aic", r["hybrid_aic_from_empty"]),
    ):
        assert set(select(X, y, search=search, criterion=criterion).selected) == set(terms)


def test_on_credit_best_subset_takes_cards_and_forward_keeps_rating():
    X, y = grouped("ISLR/Credit")
    assert select(X, y, search="best_subset", size=4).selected == ["Income", "Limit", "Cards", "Student"]
    assert select(X, y, size=4).selected == ["Income", "Limit", "Rating", "Student"]
