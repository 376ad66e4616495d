"""How `auto` survives an outlier. ml_poly's B and adahedge's Δ would never recover from one huge round.

The reference scale is B of the first member, which forgets nothing: the largest squared regret yet.

- From round 11, each member's regrets, and the top's, are scaled so that none passes 10√B, unless B is 0.
- An earlier outlier has no past to be judged by. So as round 11 is learned, all the sums are cleared if B is over
  1,000 times both the rest of that member's largest Σ r² and the largest r² that round 11 could give. The ten are
  counted whether or not they were scored; if fewer than two were, the second scored round does the looking back.
- A run of outliers gets past both rules, since it looks like a change of scale until it ends. So once the B of the
  top, or of the middle memory, is over 1,000 times both the short memory's and the largest r² that the round could
  give, its sums shrink to the size of that round. That keeps its weights, and lets it learn again. The members that
  forget nothing stay as they are, for the run may be a season that returns.

After a very quiet start, such as solar power at night, the first ordinary rounds are damped too, which slows early
learning. Beside a near-perfect expert B stays small, and the rules can fire in ordinary rounds. So a warning is given
only if the first member is damped against a B that more than one round supports, or if a limit is far passed.
"""

import math

from horizonless.common.arrays import Floats
from horizonless.common.compiled import inner
from horizonless.learners.kernels import ml_poly
from horizonless.learners.kernels.ensemble_sums import EnsembleSums
from horizonless.learners.kernels.gradients import gradient_at
from horizonless.learners.kernels.shared import ORDINARY, RESTARTED, Observed

# Ten rounds make a reference scale. The next is the first to be held to it, and looks back at those ten.
_FIRST_JUDGED_ROUND = 11
# A lasting change of scale is still followed, by up to this factor a round.
_MOST_GROWTH = 10.0
# A B is out of scale at this many times any other square in sight: some 30 times in the regrets.
_OUT_OF_SCALE = 1e3
# Beside a near-perfect expert, chance alone passes the lower limits. This factor calls for a warning even there.
SURE_OUTLIER = 1e5
# The copies of ml_poly in `auto`'s ensemble that forget.
_MIDDLE_MEMORY = 1
_SHORT_MEMORY = 2


@inner
def regret_limit(sums: EnsembleSums, round: int) -> float:
    """The largest regret that this round may add: 10√B, or no limit in the first ten rounds."""
    reference_scale = sums.ml_poly.largest_square[0]
    if round >= _FIRST_JUDGED_ROUND and reference_scale > 0:
        return _MOST_GROWTH * math.sqrt(reference_scale)
    return math.inf


@inner
def damp(regrets: Floats, limit: float) -> float:
    """Scales the regrets in place so that none passes the limit. Returns the largest as it was, over the limit."""
    largest = 0.0
    for expert in range(len(regrets)):
        largest = max(largest, abs(regrets[expert]))
    if largest > limit:
        for expert in range(len(regrets)):
            regrets[expert] *= limit / largest
    return largest / limit


@inner
def warning_threshold(sums: EnsembleSums) -> float:
    """How many times past the limit the first member's regrets must be, to call for a warning.

    A reference scale that rests on one round is often passed by chance, so then it takes more.
    """
    return 1.0 if _squares_without_largest(sums) >= sums.ml_poly.largest_square[0] else math.sqrt(_OUT_OF_SCALE)


@inner
def is_time_to_review(sums: EnsembleSums, round: int) -> bool:
    """Whether to look back at the early rounds now.

    That is in round 11, and in each later round for as long as the top has learned nothing. The top learns only once
    the members differ, and they all give even weights until they have learned from a round.
    """
    return round == _FIRST_JUDGED_ROUND or (round > _FIRST_JUDGED_ROUND and not sums.top.largest_square[0])


@inner
def review_early_rounds(sums: EnsembleSums, observed: Observed, row: int) -> int:
    """Clears the sums if one early round dwarfs both the others and this one, `row`.

    Returns RESTARTED if the outlier was large enough to call for a warning, and else ORDINARY.
    """
    reference_scale = sums.ml_poly.largest_square[0]
    possible_regret = _largest_possible_regret(observed, row) if observed.scored[row] else 0.0
    usual = max(_squares_without_largest(sums), possible_regret**2)
    if not reference_scale > _OUT_OF_SCALE * usual > 0:
        return ORDINARY
    for poly in (sums.ml_poly, sums.top):
        poly.regrets.fill(0.0)
        poly.squares.fill(0.0)
        poly.largest_square.fill(0.0)
    sums.adahedge.regrets.fill(0.0)
    sums.adahedge.gap.fill(0.0)
    # The next rounds need a reference scale that one lucky round has not set.
    sums.ml_poly.largest_square[0] = usual
    return RESTARTED if reference_scale > SURE_OUTLIER * usual else ORDINARY


@inner
def shrink_after_outliers(sums: EnsembleSums, observed: Observed, row: int) -> bool:
    """Shrinks the sums of the top and of the middle memory, if rounds in them dwarf both the recent ones and `row`.

    Returns whether either was shrunk.
    """
    recent = sums.ml_poly.largest_square[_SHORT_MEMORY]
    if not max(sums.top.largest_square[0], sums.ml_poly.largest_square[_MIDDLE_MEMORY]) > _OUT_OF_SCALE * recent:
        return False
    possible = _largest_possible_regret(observed, row)
    shrunk = False
    for poly, copy in ((sums.top, 0), (sums.ml_poly, _MIDDLE_MEMORY)):
        if possible > 0 and poly.largest_square[copy] > _OUT_OF_SCALE * max(recent, possible**2):
            ml_poly.shrink(poly, copy, possible)
            shrunk = True
    return shrunk


@inner
def _squares_without_largest(sums: EnsembleSums) -> float:
    """The first member's largest Σ r², less the reference scale: the part that is not from its worst round."""
    others = 0.0
    for expert in range(sums.ml_poly.squares.shape[1]):
        others = max(others, sums.ml_poly.squares[0, expert] - sums.ml_poly.largest_square[0])
    return others


@inner
def _largest_possible_regret(observed: Observed, row: int) -> float:
    """The largest regret that this row could give under any weights.

    It is a steadier measure of the row's scale than the real regrets, which vanish beside a near-perfect expert.
    """
    low = math.inf
    high = -math.inf
    for expert in range(observed.values.shape[1]):
        if observed.present[row, expert]:
            low = min(low, observed.values[row, expert])
            high = max(high, observed.values[row, expert])
    outcome = observed.outcomes[row]
    # The loss is convex, so its gradient is steepest at one of the two ends.
    at_low = abs(gradient_at(observed.gradient, low, outcome))
    at_high = abs(gradient_at(observed.gradient, high, outcome))
    return (high - low) * max(at_low, at_high)
