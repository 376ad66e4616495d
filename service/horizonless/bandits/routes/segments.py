"""POST /v1/bandit/segments."""

from collections import Counter
from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator

from horizonless.bandits import costs
from horizonless.bandits.algorithms import Tracking, max_reallocations, with_floor_and_caps
from horizonless.bandits.algorithms.tracking import segments
from horizonless.bandits.algorithms.tracking.hierarchy import Cells
from horizonless.bandits.routes.arms import (
    COUNTED,
    MAX_PERIODS,
    Arm,
    ArmEstimate,
    SentArms,
    ignored_periods_warnings,
    in_units,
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
    segments: Annotated[dict[str, Annotated[dict[str, _UncheckedArm], FAIL_FAST, COUNTED]], FAIL_FAST, COUNTED]
    """The arms on offer in each. A name is the same arm in every segment, and all lists cover the same periods."""
    reward_range: RangeEnds = Field(default_factory=lambda: [0.0, 1.0])
    """The least and the most that one pull can pay. Default: [0, 1]."""
    floor: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The least probability of any arm, in each segment."""
    caps: Annotated[dict[str, Cap], FAIL_FAST] | None = None
    """By an arm's name, its most probability in each segment. The excess is shared out as in /v1/bandit."""


class _CheckedArms(Model):
    segments: Annotated[dict[str, Annotated[dict[str, Arm], FAIL_FAST]], FAIL_FAST]


class Segment(Reply):
    probabilities: dict[str, float]
    estimates: dict[str, ArmEstimate]


class SegmentsReply(Reply):
    segments: dict[str, Segment]
    warnings: list[ApiWarning]


def plan(request: SegmentsRequest) -> Job[SegmentsReply]:
    ends = LossRange.checked(request.reward_range, "reward_range")
    offers = Counter(chain.from_iterable(request.segments.values()))
    check_caps(request.caps or {}, offers, request.floor)
    offered = {name: ordered(request.segments[name]) for name in ordered(request.segments)}
    caps = {}
    for name, arms in offered.items():
        where = f" of segment {quote(name)}"
        check_floor(len(arms), request.floor, where)
        caps[name] = caps_in_order(request.caps, arms, where) if request.caps else None
    sizes = list(map(len, offered.values()))
    repeats = [max_reallocations(of_segment, request.floor) for of_segment in caps.values()]
    shared_arms = sum(count > 1 for count in offers.values())
    periods = _longest_list(request.segments)
    seconds = costs.reading_sums(sum(sizes), periods) + segments.cost(sizes, repeats, shared_arms, periods)
    remedy = "Send fewer segments or arms, or fewer and longer periods."
    return Job(seconds, remedy, lambda: _answer(request, offered, caps, ends))


def _longest_list(unchecked: dict[str, dict[str, Any]]) -> int:
    """The count of periods, if the arms turn out to be valid."""
    arms = (arm for by_name in unchecked.values() for arm in by_name.values() if isinstance(arm, dict))
    longest = max((len(sums) for arm in arms for sums in arm.values() if isinstance(sums, list)), default=1)
    return min(max(longest, 1), MAX_PERIODS)


def _answer(
    request: SegmentsRequest, offered: dict[str, list[str]], caps: dict[str, Floats | None], ends: LossRange
) -> SegmentsReply:
    """`offered` and `caps` have the segments, and each one's arms, in the order of their names."""
    sent = validated(_CheckedArms, {"segments": request.segments}).segments
    paths = [("segments", name, arm) for name, names in offered.items() for arm in names]
    arms = SentArms([sent[name][arm] for _, name, arm in paths], paths)
    places = {arm: place for place, arm in enumerate(ordered({arm for _, _, arm in paths}))}
    sizes = list(map(len, offered.values()))
    cells = Cells(np.arange(len(sizes)).repeat(sizes), np.array([places[arm] for _, _, arm in paths]))
    decisions = dict(zip(offered, segments.decide(arms.sums(arms.periods(), ends, "reward"), cells), strict=True))

    def answer(name: str) -> Segment:
        names = offered[name]
        decision = decisions[name]
        assert decision.estimates is not None
        chances = dict(
            zip(names, with_floor_and_caps(decision, len(names), request.floor, caps[name]).tolist(), strict=True)
        )
        estimates = dict(zip(names, in_units(decision.estimates, ends), strict=True))
        return {
            "probabilities": {arm: chances[arm] for arm in sent[name]},
            "estimates": {arm: estimates[arm] for arm in sent[name]},
        }

    ignored = [decision.ignored for decision in decisions.values() if decision.ignored is not None]
    warnings = wrong_sum_warnings(arms, request.strategy) + ignored_periods_warnings(
        arms, np.concatenate(ignored) if ignored else None
    )
    return {"segments": {name: answer(name) for name in sent}, "warnings": warnings}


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
