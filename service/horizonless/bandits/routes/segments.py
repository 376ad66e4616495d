"""POST /v1/bandit/segments: probabilities for each segment of the traffic."""

from collections import Counter
from itertools import chain
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, PlainValidator

from horizonless.bandits import costs
from horizonless.bandits.algorithms.caps import max_reallocations, with_floor_and_caps
from horizonless.bandits.algorithms.tracking import segments
from horizonless.bandits.algorithms.tracking.algorithm import Tracking
from horizonless.bandits.algorithms.tracking.hierarchy import Cells
from horizonless.bandits.routes.arms import (
    MAX_PERIODS,
    ONE_TO_MAX_ARMS,
    Arm,
    ArmEstimate,
    SentArms,
    estimates_for_reply,
    ignored_periods_warnings,
    in_the_order_sent,
    wrong_sum_warnings,
)
from horizonless.bandits.routes.floor_and_caps import Cap, caps_in_order, check_caps, check_floor
from horizonless.common.arrays import Floats
from horizonless.common.errors import quote
from horizonless.common.loss_range import LossRange
from horizonless.common.models import FAIL_FAST, Model, RangeEnds
from horizonless.common.names import ordered
from horizonless.common.operation import Job, Operation, Reply
from horizonless.common.validation import validated
from horizonless.common.warnings import ApiWarning

# A body can hold far more arms than the limit on work allows, so they are checked only once the cost is accepted.
# pydantic's SkipValidation would copy the schema of an arm into the spec, in place of its name.
_UncheckedArm = Annotated[Any, PlainValidator(lambda sent: sent, json_schema_input_type=Arm)]


class SegmentsRequest(Model):
    """Probabilities for each segment of the traffic, such as a language or a kind of task.

    Segments learn from each other as far as their rewards agree, so a small or new one starts from what the rest know.
    """

    strategy: Tracking = Field(default_factory=Tracking, discriminator="algorithm")
    segments: Annotated[
        dict[str, Annotated[dict[str, _UncheckedArm], FAIL_FAST, ONE_TO_MAX_ARMS]], FAIL_FAST, ONE_TO_MAX_ARMS
    ]
    """The arms on offer in each. A name is the same arm in every segment, and all lists cover the same periods."""
    reward_range: RangeEnds = Field(default_factory=lambda: [0.0, 1.0])
    """The least and the most that one pull can pay. Default: [0, 1]."""
    floor: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The least probability of any arm, in each segment."""
    caps: Annotated[dict[str, Cap], FAIL_FAST] | None = None
    """By an arm's name, its most probability in each segment. The excess is shared out as in /v1/bandit."""


class _CheckedArms(Model):
    """The part of the request whose check was put off."""

    segments: Annotated[dict[str, Annotated[dict[str, Arm], FAIL_FAST]], FAIL_FAST]


class Segment(Reply):
    probabilities: dict[str, float]
    estimates: dict[str, ArmEstimate]


class SegmentsReply(Reply):
    segments: dict[str, Segment]
    warnings: list[ApiWarning]


class _Offer(NamedTuple):
    """The arms of one segment, in the order of their names."""

    arms: list[str]
    caps: Floats | None


def plan(request: SegmentsRequest) -> Job[SegmentsReply]:
    """Check the floor and the caps, and estimate the cost. The arms themselves are validated only when the job runs."""
    reward_range = LossRange.checked(request.reward_range, "reward_range")
    segments_with_arm = Counter(chain.from_iterable(request.segments.values()))
    check_caps(request.caps or {}, segments_with_arm, request.floor)
    offers = {segment: _checked_offer(request, segment) for segment in ordered(request.segments)}

    arm_counts = [len(offer.arms) for offer in offers.values()]
    reallocations = [max_reallocations(offer.caps, request.floor) for offer in offers.values()]
    shared_arms = sum(count > 1 for count in segments_with_arm.values())
    periods = _apparent_periods(request.segments)
    seconds = costs.reading_sums(sum(arm_counts), periods)
    seconds += segments.cost(arm_counts, reallocations, shared_arms, periods)
    remedy = "Send fewer segments or arms, or fewer and longer periods."
    return Job(seconds, remedy, lambda: _answer(request, offers, reward_range))


def _checked_offer(request: SegmentsRequest, segment: str) -> _Offer:
    """One segment's arms and their caps, after checking that the floor and the caps can be met in that segment."""
    arms = ordered(request.segments[segment])
    where = f" of segment {quote(segment)}"
    check_floor(len(arms), request.floor, where)
    caps = caps_in_order(request.caps, arms, where) if request.caps else None
    return _Offer(arms, caps)


def _apparent_periods(unchecked: dict[str, dict[str, Any]]) -> int:
    """The length of the longest list of sums, which is the count of periods if the arms turn out to be valid."""
    arms = (arm for by_name in unchecked.values() for arm in by_name.values() if isinstance(arm, dict))
    longest = max((len(sums) for arm in arms for sums in arm.values() if isinstance(sums, list)), default=1)
    return min(max(longest, 1), MAX_PERIODS)


def _answer(request: SegmentsRequest, offers: dict[str, _Offer], reward_range: LossRange) -> SegmentsReply:
    """Validate the arms, decide for all the segments together, and apply the floor and the caps in each.

    `offers` is in the sorted order of the segments' names, and the reply is in the order of the request.
    """
    sent = validated(_CheckedArms, {"segments": request.segments}).segments
    paths = [("segments", segment, arm) for segment, offer in offers.items() for arm in offer.arms]
    arms = SentArms([sent[segment][arm] for _, segment, arm in paths], paths)
    sums = arms.to_sums(arms.count_periods(), reward_range, "reward")
    allocations = dict(zip(offers, segments.decide(sums, _cells(list(offers.values()))), strict=True))

    replies: dict[str, Segment] = {}
    for segment, sent_arms in sent.items():
        offer = offers[segment]
        allocation = allocations[segment]
        assert allocation.estimates is not None
        probabilities = with_floor_and_caps(allocation, len(offer.arms), request.floor, offer.caps).tolist()
        estimates = estimates_for_reply(allocation.estimates, reward_range)
        replies[segment] = {
            "probabilities": in_the_order_sent(sent_arms, probabilities),
            "estimates": in_the_order_sent(sent_arms, estimates),
        }

    warnings = wrong_sum_warnings(arms, request.strategy)
    ignored = [allocation.ignored for allocation in allocations.values() if allocation.ignored is not None]
    if ignored:
        warnings += ignored_periods_warnings(arms, np.concatenate(ignored))
    return {"segments": replies, "warnings": warnings}


def _cells(offers: list[_Offer]) -> Cells:
    """The segment and the arm of each cell, as numbers. An arm's name has the same number in all segments."""
    cell_arms = [arm for offer in offers for arm in offer.arms]
    arm_numbers = {arm: number for number, arm in enumerate(ordered(set(cell_arms)))}
    return Cells(
        segments=np.arange(len(offers)).repeat([len(offer.arms) for offer in offers]),
        arms=np.array([arm_numbers[arm] for arm in cell_arms]),
    )


SEGMENTS = Operation(
    path="/v1/bandit/segments",
    name="bandit_segments",
    summary="Probabilities for each segment of the traffic",
    request=SegmentsRequest,
    reply=SegmentsReply,
    plan=plan,
    example={
        "strategy": {"algorithm": "tracking"},
        "segments": {
            "de": {"small": {"pulls": 40, "reward": 21}, "large": {"pulls": 55, "reward": 44}},
            "pl": {"small": {}, "large": {}},
        },
    },
)
