"""Fit given sets of terms."""

import numpy as np

from simstudy.kernels.compiler import Floats, Integers, integer, kernel
from simstudy.kernels.families import AFRESH, Outcome, coefficients, extend, open_model
from simstudy.kernels.folds import Folds
from simstudy.kernels.logistic import Binary, open_logistic
from simstudy.kernels.move_bounds import removal_cost
from simstudy.kernels.scores import DEVIANCE, RANK, UNSURE, gathered, total_loss
from simstudy.kernels.vectors import fill, set_multiple

LOSS = 2


@kernel
def fit_sets(
    outcome: Outcome,
    folds: Folds,
    splits: Integers,
    capacity: int,
    loss: int,
    terms: Integers,
    edges: Integers,
    betas: Floats,
) -> Floats:
    """DEVIANCE, RANK, LOSS and UNSURE (4, sets). Set s is terms[edges[s] : edges[s + 1]], on split splits[s].

    betas: (sets or 0, c + 1) receives the coefficients.
    """
    fits = np.empty((4, len(splits)))
    for s in range(len(splits)):
        if s == 0 or splits[s] != splits[s - 1]:
            model = open_model(outcome, folds, splits[s], capacity)
        extend(model, terms[edges[s] : edges[s + 1]], AFRESH)
        fits[DEVIANCE, s], fits[RANK, s] = model.state[DEVIANCE], model.state[RANK]
        fits[LOSS, s] = total_loss(loss, model.predictions, gathered(outcome.y, model.test_rows))
        fits[UNSURE, s] = model.state[UNSURE]
        if len(betas):
            coefficients(model, betas[s])
    return fits


@kernel
def logistic_node(
    outcome: Binary, folds: Folds, capacity: int, terms: Integers, beta: Floats, costs: Floats
) -> tuple[float, int]:
    """The deviance and rank of one set, fitted from and into `beta` (c + 1,).

    costs: (2, T) receives each term's rough importance, and a lower bound on the deviance without it.
    """
    model = open_logistic(outcome, folds, integer(0), capacity)
    set_multiple(model.beta, 1.0, beta)
    extend(model, terms, AFRESH)
    set_multiple(beta, 1.0, model.beta)
    fill(costs[0], 0.0)
    fill(costs[1], model.state[DEVIANCE])
    term = 0
    for a in range(model.intercepts, model.intercepts + int(model.state[RANK])):
        while model.fit.active[a] >= folds.starts[term + 1]:
            term += 1
        wald, least = removal_cost(model, a)
        costs[0, term], costs[1, term] = costs[0, term] + wald, max(costs[1, term], least)
    return model.state[DEVIANCE], int(model.state[RANK])
