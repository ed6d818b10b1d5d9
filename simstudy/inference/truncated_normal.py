"""Tests and intervals for the mean of a normal that is known to lie in a range. Far tails keep their digits."""

import math
from typing import NamedTuple

from scipy.special import erfcx

_ROOT_2 = math.sqrt(2)


class Truncated(NamedTuple):
    """In standard deviations: the observation, and how far it could fall and rise."""

    observed: float
    below: float
    above: float

    def mirrored(self) -> "Truncated":
        return Truncated(-self.observed, self.above, self.below)


def _log_decay(start: float, length: float) -> float:
    """log(Q(start + length) / Q(start)), for the upper tail Q and start >= 0."""
    if length == math.inf:
        return -math.inf
    return math.log(erfcx((start + length) / _ROOT_2) / erfcx(start / _ROOT_2)) - length * (
        start + length / 2
    )


def upper_tail(law: Truncated, mean: float = 0.0) -> float:
    """The chance of the observation or more."""
    x = law.observed - mean
    low, high = x - law.below, x + law.above
    if law.below + law.above < 1e-300:
        return 1.0
    if low >= 0:
        up_to, beyond = _log_decay(low, law.below), _log_decay(x, law.above)
        return math.exp(up_to) * math.expm1(beyond) / math.expm1(up_to + beyond)
    if high <= 0:
        up_to, beyond = _log_decay(-high, law.above), _log_decay(-x, law.below)
        return math.expm1(up_to) / math.expm1(up_to + beyond)
    whole = math.erf(high / _ROOT_2) - math.erf(low / _ROOT_2)
    if x >= 0:
        return -math.erfc(x / _ROOT_2) * math.expm1(_log_decay(x, law.above)) / whole
    return (math.erf(high / _ROOT_2) - math.erf(x / _ROOT_2)) / whole


def _lower_end(law: Truncated, tail: float) -> float:
    """Infinite when the observation is at the edge of its range, which is no failure: it then says nothing."""
    from scipy.optimize import brentq

    def excess(mean: float) -> float:
        return upper_tail(law, mean) - tail

    reach = 4.0
    while excess(law.observed - reach) > 0 or excess(law.observed + reach) < 0:
        reach *= 4
        if reach > 1e13:
            return -math.inf
    return float(brentq(excess, law.observed - reach, law.observed + reach, xtol=1e-13, maxiter=500))


def interval(law: Truncated, level: float) -> tuple[float, float]:
    return _lower_end(law, (1 - level) / 2), -_lower_end(law.mirrored(), (1 - level) / 2)
