"""The rule for a feed that breaks in one series. `combine` and the live `auto` share it.

A *submission* is what one expert says of one series at one cutoff. For a live learner it is one forecast.

1. A submission is *stuck* if it is all 0, or repeats the one before, and that is not normal for the expert.
2. The *consensus* is the median forecast. An expert has no vote in it while it is set aside for its size, or is twice
   beyond every outcome so far, or *contradicts itself*: it has revised all that it said of the same times, by a factor
   of 4, or of 1.4 if that is ten usual errors. So a few sound experts outvote many broken ones.
3. A submission is *out of line* if it has jumped to 4 times the consensus, or a quarter, at nearly every lead. It also
   is if every lead is 4 times as far from the consensus as the experts have lately been. Twice the consensus, or five
   usual errors, is enough if the expert contradicts itself. No move counts that only follows the latest outcome.
4. A submission that is stuck or out of line is set aside, and so are the next ones while that lasts. The expert is
   believed again if its errors since the fault began are at most a third of the consensus'.
5. Two faults are still used until the consensus has done better. One is zeros, if the expert's last zeros were right.
   The other is a jump in a table with one lead, which may be a promotion.
6. Where every outcome has been positive, a single forecast among several leads is set aside if it is newly 0 or less.
   So it is if it lies twice beyond every outcome, and is a quarter or six times what was said of its time before.

verdicts.py says what it means for a forecast to be believed, doubted or set aside. A *usual error* is the series' error
scale, which here is the consensus' recent mean absolute error.
"""

import math
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.learners.kernels.shared import PAST_ROUNDING, EventSchedule
from horizonless.learners.kernels.verdicts import (
    ASIDE,
    DOUBTED,
    FAULT,
    FEWEST_LIVE,
    HIGH,
    LOW,
    NEW,
    ONE_LEAD,
    REPEAT_GRACE,
    REPEATED,
    WIDESPREAD,
    ZEROS,
    ZEROS_GRACE,
    FeedMemory,
    Verdicts,
)

# A slip of units is a factor of 7 or more. Noise can hide a part of that.
_FOUR_TIMES = 4 * PAST_ROUNDING
_TWICE = 2 * PAST_ROUNDING
# As ratios, this is halfway between a sound forecast and one that has doubled.
SMALLEST_FACTOR = 1.4 * PAST_ROUNDING
# A single forecast is noisier than a whole submission, so it needs this larger factor.
_EXTREME = 6 * PAST_ROUNDING
# In usual errors: a distance that noise does not explain.
_MANY_ERRORS = 10 * PAST_ROUNDING
# "Nearly every lead" is this share of the consensus' total, since a lead where that is almost 0 has no steady ratio.
_NEARLY_ALL = 0.9 * PAST_ROUNDING
# A series has both signs if it goes this share as far to one side of 0 as to the other.
_SOME_OF_THE_RANGE = 0.1 * PAST_ROUNDING
# A tiny forecast often beats the consensus by chance on a poor day, so it must do this many times better.
_FAR_BETTER = 3 * PAST_ROUNDING
# The outcomes that a series needs before a submission can be out of line.
FEWEST_OUTCOMES = 3
# It needs more before a single forecast can be, and before their range says anything.
_MANY_OUTCOMES = 8
# An expert's largest distance from the consensus decays by this with each submission.
_DISTANCE_DECAY = 0.99
# The error scale is a mean over some 20 rows, in which no error counts as over ten times that mean.
_ERROR_WEIGHT = 0.05
_MOST_GROWTH = 10.0
# An error scale under this share of a new error was only rounding, and that error replaces it.
_ROUNDING = 1e-9
# A state holds only finite numbers.
_LARGEST = 1e300


class Submissions(NamedTuple):
    """Every expert's submission for one series and cutoff. They are the `rows` of `forecasts`, in order of time."""

    series: int
    rows: Ints
    # (all rows, experts), with NaN for the absent.
    forecasts: Floats
    # (all rows,). `judge` writes the consensus, which is NaN in a row with under `fewest_experts`.
    medians: Floats
    consensus: Floats
    fewest_experts: int
    # The series' submissions before these. The last `overlap` of their rows are about the same times as our first.
    earlier_rows: Ints
    earlier_forecasts: Floats
    overlap: int
    # (experts,): the verdicts in the last of those rows. Read only if there is an overlap.
    earlier_verdicts: Verdicts
    # True if a jump is first only doubted, since it may be a real event such as a promotion. That is for a table with
    # one lead. A live learner is unattended and follows one series, so it sets a jump aside at once.
    may_be_an_event: bool


class Workspace(NamedTuple):
    """What `judge` works out for each expert, and `remember` then reads. Each array has the shape (experts,)."""

    # ZEROS, REPEATED or 0, whether or not that is normal for the expert.
    stuck: Verdicts
    has_no_vote: Flags
    # The mean distance from the consensus, or NaN.
    distances: Floats


class _Distances(NamedTuple):
    """One expert's mean distance from the consensus, and the two that it must exceed by far to be out of line."""

    own: float
    # The mean of the other voters' distances in this submission.
    others: float
    # The largest of three: its own largest recent distance, the voters' mean of those, and the series' error scale.
    usual_limit: float


class _AgainstConsensus(NamedTuple):
    """One submission against the consensus, over the leads that have both."""

    leads: int
    # Sums over those leads. Both are negated at a lead where the consensus is negative.
    own: float
    consensus: float
    # The shares of the consensus' sum at leads where the forecast is over twice the consensus, and under half.
    share_above: float
    share_below: float
    least_distance: float


@kernel
def new_workspace(experts: int) -> Workspace:
    return Workspace(np.empty(experts, np.uint8), np.empty(experts, np.bool_), np.empty(experts))


@inner
def judge(memory: FeedMemory, submissions: Submissions, workspace: Workspace, verdicts: Verdicts) -> None:
    """Rules 1 to 5: gives a verdict to each expert that has none yet. `verdicts` has the shape (experts,).

    It also writes the consensus of each row. It does not change `memory`: `remember` does that.
    """
    everyone_votes = True
    for expert in range(len(verdicts)):
        workspace.stuck[expert] = _stuck_type(submissions, expert)
        if workspace.stuck[expert] and not verdicts[expert]:
            verdicts[expert] = _verdict_on_stuck(memory, submissions, expert, workspace.stuck[expert])
        workspace.has_no_vote[expert] = _has_no_vote(memory, submissions, expert, verdicts[expert])
        everyone_votes &= not workspace.has_no_vote[expert]

    least_consensus = math.inf
    for row in submissions.rows:
        submissions.consensus[row] = _consensus(memory, submissions, row, workspace, everyone_votes)
        if abs(submissions.consensus[row]) < least_consensus:
            least_consensus = abs(submissions.consensus[row])
    for expert in range(len(verdicts)):
        workspace.distances[expert] = _mean_distance(submissions, expert)

    outcomes_needed = FEWEST_OUTCOMES if len(submissions.rows) > 1 else _MANY_OUTCOMES
    if memory.outcomes.counts[submissions.series] >= outcomes_needed:
        _judge_sizes(memory, submissions, workspace, least_consensus, verdicts)


@inner
def _judge_sizes(
    memory: FeedMemory, submissions: Submissions, workspace: Workspace, least_consensus: float, verdicts: Verdicts
) -> None:
    """Rule 3: compares each expert that has no verdict yet with the consensus, and with the experts that vote.

    `least_consensus` is the least absolute value of the consensus over the submission's rows.
    """
    voters = 0
    total_distance = 0.0
    total_of_largest = 0.0
    for expert in range(len(verdicts)):
        if not (workspace.has_no_vote[expert] or math.isnan(workspace.distances[expert])):
            voters += 1
            total_distance += workspace.distances[expert]
            total_of_largest += memory.experts.largest_distances[submissions.series, expert]

    for expert in range(len(verdicts)):
        distance = workspace.distances[expert]
        if verdicts[expert] or math.isnan(distance):
            continue
        if not voters:
            verdicts[expert] = _verdict_with_no_vote(memory, submissions, expert)
            continue
        # Most submissions need no test. One within half the consensus is not apart from it by a factor of 2, and one
        # within twice the voters' largest distances is not far. Only a contradiction or an earlier fault needs less.
        is_near = _TWICE * distance < least_consensus and distance < 2 * total_of_largest / voters
        if is_near and not (workspace.has_no_vote[expert] or memory.experts.verdicts[submissions.series, expert]):
            continue
        if workspace.has_no_vote[expert]:
            others = total_distance / voters
        else:
            others = (total_distance - distance) / max(voters - 1, 1)
        error_scale = memory.outcomes.error_scales[submissions.series]
        own_largest = memory.experts.largest_distances[submissions.series, expert]
        distances = _Distances(distance, others, max(own_largest, total_of_largest / voters, error_scale))
        verdicts[expert] = _verdict_on_size(memory, submissions, expert, distances)


@inner
def _stuck_type(submissions: Submissions, expert: int) -> int:
    """ZEROS if all the expert's forecasts are 0, REPEATED if they equal its last submission lead by lead, or else 0."""
    is_present = False
    is_zero = True
    is_a_repeat = True
    for place, row in enumerate(submissions.rows):
        forecast = submissions.forecasts[row, expert]
        if not math.isnan(forecast):
            is_present = True
            is_zero &= forecast == 0
            has_an_earlier = place < len(submissions.earlier_rows)
            is_a_repeat &= (
                has_an_earlier and forecast == submissions.earlier_forecasts[submissions.earlier_rows[place], expert]
            )
            if not (is_zero or is_a_repeat):
                return 0
    if not is_present:
        return 0
    return ZEROS if is_zero else REPEATED


@inner
def _verdict_on_stuck(memory: FeedMemory, submissions: Submissions, expert: int, fault: int) -> int:
    """Rules 1 and 5, for an expert that has the `fault` ZEROS or REPEATED.

    A fault that goes on keeps its verdict. A new one is no fault while the expert has *grace*, which means that it has
    lately been believed with the same behaviour.
    """
    last_verdict: int = memory.experts.verdicts[submissions.series, expert]
    if last_verdict & FAULT == fault:
        return last_verdict & ~NEW
    grace = memory.experts.zeros_grace if fault == ZEROS else memory.experts.repeat_grace
    if grace[submissions.series, expert] > 0:
        return 0
    if fault == ZEROS and _mean_revision(submissions, expert) == 0:
        # The zeros were announced at earlier cutoffs, as for a planned closure.
        return 0
    if fault == ZEROS and memory.experts.zeros_were_right[submissions.series, expert]:
        return fault | NEW
    return fault | NEW | ASIDE


@inner
def _has_no_vote(memory: FeedMemory, submissions: Submissions, expert: int, verdict: int) -> bool:
    """Rule 2: whether the expert is left out of the consensus.

    An expert that only repeats itself keeps its vote, since its forecasts still have about the right size.
    """
    last_verdict = memory.experts.verdicts[submissions.series, expert]
    if verdict & ASIDE and verdict & FAULT != REPEATED:
        return True
    if last_verdict & ASIDE and last_verdict & FAULT in (HIGH, LOW):
        return True
    if _beyond_all_outcomes(memory, submissions, expert):
        return True
    contradiction = _contradiction(memory, submissions, expert)
    return contradiction != 0 and not _follows_the_latest_outcome(memory, submissions, expert, contradiction)


@inner
def _follows_the_latest_outcome(memory: FeedMemory, submissions: Submissions, expert: int, side: int) -> bool:
    """Whether a move to that `side` only follows the data: the latest outcome is at least as HIGH, or as LOW.

    An outcome of 0 may be a closing day, so it excuses nothing.
    """
    latest = memory.outcomes.latest[submissions.series]
    ratio = _mean_forecast(submissions, expert) / latest if latest else math.nan
    return bool(0 < ratio <= PAST_ROUNDING if side == HIGH else ratio * PAST_ROUNDING >= 1)


@inner
def _beyond_all_outcomes(memory: FeedMemory, submissions: Submissions, expert: int) -> int:
    """HIGH or LOW if the mean forecast is past the range of the series' outcomes by a factor of 2, and else 0."""
    if memory.outcomes.counts[submissions.series] < _MANY_OUTCOMES:
        return 0
    mean = _mean_forecast(submissions, expert)
    return side_of_range(
        mean, memory.outcomes.lowest[submissions.series], memory.outcomes.highest[submissions.series], _TWICE
    )


@inner
def _mean_forecast(submissions: Submissions, expert: int) -> float:
    """The mean of the expert's forecasts in this submission, or NaN if it has none."""
    total = 0.0
    count = 0
    for row in submissions.rows:
        if not math.isnan(submissions.forecasts[row, expert]):
            total += submissions.forecasts[row, expert]
            count += 1
    return total / count if count else math.nan


@inner
def side_of_range(value: float, lowest: float, highest: float, factor: float) -> int:
    """HIGH or LOW if the value lies outside the range once each end has moved outward by that factor, and else 0."""
    if value > max(highest * factor, highest / factor):
        return HIGH
    if value < min(lowest * factor, lowest / factor):
        return LOW
    return 0


@inner
def _consensus(
    memory: FeedMemory, submissions: Submissions, row: int, workspace: Workspace, everyone_votes: bool
) -> float:
    """The median of the row's votes, or of all its forecasts if nobody votes. NaN if too few experts are present.

    With an even count, any value between the two middle votes is a median, and the one nearest to the latest outcome is
    taken. That is how one of only two experts can be told to be the broken one.
    """
    median: float = submissions.medians[row]
    below, above, present = _middle_forecasts(submissions.forecasts[row], median)
    if present < submissions.fewest_experts:
        return math.nan
    if not everyone_votes:
        below, above = _middle_votes(submissions.forecasts[row], workspace.has_no_vote)
        if math.isnan(below):
            return median
    latest: float = memory.outcomes.latest[submissions.series]
    return below / 2 + above / 2 if math.isnan(latest) else min(max(latest, below), above)


@inner
def _middle_forecasts(forecasts: Floats, median: float) -> tuple[float, float, int]:
    """The forecasts next below and next above the `median`, or equal to it, and the number that are present."""
    present = 0
    below = -math.inf
    above = math.inf
    for expert in range(len(forecasts)):
        forecast = forecasts[expert]
        present += not math.isnan(forecast)
        below = max(below, forecast if forecast <= median else -math.inf)
        above = min(above, forecast if forecast >= median else math.inf)
    return below, above, present


@kernel
def _middle_votes(forecasts: Floats, has_no_vote: Flags) -> tuple[float, float]:
    """The two middle forecasts among the experts that have a vote, or NaN if none has.

    Sorting makes an array, so this cannot be an inner function.
    """
    votes = np.sort(forecasts[~(has_no_vote | np.isnan(forecasts))])
    if not len(votes):
        return math.nan, math.nan
    return votes[(len(votes) - 1) // 2], votes[len(votes) // 2]


@inner
def _mean_distance(submissions: Submissions, expert: int) -> float:
    """The mean distance of the expert's forecasts from the consensus, or NaN if no row has both."""
    total = 0.0
    count = 0
    for row in submissions.rows:
        distance = abs(submissions.forecasts[row, expert] - submissions.consensus[row])
        if not math.isnan(distance):
            total += distance
            count += 1
    return min(total / count, _LARGEST) if count else math.nan


@inner
def _mean_revision(submissions: Submissions, expert: int) -> float:
    """How far, on average, the expert's forecasts have moved since its last submission. Infinite if it had none.

    It compares forecasts of the same times if the two submissions share any, and otherwise those at the same leads.
    """
    earlier_rows = submissions.earlier_rows[: len(submissions.rows)]
    if submissions.overlap:
        earlier_rows = submissions.earlier_rows[-submissions.overlap :]
    total = 0.0
    count = 0
    for place, earlier_row in enumerate(earlier_rows):
        revision = abs(
            submissions.forecasts[submissions.rows[place], expert] - submissions.earlier_forecasts[earlier_row, expert]
        )
        if not math.isnan(revision):
            total += revision
            count += 1
    return total / count if count else math.inf


@inner
def _verdict_with_no_vote(memory: FeedMemory, submissions: Submissions, expert: int) -> int:
    """The verdict when no expert has a vote, so that only the range of the outcomes is left to compare with.

    There is no sound expert to use instead, so a fault is only doubted.
    """
    fault = _beyond_all_outcomes(memory, submissions, expert)
    # An outcome near 0 is beyond the others by any factor.
    distance = abs(_mean_forecast(submissions, expert) - memory.outcomes.latest[submissions.series])
    if not (fault and distance > _MANY_ERRORS * memory.outcomes.error_scales[submissions.series]):
        return 0
    is_new = memory.experts.verdicts[submissions.series, expert] & FAULT != fault
    return fault | DOUBTED | (NEW if is_new else 0)


@inner
def _verdict_on_size(memory: FeedMemory, submissions: Submissions, expert: int, distances: _Distances) -> int:
    """Rules 3 to 5: a verdict of HIGH or LOW if the expert's submission is out of line, and else 0."""
    error_scale = memory.outcomes.error_scales[submissions.series]
    # A distance under a quarter of the usual error does no harm, whatever its ratio.
    if not (error_scale > 0 and _FOUR_TIMES * distances.own > error_scale):
        return 0
    comparison = _compare(submissions, expert)
    fault = HIGH if comparison.own > comparison.consensus else LOW
    is_fairly_far = _is_fairly_far(memory, submissions, expert, comparison)

    last_verdict: int = memory.experts.verdicts[submissions.series, expert]
    if last_verdict & FAULT == fault:
        # A fault that is under way goes on under a weaker test than the one that began it, or noise would end it.
        lasts = is_fairly_far or comparison.least_distance > _TWICE * max(distances.usual_limit, distances.others)
        # It also ends if the expert has sharply moved back, by more than the distance that is left.
        has_turned = _sharp_revision(memory, submissions, expert) not in (0, fault)
        has_come_back = has_turned and _mean_revision(submissions, expert) > distances.own * PAST_ROUNDING
        return last_verdict & ~NEW if lasts and not has_come_back else 0

    is_out_of_line = _has_jumped(memory, submissions, expert, comparison, distances) or (
        is_fairly_far and _contradiction(memory, submissions, expert) == fault
    )
    if not is_out_of_line or _follows_the_latest_outcome(memory, submissions, expert, fault):
        return 0
    # A forecast of 0 or of the wrong sign cannot be a promotion.
    if submissions.may_be_an_event and comparison.own > 0:
        return fault | NEW | DOUBTED
    return fault | NEW | ASIDE


@inner
def _is_fairly_far(memory: FeedMemory, submissions: Submissions, expert: int, comparison: _AgainstConsensus) -> bool:
    """The weaker test: a factor of 2 from the consensus, or of 1.4 if every lead is also well beyond the noise."""
    if _is_apart(comparison, _TWICE):
        return True
    if submissions.overlap < 2 or not _is_apart(comparison, SMALLEST_FACTOR):
        return False
    return 2 * comparison.least_distance > _far_beyond_noise(memory, submissions.series, expert)


@inner
def _has_jumped(
    memory: FeedMemory, submissions: Submissions, expert: int, comparison: _AgainstConsensus, distances: _Distances
) -> bool:
    """The stronger test: the submission is suddenly very far from the consensus, or suddenly in other units."""
    # Where the consensus itself has leapt from the latest outcome, all distances grow with it.
    leap = abs(comparison.consensus / comparison.leads - abs(memory.outcomes.latest[submissions.series]))
    is_far = comparison.least_distance > _FOUR_TIMES * max(distances.usual_limit, distances.others, leap)
    share_beyond = comparison.share_above if comparison.own > comparison.consensus else comparison.share_below
    has_other_units = (
        _is_apart(comparison, _FOUR_TIMES)
        and share_beyond > _NEARLY_ALL
        and distances.own > memory.outcomes.error_scales[submissions.series] * PAST_ROUNDING
        and not _has_both_signs(memory, submissions.series)
    )
    return (is_far or has_other_units) and _is_sudden(memory, submissions, expert, comparison, distances)


@inner
def _is_apart(comparison: _AgainstConsensus, factor: float) -> bool:
    """Whether the expert's sum and the consensus' differ by that factor. Opposite signs differ by any factor."""
    return max(comparison.own, comparison.consensus) > factor * min(comparison.own, comparison.consensus)


@inner
def _is_sudden(
    memory: FeedMemory, submissions: Submissions, expert: int, comparison: _AgainstConsensus, distances: _Distances
) -> bool:
    """Whether the expert got to its distance from the consensus by a jump.

    An expert that drifts away is only poor, and its weight deals with that.
    """
    has_moved = _TWICE * _mean_revision(submissions, expert) >= distances.own
    if comparison.leads > 1:
        return has_moved
    # With one lead, twice the usual limit counts as a jump by itself. So does a move to an extreme ratio, but only if
    # the consensus is well clear of the noise, since otherwise a single forecast gives any ratio by chance.
    own_largest = memory.experts.largest_distances[submissions.series, expert]
    noise = max(own_largest * PAST_ROUNDING, _TWICE * memory.outcomes.error_scales[submissions.series])
    is_extreme = comparison.own > 0 and _is_apart(comparison, _EXTREME) and comparison.consensus > noise
    return distances.own > _TWICE * distances.usual_limit or (has_moved and is_extreme)


@inner
def _contradiction(memory: FeedMemory, submissions: Submissions, expert: int) -> int:
    """HIGH or LOW if the expert has sharply revised a submission that was believed, and else 0. See rule 2."""
    # An expert that returns from a broken submission is correcting itself.
    if submissions.overlap and submissions.earlier_verdicts[expert] & (ASIDE | DOUBTED):
        return 0
    return _sharp_revision(memory, submissions, expert)


@inner
def _sharp_revision(memory: FeedMemory, submissions: Submissions, expert: int) -> int:
    """HIGH or LOW if every forecast of a time that the last submission also had has moved sharply that way, or 0.

    It needs two such times or more, and positive forecasts.
    """
    if submissions.overlap < 2:
        return 0
    far = _far_beyond_noise(memory, submissions.series, expert)
    has_risen = True
    has_fallen = True
    for place, earlier_row in enumerate(submissions.earlier_rows[-submissions.overlap :]):
        now = submissions.forecasts[submissions.rows[place], expert]
        before = submissions.earlier_forecasts[earlier_row, expert]
        has_risen &= _is_sharply_above(now, before, far)
        has_fallen &= _is_sharply_above(before, now, far)
        if not (has_risen or has_fallen):
            return 0
    return HIGH if has_risen else LOW


@inner
def _is_sharply_above(more: float, less: float, far: float) -> bool:
    """Whether `more` is 4 times `less`, or is 1.4 times it and also above it by the distance `far`."""
    return less > 0 and (more > _FOUR_TIMES * less or (more > SMALLEST_FACTOR * less and more - less > far))


@inner
def _far_beyond_noise(memory: FeedMemory, series: int, expert: int) -> float:
    """A distance that noise does not explain. It is infinite while there is no measure of the noise.

    It is ten of the consensus' usual errors, or twice the expert's largest recent distance from it if that is more.
    """
    largest = memory.experts.largest_distances[series, expert]
    return max(_MANY_ERRORS * memory.outcomes.error_scales[series], _TWICE * largest) or math.inf


@inner
def _has_both_signs(memory: FeedMemory, series: int) -> bool:
    """Whether the series' outcomes lie well on both sides of 0, where sound forecasts can have any ratio.

    A few returns among sales do not count.
    """
    depth: float = -memory.outcomes.lowest[series]
    height: float = memory.outcomes.highest[series]
    return min(depth, height) > _SOME_OF_THE_RANGE * max(depth, height)


@inner
def _compare(submissions: Submissions, expert: int) -> _AgainstConsensus:
    """Compares the expert's forecasts with the consensus, lead by lead."""
    leads = 0
    own_total = 0.0
    consensus_total = 0.0
    above = 0.0
    below = 0.0
    least_distance = math.inf
    for row in submissions.rows:
        forecast = submissions.forecasts[row, expert]
        consensus = submissions.consensus[row]
        if math.isnan(forecast - consensus):
            continue
        if consensus < 0:
            forecast = -forecast
            consensus = -consensus
        leads += 1
        own_total += forecast
        consensus_total += consensus
        above += consensus if forecast > _TWICE * consensus else 0.0
        below += consensus if _TWICE * forecast < consensus else 0.0
        least_distance = min(least_distance, abs(forecast - consensus))
    divisor = consensus_total or 1.0
    return _AgainstConsensus(leads, own_total, consensus_total, above / divisor, below / divisor, least_distance)


@inner
def judge_leads(memory: FeedMemory, submissions: Submissions, verdicts: Verdicts) -> bool:
    """Rule 6: gives verdicts to single forecasts in a submission of several leads. Returns whether it gave any.

    `verdicts` has the shape (all rows, experts). Those that are not 0 stay as they are.
    """
    if submissions.may_be_an_event or memory.outcomes.counts[submissions.series] < _MANY_OUTCOMES:
        return False
    # Among sales that can be 0, one small forecast is ordinary.
    lowest = memory.outcomes.lowest[submissions.series]
    if lowest <= 0:
        return False
    highest = memory.outcomes.highest[submissions.series]
    has_any = False
    for place, row in enumerate(submissions.rows):
        for expert in range(verdicts.shape[1]):
            forecast = submissions.forecasts[row, expert]
            is_ordinary = lowest <= _TWICE * forecast and forecast <= highest
            if not (is_ordinary or verdicts[row, expert] or math.isnan(forecast)):
                verdicts[row, expert] = _verdict_on_lead(submissions, place, expert, highest, verdicts)
                has_any |= verdicts[row, expert] != 0
    return has_any


@inner
def _verdict_on_lead(submissions: Submissions, place: int, expert: int, highest: float, verdicts: Verdicts) -> int:
    """The verdict on the forecast in row `place` of the submission, which is unusually low or high for the series.

    `highest` is the series' highest outcome so far.
    """
    forecast = submissions.forecasts[submissions.rows[place], expert]
    fault = _fault_at_lead(submissions, place, expert, verdicts)
    if not fault:
        return 0
    is_new = True
    for earlier_row in submissions.earlier_rows:
        is_new &= not verdicts[earlier_row, expert] & ONE_LEAD
        # It has been believed with a 0 before, as for a day on which the shop closes each week.
        if (
            fault == ZEROS
            and submissions.earlier_forecasts[earlier_row, expert] == 0
            and not verdicts[earlier_row, expert]
        ):
            return 0
    # A promotion that is announced late looks like a fault, but seldom doubles the highest outcome.
    may_be_a_promotion = fault == HIGH and not forecast > _TWICE * highest
    return fault | ONE_LEAD | (NEW if is_new else 0) | (DOUBTED if may_be_a_promotion else ASIDE)


@inner
def _fault_at_lead(submissions: Submissions, place: int, expert: int, verdicts: Verdicts) -> int:
    """HIGH, LOW or ZEROS if the forecast is far from what was said of its time at the cutoff before, and else 0.

    It must be far from both the expert's own forecast and the consensus at that earlier cutoff. For a time that nobody
    has forecast yet, only a value of 0 or less is a fault.
    """
    forecast = submissions.forecasts[submissions.rows[place], expert]
    fall = ZEROS if forecast == 0 else LOW
    if place >= submissions.overlap:
        return fall if forecast <= 0 else 0
    earlier_row = submissions.earlier_rows[len(submissions.earlier_rows) - submissions.overlap + place]
    own = submissions.earlier_forecasts[earlier_row, expert]
    consensus = submissions.consensus[earlier_row]
    if not (own > 0 and consensus > 0) or verdicts[earlier_row, expert]:
        return 0
    if _FOUR_TIMES * forecast < min(own, consensus):
        return fall
    return HIGH if forecast > _EXTREME * max(own, consensus) else 0


@inner
def remember(memory: FeedMemory, submissions: Submissions, workspace: Workspace, verdicts: Verdicts) -> None:
    """Adds to `memory` the submissions that `judge` has just seen, and their `verdicts`, of shape (experts,).

    Only a submission that was believed changes what counts as normal for its expert.
    """
    experts = memory.experts
    series = submissions.series
    for expert, verdict in enumerate(verdicts):
        # A widespread fault is followed by the rule across the series, and says nothing of this one series.
        if verdict & WIDESPREAD or math.isnan(workspace.distances[expert]):
            continue
        last_verdict = experts.verdicts[series, expert]
        # ZEROS or REPEATED here renews the grace for that behaviour.
        normal_fault = workspace.stuck[expert]
        # A flat forecast easily repeats, or is 0, by chance. So if its fault lasted for only one submission, that
        # behaviour is taken to be normal for the expert.
        if last_verdict & NEW and not normal_fault and _is_flat(submissions, expert):
            normal_fault = last_verdict & FAULT
        experts.verdicts[series, expert] = verdict
        if verdict & NEW:
            experts.own_errors[series, expert] = 0.0
            experts.consensus_errors[series, expert] = 0.0
        if verdict & (ASIDE | DOUBTED):
            continue
        decayed = _DISTANCE_DECAY * experts.largest_distances[series, expert]
        experts.largest_distances[series, expert] = max(decayed, workspace.distances[expert])
        _count_down(experts.zeros_grace[series], expert, normal_fault == ZEROS, ZEROS_GRACE)
        _count_down(experts.repeat_grace[series], expert, normal_fault == REPEATED, REPEAT_GRACE)


@inner
def _is_flat(submissions: Submissions, expert: int) -> bool:
    """Whether the submission has one value for all its leads, going by the first and the last."""
    return bool(
        submissions.forecasts[submissions.rows[0], expert] == submissions.forecasts[submissions.rows[-1], expert]
    )


@inner
def _count_down(grace: Floats, expert: int, starts_again: bool, start: int) -> None:
    """Lowers the expert's grace by one submission, or sets it back to `start` if it `starts_again`."""
    grace[expert] = start if starts_again else max(grace[expert] - 1, 0)


@inner
def learn_outcome(memory: FeedMemory, series: int, outcome: float) -> None:
    """Adds an outcome to the series' range, and makes it the latest. Call it once for each time of a series."""
    outcomes = memory.outcomes
    is_first = not outcomes.counts[series]
    outcomes.lowest[series] = outcome if is_first else min(outcomes.lowest[series], outcome)
    outcomes.highest[series] = outcome if is_first else max(outcomes.highest[series], outcome)
    outcomes.latest[series] = outcome
    outcomes.counts[series] += 1


@inner
def learn_errors(
    memory: FeedMemory, series: int, forecasts: Floats, consensus: float, outcome: float, verdicts: Verdicts
) -> None:
    """Reviews the row's faults against its outcome, and updates the series' error scale.

    Call it for each row whose outcome has come. `forecasts` and `verdicts` are the row's, of shape (experts,).
    """
    if math.isnan(consensus):
        return
    error = min(abs(consensus - outcome), _LARGEST)
    for expert, verdict in enumerate(verdicts):
        if verdict & FAULT == ZEROS:
            memory.experts.zeros_were_right[series, expert] = outcome == 0
        if verdict and not verdict & (WIDESPREAD | ONE_LEAD):
            _review_fault(memory, series, expert, verdict & FAULT, forecasts[expert], consensus, outcome)
    scale = memory.outcomes.error_scales[series]
    if scale > _ROUNDING * error:
        memory.outcomes.error_scales[series] += _ERROR_WEIGHT * (min(error, _MOST_GROWTH * scale) - scale)
    else:
        memory.outcomes.error_scales[series] = error


@inner
def _review_fault(
    memory: FeedMemory, series: int, expert: int, fault: int, forecast: float, consensus: float, outcome: float
) -> None:
    """Rules 4 and 5: compares the errors of an expert that had a fault in this row with those of the consensus.

    While that fault lasts, the two totals decide. The expert is believed if it has done far better, and is set aside if
    it has done worse.
    """
    experts = memory.experts
    own_error = abs(forecast - outcome)
    consensus_error = abs(consensus - outcome)
    if fault != ZEROS and _FAR_BETTER * own_error < consensus_error:
        # The next jump of this size is no surprise.
        distance = min(abs(forecast - consensus), _LARGEST)
        experts.largest_distances[series, expert] = max(experts.largest_distances[series, expert], distance)

    if experts.verdicts[series, expert] & FAULT != fault:
        return
    own_total = min(experts.own_errors[series, expert] + own_error, _LARGEST)
    consensus_total = min(experts.consensus_errors[series, expert] + consensus_error, _LARGEST)
    experts.own_errors[series, expert] = own_total
    experts.consensus_errors[series, expert] = consensus_total
    is_new = experts.verdicts[series, expert] & NEW
    if _FAR_BETTER * own_total <= consensus_total:
        experts.verdicts[series, expert] = fault | is_new
    elif own_total > consensus_total * PAST_ROUNDING:
        experts.verdicts[series, expert] = fault | is_new | ASIDE


@inner
def keep_one_forecast(forecasts: Floats, verdicts: Verdicts) -> None:
    """Makes sure that a row is not left empty: if all its forecasts are set aside, they become only doubted.

    It also clears the verdicts of the absent. Both arrays have the shape (experts,).
    """
    is_anyone_left = False
    for expert, forecast in enumerate(forecasts):
        if math.isnan(forecast):
            verdicts[expert] = 0
        elif not verdicts[expert] & ASIDE:
            is_anyone_left = True
    if not is_anyone_left:
        for expert, verdict in enumerate(verdicts):
            if verdict:
                verdicts[expert] = verdict & ~ASIDE | DOUBTED


class Stream(NamedTuple):
    """A live learner's rounds."""

    # (rounds, experts)
    forecasts: Floats
    # (rounds,)
    medians: Floats
    outcomes: Floats
    # (1, experts): each expert's forecast in the last round that was learned with it.
    last_forecasts: Floats


@kernel
def judge_rounds(
    memory: FeedMemory, stream: Stream, events: EventSchedule, as_predicted: Verdicts, as_learned: Verdicts
) -> None:
    """Runs the rule over a live learner's rounds, in the order of `events`. Each round is a submission of one row.

    A learner's state may change only as it learns. So each round is judged twice: as it is predicted, into
    `as_predicted`, and again as it is learned, into `as_learned`. Both have the shape (rounds, experts).
    """
    forecasts = stream.forecasts
    workspace = new_workspace(forecasts.shape[1])
    consensus = np.empty(len(forecasts))
    rows = np.zeros(1, np.int64)
    submissions = Submissions(
        series=0,
        rows=rows,
        forecasts=forecasts,
        medians=stream.medians,
        consensus=consensus,
        fewest_experts=FEWEST_LIVE,
        earlier_rows=np.zeros(1, np.int64),
        earlier_forecasts=stream.last_forecasts,
        overlap=0,
        earlier_verdicts=memory.experts.verdicts[0],
        may_be_an_event=False,
    )
    for step in range(len(events.predicted) - 1):
        for row in range(events.predicted[step], events.predicted[step + 1]):
            rows[0] = row
            judge(memory, submissions, workspace, as_predicted[row])
            keep_one_forecast(forecasts[row], as_predicted[row])
        for row in range(events.learned[step], events.learned[step + 1]):
            rows[0] = row
            judge(memory, submissions, workspace, as_learned[row])
            remember(memory, submissions, workspace, as_learned[row])
            keep_one_forecast(forecasts[row], as_learned[row])
            outcome = stream.outcomes[row]
            if not math.isnan(outcome):
                learn_errors(memory, 0, forecasts[row], consensus[row], outcome, as_learned[row])
                learn_outcome(memory, 0, outcome)
            for expert, forecast in enumerate(forecasts[row]):
                if not math.isnan(forecast):
                    stream.last_forecasts[0, expert] = forecast
