"""Best-first search by cross-validated score."""

import heapq
from typing import Any, ClassVar, Literal

from simstudy.estimators.refitting import Scorer, Terms, moved
from simstudy.estimators.schema import Schema, about, whole
from simstudy.estimators.wrapper import Visit, WrapperSelector
from simstudy.settings import option


class BestFirstSelector(WrapperSelector):
    """Always expand the best subset not yet expanded, wherever it lies, until several expansions gain nothing.

    After `fit`: `support_`, `n_features_selected_`, `path_` (every subset scored, in order), and
    `selection_score_`, which chose the columns and so flatters them; `simstudy.audit` gives an honest one.
    `get_parameter_schema()` describes the parameters.
    """

    _parameters: ClassVar[dict[str, Schema]] = {
        "direction": about(
            "Add to no columns, drop from all, or start from none and do either.",
            type="string",
            enum=["forward", "backward", "bidirectional"],
        ),
        "search_termination": whole(
            "Expansions in a row without a better score that end the search.", 1, optional=False
        ),
    }

    def __init__(
        self,
        estimator: Any = None,
        direction: Literal["forward", "backward", "bidirectional"] = "forward",
        search_termination: int = 5,
        cv: Any = 5,
        random_state: int | None = None,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        force: Any = (),
        feature_groups: Any = None,
        force_refit: bool = False,
    ) -> None:
        self.estimator, self.direction, self.search_termination = estimator, direction, search_termination
        self.cv, self.random_state, self.scoring, self.n_jobs = cv, random_state, scoring, n_jobs
        self.force, self.feature_groups, self.force_refit = force, feature_groups, force_refit

    @property
    def n_features_selected_(self) -> int:
        return int(self.support_.sum())

    def _search(self, scorer: Scorer, forced: Terms, free: list[int]) -> tuple[Visit, list[Visit]]:
        patience = option("search_termination", self.search_termination).whole(1)
        best = forced.union(free) if self.direction == "backward" else forced
        scored, fruitless = {best: scorer(best, [-1])[0]}, 0
        unexpanded = [(-scored[best], 0, best)]
        while unexpanded and fruitless < patience:
            terms, record = heapq.heappop(unexpanded)[2], scored[best]
            allowed = (
                m
                for m in free
                if self.direction == "bidirectional" or (m in terms) == (self.direction == "backward")
            )
            moves = [move for move in allowed if moved(terms, move) not in scored]
            for move, score in zip(moves, scorer(terms, moves) if moves else ()):
                neighbour = moved(terms, move)
                scored[neighbour] = score
                heapq.heappush(unexpanded, (-score, len(scored), neighbour))
                if (score, -len(neighbour)) > (scored[best], -len(best)):
                    best = neighbour
            fruitless = 0 if scored[best] > record else fruitless + 1
        return (best, scored[best]), list(scored.items())
