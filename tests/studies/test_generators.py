import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.linalg import block_diag, toeplitz

import simstudy
from simstudy.parallel.streams import Streams
from simstudy.studies.generators import linear, logistic


def one(generator, **settings):
    return [part[0] for part in generator(Streams(1, 0, 1), **{"n": 100_000, "p": 4} | settings)]


@pytest.mark.parametrize(
    ("structure", "covariance"),
    [
        ("ar1", toeplitz(0.6 ** np.arange(4))),
        ("equicorrelated", 0.6 + 0.4 * np.eye(4)),
        ("block", block_diag(0.6 + 0.4 * np.eye(3), 1)),
    ],
)
@pytest.mark.parametrize("noise", ["normal", "heavy_tailed", "heteroskedastic"])
def test_columns_coefficients_and_noise(structure, covariance, noise):
    X, y, population, *_ = one(
        linear,
        structure=structure,
        correlation=0.6,
        block_size=3,
        signals=2,
        decay=0.5,
        snr=2,
        noise=noise,
        df=8,
    )
    errors = y - X @ [1, 1, 0.5, 0.25]
    np.testing.assert_allclose(np.cov(X.T), covariance, atol=0.02)
    assert np.var(y - errors) / errors.var() == pytest.approx(2, rel=0.04)
    assert population.sigma == pytest.approx(errors.std(), rel=0.02)
    assert (stats.kurtosis(errors) > 1) == (noise != "normal")
    assert (np.corrcoef(errors**2, X[:, 0] ** 2)[0, 1] > 0.1) == (noise == "heteroskedastic")


def test_serial_rows_and_spread_signals():
    X, y, population, *_ = one(linear, autocorrelation=0.7, signals=2, placement="spread", effect=3)
    assert population.beta.tolist() == [3, 0, 0, 3]
    for series in (X[:, 1], y - X @ population.beta):
        assert (series.var(), np.corrcoef(series[1:], series[:-1])[0, 1]) == pytest.approx((1, 0.7), abs=0.03)


@pytest.mark.parametrize(("generator", "model"), [(linear, sm.OLS), (logistic, sm.Logit)])
def test_the_truths_are_what_a_very_large_sample_gives(generator, model):
    X, y, population, *_ = one(
        generator, correlation=0.5, signals=3, snr=1.5, **({"log_odds": -1} if generator is logistic else {})
    )
    fit = model(y, sm.add_constant(X[:, [0, 3]])).fit(disp=False)
    assert (abs(population.coefficients(np.array([0, 3])) - fit.params[1:]) < 4 * fit.bse[1:]).all()
    slopes, level = np.array([[0.5, 0, 1.2, -0.3]]), np.array([0.2])
    eta = level + X @ slopes[0]
    losses = (y - eta) ** 2 if generator is linear else 2 * (np.logaddexp(0, eta) - y * eta)
    assert population.test_error(slopes, level, population.risk(slopes, level))[0] == pytest.approx(
        losses.mean(), abs=4 * stats.sem(losses)
    )


def test_own_design_from_a_file(here):
    pd.DataFrame(np.random.default_rng(0).exponential(size=(40, 3)), columns=list("abc")).to_csv(
        "X.csv", sep=";", decimal=",", index=False
    )
    config = {
        "seed": 1,
        "replications": 400,
        "generate": "linear",
        "files": {"design": "X.csv"},
        "grid": {"signals": 1},
    }
    risk = (
        simstudy.run(config | {"methods": {"all": {"use": "select", "size": 3}}}, jobs=1)
        .summary.set_index("measure")
        .loc["risk"]
    )
    assert abs(risk["value"] - 4 / 40) < 4 * risk["mcse"]


@pytest.mark.parametrize("generator", ["linear", "logistic"])
@pytest.mark.parametrize("search", ["forward", "backward", "hybrid", "screening", "best_subset", "lasso"])
def test_the_built_in_method_is_select(generator, search):
    def by_hand(data):
        fit = simstudy.select(data.X, data.y, search=search, criterion="bic")
        slopes = fit.coefficients.reindex(range(6), fill_value=0).to_numpy() - data.population.beta
        return {
            "size": len(fit.selected),
            "true_positives": sum(j < 2 for j in fit.selected),
            "risk": slopes @ slopes + fit.coefficients["intercept"] ** 2,
        }

    methods = {"built_in": {"use": "select", "search": search, "criterion": "bic"}, "by_hand": by_hand}
    config = {
        "seed": 1,
        "replications": 12,
        "generate": generator,
        "methods": methods,
        "grid": {"n": 80, "p": 6, "signals": 2, "effect": 0.5},
    }
    frame = simstudy.run(config, jobs=1).replicates
    np.testing.assert_allclose(
        *(rows[["size", "true_positives", "risk"]] for _, rows in frame.groupby("method")), rtol=1e-5
    )


def test_nested_cross_validation_tracks_the_true_error_and_the_leaky_one_does_not():
    config = {
        "seed": 1,
        "replications": 60,
        "generate": "linear",
        "methods": ["cross_validation"],
        "grid": {"n": 60, "p": 200, "size": 4},
    }
    row = simstudy.run(config, jobs=1).table.iloc[0]
    assert (
        row["leaky_error"]
        < 0.75
        < row["baseline_error"]
        < row["prediction_error"]
        == pytest.approx(row["test_error"], rel=0.15)
    )
