"""`scale_free` as a request names it, and the way from a caller's sums to the rule's regrets."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, Literal

import numpy as np

from horizonless.common.algorithm import Algorithm
from horizonless.common.arrays import Flags, Floats, first_true, normalised
from horizonless.common.errors import Refusal
from horizonless.core import costs
from horizonless.core.strategies.base import FOR_THE_LEAST_PRIOR, ONE_ACTION, Bound
from horizonless.core.strategies.scale_free import rule
from horizonless.core.strategies.scale_free.regulariser import Spreads, regret_bound

# Under this share of the prior, erfi would overflow.
_LEAST_SHARE = 1e-300
# Once the own loss is this many times the best point's gain, the point is at the centre to the last digit.
_LARGEST_OWN_LOSS = Fraction(10**20)

_SOURCE_OF_THE_BOUND = "The proof is in docs/evidence/proofs.md, which is not peer-reviewed."


class ScaleFree(Algorithm):
    """For real losses, in any units: it needs no horizon and no range, only your own total loss in `own_loss`."""

    source: ClassVar[str] = "This project's docs/evidence/proofs.md"
    cheaper: ClassVar[str] = "Send fewer actions."

    algorithm: Literal["scale_free"] = "scale_free"

    def player(self, own_losses: Floats, prior: Floats | None, available: Flags | None) -> "ScaleFreePlayer":
        """Each array has a row for each game. `own_losses` has one column, or one for each action, as the others do."""
        return ScaleFreePlayer(own_losses, None if prior is None else shares_of(prior), available)

    def point(self, gradient: Floats, own_loss: float, radius: float) -> Floats:
        """The point in a ball, for the summed `gradient` W: −radius (P₁ − P₂) W/‖W‖.

        P is the play for two actions, the best point and its opposite. Their regrets are own_loss ± radius ‖W‖.
        """
        largest = float(abs(gradient).max())
        if not largest:
            return np.zeros_like(gradient)
        direction = gradient / largest
        norm = float(np.linalg.norm(direction))
        # Fractions do not overflow. At −1 and below, the best point has all the weight.
        ratio = Fraction(own_loss) / (Fraction(radius) * Fraction(largest) * Fraction(norm))
        relative_loss = float(min(max(ratio, Fraction(-1)), _LARGEST_OWN_LOSS))
        ((best, opposite),) = rule.play(np.array([[relative_loss + 1, relative_loss - 1]]))
        point: Floats = radius * (opposite - best) / norm * direction
        return point + 0.0  # No −0.0 in replies.

    def bound(self, actions: int, rounds: int, prior: Floats | None) -> Bound:
        """If every round's spread is 1. `prior` is (N,)."""
        least_share = None if prior is None else float(shares_of(prior[None]).min())
        if actions == 1:
            return ONE_ACTION
        assumptions = [
            "Only each round's largest loss less its least matters. Where that spread is smaller than the width of "
            "the range, so is the bound, and a learner reports it.",
            "own_loss sums the probabilities times the losses, even if one action is drawn.",
            f"A round in which the available actions hold under {rule.LEAST_AVAILABLE_SHARE:g} of the probability can "
            "add a margin of that order, which docs/evidence/guarantees.md gives.",
            _SOURCE_OF_THE_BOUND,
        ]
        if prior is not None:
            assumptions.append(FOR_THE_LEAST_PRIOR)
        value = regret_bound(actions, Spreads(largest=1.0, norm=math.sqrt(rounds)), least_share)
        return Bound(value, tuple(assumptions))

    def bound_in_ball(self, rounds: int) -> Bound:
        """For the unit ball and gradients of norm at most 1. It is that of two actions, with a spread of 2."""
        value = regret_bound(2, Spreads(largest=2.0, norm=2 * math.sqrt(rounds)))
        return Bound(value, ("It holds in any dimension.", _SOURCE_OF_THE_BOUND))


@dataclass(frozen=True)
class ScaleFreePlayer:
    """The rule for a stack of games, with all that it needs beside their cumulative losses."""

    own_losses: Floats
    shares: Floats | None
    available: Flags | None

    symmetric: ClassVar[bool] = False
    shift_invariant: ClassVar[bool] = False

    def cost(self, actions: int, rounds: Floats) -> Floats:
        searches = 1 if self.available is None else 2
        return np.full_like(rounds, searches * costs.scale_search(actions, has_prior=self.shares is not None))

    def decide(self, losses: Floats, rounds: Floats) -> Floats:
        regrets = _regrets(self.own_losses, losses)
        probabilities = rule.play(regrets, self.shares)
        if self.available is None:
            return probabilities
        return rule.among(self.available, probabilities, regrets, self.shares)


def shares_of(prior: Floats) -> Floats:
    """Each row of a positive `prior`, scaled to sum to 1."""
    shares = normalised(prior / prior.max(axis=1, keepdims=True))
    if (row := first_true(shares < _LEAST_SHARE)) is not None:
        detail = f"An action has under {_LEAST_SHARE:g} of the prior. Give it more, or leave it out."
        raise Refusal("unsupported", detail, "/prior", row=row)
    return shares


@np.errstate(over="ignore")
def _regrets(own_losses: Floats, losses: Floats) -> Floats:
    """The rule ignores units, so a game whose differences overflow is played with half of each sum."""
    regrets = own_losses - losses
    overflows = np.isinf(regrets)
    if np.count_nonzero(overflows):
        return np.where(overflows.any(axis=1, keepdims=True), own_losses / 2 - losses / 2, regrets)
    return regrets
