"""Fixed share with no horizon: exponential weights that keep a little on every action, and so can follow a change."""

import math
from typing import ClassVar, Literal

import numpy as np

from horizonless import prices
from horizonless.algorithm import Algorithm
from horizonless.arrays import Floats, normalised
from horizonless.errors import Refusal
from horizonless.horizons.base import growing_blocks
from horizonless.learners.clock import Schedule
from horizonless.learners.in_range import InRange
from horizonless.learners.kernels.shared import Issued, Lessons
from horizonless.learners.method import Progress, Sums, Taught
from horizonless.strategies import Bound

# The bound's sums take this many terms one by one, and the rest in blocks, from above.
_EXACT_TERMS = 10_000
# Lifts a bound, and a limit on a state, above the rounding in them.
_MARGIN = 1 + 1e-9


class FixedShare(Algorithm):
    """Follows a best action that changes, with a bound for any number of switches. Nothing to tune but loss_range."""

    source: ClassVar[str] = "After Cesa-Bianchi, Gaillard, Lugosi and Stoltz (2012)"

    algorithm: Literal["fixed_share"] = "fixed_share"

    def bound_cost(self, rounds: int) -> float:
        return prices.moments(min(rounds, 2 * _EXACT_TERMS))

    def bound(self, actions: int, rounds: int, switches: int) -> Bound:
        """(ln N + m ln(NS)) / η_S + Σ_{t<S} (ln(1 + 1/t) / η_t + η_t / 8) + η_0 / 8. The terms fall with t."""
        if actions == 1:
            return Bound(0.0, ("With one action there is nothing to regret.",))
        exact = min(rounds - 1, _EXACT_TERMS)
        first, last = growing_blocks(rounds - 1 - exact)
        starts, sizes = np.append(np.arange(1.0, exact + 1), first + exact), np.append(np.ones(exact), last - first + 1)
        rates, (at_first, at_last) = _rates(actions, starts), _rates(actions, np.array([1.0, rounds]))
        staying = sizes @ (np.log1p(1 / starts) / rates + rates / 8) + at_first / 8
        value = float((math.log(actions) + switches * math.log(actions * rounds)) / at_last + staying)
        return Bound(value * _MARGIN, ("It is that of fixed share with a falling rate, and a share of 1/(t + 1).",))


def _rates(actions: int, rounds: Floats) -> Floats:
    rates: Floats = 2 * np.sqrt(np.log(actions * (rounds + 1)) / (rounds + 1))
    return rates


class Sharing(InRange[FixedShare]):
    """Its `lags` are ln(largest weight / each weight), so that a learner that knows nothing holds exact zeros."""

    def blank(self, experts: int) -> Sums:
        return _sums(np.zeros(experts), np.zeros(1))

    def check(self, sums: Sums, round: int) -> None:
        lags = sums["fixed_share"]["lags"]
        if len(lags) and (lags.min() > 0 or lags.max() > _MARGIN * math.log1p(len(lags) * (round - 1))):
            raise Refusal("invalid_state", "Its weights are further apart than its rounds allow.")

    def play(self, sums: Sums, lessons: Lessons, schedule: Schedule, progress: Progress) -> Taught:
        sums, lags = self._followed(sums, lessons)
        progress(len(lessons.values))
        return self._taught(sums, normalised(np.exp(-lags[schedule.known(len(lessons.values))])), lessons)

    def learn(self, sums: Sums, lessons: Lessons, issued: Issued) -> Taught:
        return Taught(self._followed(sums, lessons)[0], issued.weights, np.zeros(1, dtype=np.int64))

    def bound(self, sums: Sums, rounds: int, switches: int) -> float | None:
        bound = self.strategy.bound(len(sums["fixed_share"]["lags"]), max(rounds, 1), switches).value
        return self._in_units(bound, rounds, sums["fixed_share"]["clipped"])

    def cost(self, experts: int, first_round: int, count: int, schedule: Schedule) -> float:
        return prices.shared_rounds(count + 1, experts) + self.strategy.bound_cost(first_round + count)

    def _decided(self, sums: Sums, round: int) -> Floats:
        return normalised(np.exp(-sums["fixed_share"]["lags"]))

    def _followed(self, sums: Sums, lessons: Lessons) -> tuple[Sums, Floats]:
        """The sums after these rows; and the lags before each, and after the last."""
        from horizonless.learners.kernels.sharing import follow

        scaled, clipped = self._scaled(lessons, sums["fixed_share"]["clipped"])
        (count, experts), first = scaled.shape, lessons.first_round
        lags = np.empty((count + 1, experts))
        lags[0] = sums["fixed_share"]["lags"]
        rates = _rates(experts, np.maximum(np.arange(first - 1.0, first + count), 1))
        follow(np.ascontiguousarray(scaled), first, rates, lags)
        return _sums(lags[-1].copy(), clipped), lags


def _sums(lags: Floats, clipped: Floats) -> Sums:
    return {"fixed_share": {"lags": lags, "clipped": clipped}}
