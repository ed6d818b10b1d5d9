"""Test predictions of the models that are one term away from a given one. NaN marks an untrusted fit."""

import numpy as np

from simstudy.kernels import linear, logistic
from simstudy.kernels.compiler import Floats, Integers, kernel, routine
from simstudy.kernels.folds import Folds
from simstudy.kernels.linear import Continuous, Linear
from simstudy.kernels.linear_removal import invert, lost_directions
from simstudy.kernels.logistic import Binary
from simstudy.kernels.scores import RANK, UNSURE
from simstudy.kernels.vectors import add_multiple, dot, fill, set_multiple


@routine
def _is_trusted(model: Linear) -> bool:
    """Libraries differ on aliased columns, though not on constant ones."""
    varying = 0
    for term in range(len(model.included)):
        for j in range(model.starts[term], model.starts[term + 1] if model.included[term] else 0):
            varying += model.basis.totals[j] > 0
    return varying == model.state[RANK] and not model.state[UNSURE]


@kernel
def linear_neighbours(outcome: Continuous, folds: Folds, capacity: int, terms: Integers, moves: Integers, out: Floats) -> None:
    """out: (moves, all splits' test rows). A move of -1 stands for the given model itself."""
    for f in range(len(folds.training)):
        model = linear.open_linear(outcome, folds, f, capacity)
        linear.refit(model, terms)
        saved, trusted = np.empty(len(model.changing)), _is_trusted(model)
        set_multiple(saved, 1.0, model.changing)
        for index in range(len(moves)):
            term, predictions = moves[index], out[index, folds.test_starts[f] : folds.test_starts[f + 1]]
            set_multiple(predictions, 1.0 if trusted else np.nan, model.predictions)
            if term < 0 or not trusted:
                continue
            if model.included[term]:
                k = invert(model)
                for a in range(lost_directions(model, term)):
                    effect = dot(model.basis.effects[:k], model.scratch[a])
                    for i in range(k):
                        add_multiple(predictions, -effect * model.scratch[a, i], model.test_directions[i])
                continue
            linear.add(model, term)
            set_multiple(predictions, 1.0 if _is_trusted(model) else np.nan, model.predictions)
            set_multiple(model.changing, 1.0, saved)
            model.included[term] = False


@kernel
def logistic_neighbours(outcome: Binary, folds: Folds, capacity: int, terms: Integers, moves: Integers, out: Floats) -> None:
    for f in range(len(folds.training)):
        model = logistic.open_logistic(outcome, folds, f, capacity)
        logistic.refit(model, terms)
        for index in range(len(moves)):
            predictions = out[index, folds.test_starts[f] : folds.test_starts[f + 1]]
            _, rank = logistic.move(model, moves[index])
            logistic.predict(model, model.trial, rank, predictions)
            if not outcome.ridge[0] and not dot(model.trial.beta[: rank + model.intercepts], model.trial.beta) < 400 * len(model.y):
                fill(predictions, np.nan)  # nearly separated, so that where a solver stops decides the answer
