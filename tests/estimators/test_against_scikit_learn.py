import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.feature_selection import SequentialFeatureSelector as Theirs
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.estimator_checks import check_estimator

from simstudy.estimators import BestFirstSelector, SequentialFeatureSelector, SubsetSelector
from simstudy.estimators.metrics import CLASSIFICATION, REGRESSION

CONVERGED = LogisticRegression(solver="newton-cholesky", tol=1e-10)
pytestmark = pytest.mark.filterwarnings(
    "ignore:No features were selected", "ignore::scipy.linalg.LinAlgWarning"
)


def data(kind, classes):
    if kind == "real":
        X, y = (load_breast_cancer if classes else load_diabetes)(return_X_y=True)
        return X[:, :7], y
    rng = np.random.default_rng(len(kind))
    X = rng.standard_normal((90, 6)) + rng.standard_normal((90, 1))
    y = X[:, 0] - X[:, 3] + 2 * rng.standard_normal(90)
    if kind == "collinear":
        X[:, 4], X[:, 5], X[:, 1] = X[:, 0], X[:, 2] + X[:, 3], np.arange(90) < 3
    if kind == "unscaled":
        X = X * (10.0 ** np.array([-1, 3, 0, -2, 2, 1] if classes else [-3, 5, 0, -2, 2, 1])) + 20
    return X, (y > 0).astype(int) if classes else y


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("kind", ["random", "real", "collinear", "unscaled"])
@pytest.mark.parametrize(
    "model", [LinearRegression(), Ridge(30), CONVERGED], ids=lambda model: type(model).__name__
)
def test_the_kernels_pick_what_scikit_learn_picks(model, kind, direction):
    X, y = data(kind, model is CONVERGED)
    options = {"n_features_to_select": 3, "direction": direction, "cv": 3}
    ours = SequentialFeatureSelector(model, **options).fit(X, y)
    assert ours.used_kernels_
    assert ours.support_.tolist() == Theirs(model, **options).fit(X, y).support_.tolist()
    for step in ours.path_[direction == "forward" :]:
        assert step["score"] == pytest.approx(
            cross_val_score(model, X[:, step["features"]], y, cv=3).mean(), abs=1e-8
        )


def test_any_other_estimator_picks_the_same_too():
    X, y = data("random", False)
    ours, theirs = (
        kind(KNeighborsRegressor(), n_features_to_select=2).fit(X, y)
        for kind in (SequentialFeatureSelector, Theirs)
    )
    assert not ours.used_kernels_ and ours.support_.tolist() == theirs.support_.tolist()


@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        *((Ridge(3, fit_intercept=False), name) for name in REGRESSION),
        *((CONVERGED, name) for name in CLASSIFICATION),
        (LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10), "neg_log_loss"),
    ],
)
def test_each_fast_scorer_agrees_with_refitting(model, scoring):
    X, y = data("random", isinstance(model, LogisticRegression))
    options = {
        "scoring": scoring,
        "cv": TimeSeriesSplit(2),
        "feature_groups": [[1, 4]],
        "search_termination": 1,
        "direction": "backward",
    }
    fast, slow = (BestFirstSelector(model, force_refit=refit, **options).fit(X, y) for refit in (False, True))
    assert fast.used_kernels_ and not slow.used_kernels_
    assert [step["features"] for step in fast.path_] == [step["features"] for step in slow.path_]
    np.testing.assert_allclose(*([step["score"] for step in fit.path_] for fit in (fast, slow)), atol=1e-7)


def test_wide_data_is_scored_in_pieces():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 1500))
    y = X[:, 1400] - X[:, 7] + 0.3 * rng.standard_normal(60)
    fit = SequentialFeatureSelector(Ridge(), 2).fit(X, y)
    assert fit.get_support(indices=True).tolist() == [7, 1400]
    assert fit.selection_score_ == pytest.approx(cross_val_score(Ridge(), X[:, [7, 1400]], y).mean())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "selector",
    [
        SequentialFeatureSelector(cv=2),
        BestFirstSelector(Ridge(), search_termination=1, cv=2),
        SubsetSelector(),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_estimator_checks(selector):
    results = check_estimator(selector, on_fail=None)
    assert len(results) > 40
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
