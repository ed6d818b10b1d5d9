from pathlib import Path

import pytest

from simstudy.studies.catalogue import BUILTINS, EXHIBITS, bundled_studies

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


@pytest.mark.parametrize(
    "name",
    [
        *(name for name in bundled_studies() if name not in EXHIBITS),
        EXPERIMENTS / "wrong_cross_validation" / "study.yaml",
    ],
)
def test_each_study_meets_its_expected_values(name, command):
    fewer = [] if name == "lasso_or_best_subset" else ["--set", "replications=150"]
    assert command("run", name, "--out", "run", "--strict", "--jobs", 1, *fewer).status == 0
    compared = command("compare", "run")
    assert compared.status == 0 and "agree within Monte Carlo error." in compared.out


def test_list_documents_every_name(command):
    listed = command("list").out
    assert all(name in listed for name in [*bundled_studies(), *BUILTINS]) and "snr=null" in listed
