"""POST /v1/evaluate."""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, NotRequired

import numpy as np
from pydantic import Field

from horizonless.bandits import costs
from horizonless.bandits.evaluation.intervals import (
    Interval,
    LoggedRewards,
    WeightedPolicy,
    effective_rows,
    mean_weight,
    policy_lift,
    policy_value,
    stakes_in,
)
from horizonless.bandits.evaluation.sample_ratio import ROUNDING, misfit_of_split, weights_fit
from horizonless.common.arrays import Floats, coded, factorize, first_rows, first_true
from horizonless.common.errors import Refusal, first_few, quote, quote_few
from horizonless.common.loss_range import LossRange
from horizonless.common.models import (
    FAIL_FAST,
    LIST,
    OBJECT,
    OTHER,
    TEXT,
    WHOLE,
    Count,
    Items,
    Model,
    RangeEnds,
    by_shape,
)
from horizonless.common.operation import Job, Operation, Reply
from horizonless.common.validation import pointer
from horizonless.common.warnings import ApiWarning

MAX_POLICIES = 1000
# Keeps a weight finite, even over a small mean. To cut a weight only widens the interval.
_LEAST_PROBABILITY = 1e-280
# An interval tells little under this many effective rows, over this share of the range, or over this many means.
_FEW_ROWS = 10
_WIDE = 1 / 3
_MANY_MEANS = 5
# A chance under this share of what it could be is worth raising.
_UNEVEN = 0.5

_Chance = Annotated[float, Field(ge=0, le=1)]
_Action = Annotated[Annotated[str, TEXT] | Annotated[int, WHOLE, OTHER], by_shape("a name, or an index")]
_Policy = Annotated[
    Annotated[dict[str, _Chance], FAIL_FAST, OBJECT] | Annotated[Items[_Chance], LIST],
    by_shape("an object of chances by action, or a list with its chance of each row's action"),
]


class EvaluateRequest(Model):
    """What other policies would have earned a request, from a log of choices, their chances and their rewards."""

    actions: Annotated[Items[_Action], Field(min_length=1)]
    """What was chosen. An index is the same as its digits."""
    probabilities: Items[_Chance]
    """The chance with which it was chosen, which is above 0."""
    rewards: Items[float]
    counts: Items[Count] | None = None
    """How many requests, each with this very action, probability and reward, a row stands for. Default: one."""
    reward_range: RangeEnds = Field(default_factory=lambda: [0.0, 1.0])
    """The least and the most that one request can pay. Default: [0, 1]."""
    floor: _Chance = 0.0
    """The least chance that any of the policies' actions had in any row. It narrows the intervals."""
    policies: Annotated[dict[str, _Policy], FAIL_FAST, Field(min_length=1, max_length=MAX_POLICIES)]
    """Each has chances by action, which sum to 1, with 0 for one not named; or its chance of each row's action."""
    baseline: str | None = None
    """The name of one of `policies`. Each other then has a `lift` over it."""


class Lift(Reply):
    estimate: float | None
    """The policy's mean reward less the baseline's. Null if either has no estimate."""
    low: float
    high: float
    """With `low`, a 95% interval, which holds whenever you look. The 5% is for each comparison."""
    verdict: Literal["better", "worse", "unclear"]
    """`unclear` while the interval holds 0. It always does if the log contradicts its probabilities or `floor`."""


class PolicyValue(Reply):
    estimate: float | None
    """Its mean reward a request. Null if it would have chosen none of the logged actions."""
    low: float
    high: float
    """With `low`, a 95% interval, which holds whenever you look."""
    effective_rows: float
    """About how many of the policy's own requests the log is worth."""
    lift: NotRequired[Lift]
    """With `baseline`, for every other policy."""


class EvaluateReply(Reply):
    rows: int
    """Requests, with `counts` added up."""
    logged: float
    """The log's own mean reward."""
    policies: dict[str, PolicyValue]
    warnings: list[ApiWarning]


class _LoggedRows:
    """The rows that stand for at least one request. Like rows are one, unless a policy is given by row."""

    def __init__(self, request: EvaluateRequest, ends: LossRange) -> None:
        probabilities = np.array(request.probabilities)
        rewards = np.array(request.rewards)
        counts = np.ones(len(rewards)) if request.counts is None else np.array(request.counts, dtype=float)
        _check_rows(request, probabilities, rewards, counts, ends)
        rows = np.flatnonzero(counts)
        counts = counts[rows]
        actions, names = coded([str(request.actions[row]) for row in rows.tolist()])
        if all(isinstance(policy, dict) for policy in request.policies.values()):
            kinds = factorize(actions, factorize(probabilities[rows]), factorize(rewards[rows]))
            firsts = first_rows(kinds)
            rows = rows[firsts]
            actions = actions[firsts]
            counts = np.bincount(kinds, counts).astype(float)
        self._rows = rows
        self.actions = actions
        self.codes = {str(name): code for code, name in enumerate(names)}
        self.probabilities = np.maximum(probabilities[rows], _LEAST_PROBABILITY)
        self.log = LoggedRewards(ends.scale(rewards[rows], 1.0), counts, request.floor * (1 - ROUNDING))

    def among_logged_actions(self, policy: dict[str, float] | list[float]) -> dict[str, float] | list[float]:
        """The policy without the actions that no row chose, unless that leaves it none."""
        if isinstance(policy, list):
            return policy
        known = {name: chance for name, chance in policy.items() if name in self.codes}
        return known if any(known.values()) else policy

    def weighted(self, policy: dict[str, float] | list[float]) -> WeightedPolicy:
        if isinstance(policy, list):
            # Its chances of the actions that were not logged are unknown.
            return WeightedPolicy(np.array(policy)[self._rows] / self.probabilities, 1.0)
        total = math.fsum(policy.values())
        chances = np.zeros(len(self.codes))
        for name, chance in policy.items():
            if name in self.codes:
                chances[self.codes[name]] = chance / total
        return WeightedPolicy(chances[self.actions] / self.probabilities, max(policy.values()) / total)


def plan(request: EvaluateRequest) -> Job[EvaluateReply]:
    ends = LossRange.checked(request.reward_range, "reward_range")
    _check_shapes(request)
    logged = _LoggedRows(request, ends)
    rows = len(logged.actions)
    with_floor = request.floor > 0
    for_a_value = costs.likelihood_ratio(rows) + costs.bets(rows, stakes_in(with_floor, is_a_lift=False))
    seconds = len(request.policies) * for_a_value
    if request.baseline is not None:
        seconds += (len(request.policies) - 1) * costs.bets(rows, stakes_in(with_floor, is_a_lift=True))
    remedy = "Send fewer policies at a time; or round the rewards, and send like rows once with counts."
    return Job(seconds, remedy, lambda: _answer(request, logged, ends))


def _answer(request: EvaluateRequest, logged: _LoggedRows, ends: LossRange) -> EvaluateReply:
    log = logged.log
    mean_reward = float(log.rewards @ log.counts / log.counts.sum())
    misfits = _misfits(request, logged)
    untrusted = set(request.policies) if misfits else _contradicting_the_floor(request, logged)
    baseline = None if request.baseline is None else logged.weighted(request.policies[request.baseline])
    found: dict[str, PolicyValue] = {}
    thin = []
    for name, sent in request.policies.items():
        policy = logged.weighted(sent)
        is_trusted = name not in untrusted
        value = policy_value(policy, log, is_trusted)
        worth = effective_rows(policy, log)
        estimate, low, high = _in_units(value, ends.low, ends.width)
        found[name] = {"estimate": estimate, "low": low, "high": high, "effective_rows": worth}
        if baseline is not None and name != request.baseline:
            lift = policy_lift(policy, baseline, log, is_trusted and request.baseline not in untrusted)
            found[name]["lift"] = _lift(lift, ends.width)
        if is_trusted and _is_thin(value, worth, mean_reward):
            thin.append(name)
    advice = _more_overlap(float(logged.probabilities.min()), request.floor, len(logged.codes))
    doubts = " ".join([*_never_logged(request, logged.codes), *_doubts(thin, advice, misfits)])
    return {
        "rows": round(log.counts.sum()),
        "logged": ends.low + ends.width * mean_reward,
        "policies": found,
        "warnings": [{"code": "little_overlap", "detail": doubts}] if doubts else [],
    }


def _misfits(request: EvaluateRequest, logged: _LoggedRows) -> list[str]:
    """The ways in which the log contradicts its probabilities or the floor."""
    if split := misfit_of_split(logged.actions, logged.probabilities, logged.log.counts):
        names = list(logged.codes)
        return [
            f"the action {quote(names[action])} has {ratio:.4g} times the rows that it should"
            for action, ratio in split
        ]
    found = []
    for name, sent in request.policies.items():
        # An action that no row chose, such as a misspelt one, is a fault of the policy and not of the log.
        policy = logged.weighted(logged.among_logged_actions(sent))
        if not weights_fit(policy, logged.log, len(request.policies)):
            found.append(f"{quote(name)} has {mean_weight(policy, logged.log):.4g} times the rows that it should")
    return found


def _contradicting_the_floor(request: EvaluateRequest, logged: _LoggedRows) -> set[str]:
    """The policies with an action that no row chose, though the floor says that some should have."""
    return {
        name
        for name, sent in request.policies.items()
        if logged.among_logged_actions(sent) != sent
        and not weights_fit(logged.weighted(sent), logged.log, len(request.policies))
    }


def _in_units(found: Interval, start: float, width: float) -> tuple[float | None, float, float]:
    estimate = None if found.estimate is None else start + width * found.estimate
    return estimate, start + width * found.low, start + width * found.high


def _lift(found: Interval, width: float) -> Lift:
    estimate, low, high = _in_units(found, 0.0, width)
    verdict: Literal["better", "worse", "unclear"] = "better" if low > 0 else "worse" if high < 0 else "unclear"
    return {"estimate": estimate, "low": low, "high": high, "verdict": verdict}


def _never_logged(request: EvaluateRequest, logged: Iterable[str]) -> Iterator[str]:
    asked = {name for each in request.policies.values() if isinstance(each, dict) for name in each if each[name]}
    if unknown := sorted(asked.difference(logged)):
        yield f"No row of the log chose {quote_few(unknown)}, so the estimate leaves that out. Check the spelling."


def _is_thin(value: Interval, rows: float, logged: float) -> bool:
    return rows < _FEW_ROWS or value.high - value.low > min(_WIDE, _MANY_MEANS * max(logged, value.low) or _WIDE)


def _more_overlap(least: float, floor: float, actions: int) -> str:
    """Only what this log leaves room for. `least` is its least probability."""
    if least * actions < _UNEVEN:
        return " Or serve with a higher floor, and send it here as floor."
    if floor < _UNEVEN * least:
        return f" If every action always had a chance of at least {least:.10g}, send that as floor."
    return ""


def _doubts(thin: list[str], advice: str, misfits: list[str]) -> Iterator[str]:
    if misfits:
        yield (
            f"The log does not agree with its probabilities or the floor: {first_few(misfits)}. So there is no "
            "verdict, and each interval is the whole range. Check that no rows were lost or repeated, and send only "
            "those in which all these actions were on offer."
        )
    if thin:
        yield f"The log can tell little about {quote_few(thin)}: the estimate may be far off. Send more rows.{advice}"


def _check_shapes(request: EvaluateRequest) -> None:
    if request.baseline is not None and request.baseline not in request.policies:
        fault = f"is no policy. Add it to policies, or name one of {quote_few(list(request.policies))}."
        raise Refusal("inconsistent_request", f"The baseline {quote(request.baseline)} {fault}", "/baseline")
    columns = {(name,): getattr(request, name) for name in ("probabilities", "rewards", "counts")}
    for path, column in (columns | {("policies", name): each for name, each in request.policies.items()}).items():
        if isinstance(column, list) and len(column) != len(request.actions):
            fault = f"has {len(column)} entries, and actions has {len(request.actions)}. Send one for each logged row."
        elif isinstance(column, dict) and abs((total := math.fsum(column.values())) - 1) > ROUNDING * len(column):
            fault = f"has chances that sum to {total:.10g}. Make them sum to 1."
        else:
            continue
        raise Refusal("inconsistent_request", f"{quote(path[-1])} {fault}", pointer(list(path)))


def _check_rows(
    request: EvaluateRequest, probabilities: Floats, rewards: Floats, counts: Floats, ends: LossRange
) -> None:
    if not counts.any():
        raise Refusal("inconsistent_request", "Every count is 0. Send at least one request.", "/counts")
    if (row := first_true(probabilities == 0)) is not None:
        detail = (
            f"Row {row} has the probability 0, with which nothing is chosen. Log each chance unrounded, and leave out "
            "the requests whose action was forced."
        )
        raise Refusal("invalid_request", detail, f"/probabilities/{row}")
    if (row := first_true(probabilities < request.floor * (1 - ROUNDING))) is not None:
        detail = (
            f"Row {row} has the probability {probabilities[row]:.10g}, which is under the floor of {request.floor:g}. "
            "Send the least chance that any action ever had, or no floor."
        )
        raise Refusal("inconsistent_request", detail, f"/probabilities/{row}")
    if (row := ends.first_outside(rewards, 1.0)) is not None:
        detail = (
            f"Row {row} has the reward {rewards[row]:.10g}, which is outside [{ends.low:.10g}, {ends.high:.10g}]. Send "
            "as reward_range the least and the most that one request can pay. With counts, a row's reward is that of "
            "one request, and not their sum."
        )
        raise Refusal("impossible_state", detail, f"/rewards/{row}")


EVALUATE = Operation(
    path="/v1/evaluate",
    name="evaluate",
    summary="What another policy would have earned",
    request=EvaluateRequest,
    reply=EvaluateReply,
    plan=plan,
    is_long=True,
    example={
        "actions": ["a", "a", "b", "b"],
        "probabilities": [0.8, 0.8, 0.2, 0.2],
        "rewards": [1, 0, 1, 0],
        "counts": [2400, 5600, 700, 1300],
        "floor": 0.2,
        "policies": {"always_b": {"b": 1}, "even": {"a": 0.5, "b": 0.5}},
        "baseline": "even",
    },
)
