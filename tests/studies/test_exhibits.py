from itertools import product

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.studies.catalogue import EXHIBITS
from tests.references import exhibits as slow


def test_all_39_figures_match_with_one_job_and_with_two(command):
    for jobs in (1, 2):
        done = command("reproduce", "--jobs", jobs, "--out", jobs)
        assert done.status == 0 and "Of 39 published figures, 39 match digit for digit." in done.out
    for name in EXHIBITS:
        one, two = (pd.read_parquet(f"{jobs}/{name}/summary.parquet") for jobs in (1, 2))
        pd.testing.assert_frame_equal(one, two, check_exact=True)
        assert (one["mcse"] > 0)[one["value"] != 1].all()
    assert command("compare", "2").status == 0


@pytest.mark.parametrize(("n", "p", "q"), [([31, 12], [4, 40], 3), ([9], [7], 7)])
def test_f_test_follows_the_procedure(n, p, q):
    table = simstudy.run(
        "f_test_inflation", overrides={"seed": 5, "replications": 21, "n": n, "p": p, "q": q}
    ).table
    expected = slow.table(slow.f_test, 5, 21, product(n, p, [q]), slow.f_test_summary)
    np.testing.assert_allclose(table[["mean_r2", "median_p_value", "rejection_rate"]], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("n", "p", "q", "folds"), [([33, 20], [6, 90], 5, 7), ([11], [30], 9, 11), ([10], [1], 1, 2)]
)
def test_screening_follows_the_procedure(n, p, q, folds):
    table = simstudy.run(
        "screening_leak", overrides={"seed": 6, "replications": 9, "n": n, "p": p, "q": q, "folds": folds}
    ).table
    expected = slow.table(slow.screening, 6, 9, product(n, p, [q], [folds]))
    np.testing.assert_allclose(table[["screened_once", "screened_inside"]], expected, rtol=1e-9)


def test_coverage_follows_the_procedure():
    table = simstudy.run(
        "coverage_collapse", overrides={"seed": 7, "replications": 40, "n": [7, 30], "p": [1, 33]}
    ).table
    assert list(table) == ["n", "p", "naive_coverage", "naive_width", "split_coverage", "split_width"]
    np.testing.assert_allclose(
        table.iloc[:, 2:], slow.table(slow.coverage, 7, 40, product([7, 30], [1, 33])), rtol=1e-9
    )


def test_the_textbook_rule_is_that_of_select():
    config = {"seed": 1, "replications": 50, "generate": "noise", "grid": {"n": 30, "p": 40}}
    methods = {"exhibit": {"use": "forward_f_test", "q": 6}, "select": {"use": "select", "size": 6}}
    by_method = simstudy.run(config | {"methods": methods}).replicates.pivot(
        index="replicate", columns="method", values="p_value"
    )
    np.testing.assert_allclose(by_method["exhibit"], by_method["select"], rtol=1e-8)
