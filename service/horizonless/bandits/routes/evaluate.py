"""POST /v1/evaluate: what other policies would have earned, from a log."""

import math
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
    stakes_for_a_lift,
    stakes_for_a_value,
)
from horizonless.bandits.evaluation.sample_ratio import (
    PROBABILITY_ROUNDING,
    mean_weight_is_plausible,
    mismatched_actions,
)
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
# Smaller probabilities are raised to this, so that weights stay finite. A smaller weight only widens an interval.
_MIN_PROBABILITY = 1e-280
# An interval gets a warning if it rests on fewer effective rows than this, if it is wider than this share of the
# range, or if it is wider than this many mean rewards, as it may be with rare clicks.
_MIN_EFFECTIVE_ROWS = 10
_MAX_WIDTH = 1 / 3
_MAX_WIDTH_IN_MEANS = 5
# A floor is worth raising if it is under this share of what it could be.
_LOW_FLOOR_SHARE = 0.5

# Its probabilities by action, or its probability of each row's action.
_SentPolicy = dict[str, float] | list[float]
_Verdict = Literal["better", "worse", "unclear"]

_Chance = Annotated[float, Field(ge=0, le=1)]
_Action = Annotated[Annotated[str, TEXT] | Annotated[int, WHOLE, OTHER], by_shape("a name, or an index")]
_Policy = Annotated[
    Annotated[dict[str, _Chance], FAIL_FAST, OBJECT] | Annotated[Items[_Chance], LIST],
    by_shape("an object of chances by action, or a list with its chance of each row's action"),
]


class EvaluateRequest(Model):
    """What other policies would have earned per request, from a log of choices, their chances and their rewards."""

    actions: Annotated[Items[_Action], Field(min_length=1)]
    """What was chosen. An index is the same as its digits."""
    probabilities: Items[_Chance]
    """The chance with which each row's action was chosen, which is above 0."""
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
    verdict: _Verdict
    """`unclear` while the interval holds 0. It always does if the log contradicts its probabilities or `floor`."""


class PolicyValue(Reply):
    estimate: float | None
    """The policy's mean reward for each request. Null if it would have chosen none of the logged actions."""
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
    """The request's log as checked arrays, without the rows whose count is 0.

    Equal rows are merged and their counts added, which makes a large log of clicks cheap to evaluate. That is not done
    if a policy is given by row, since it may differ between rows that are otherwise equal.
    """

    def __init__(self, request: EvaluateRequest, reward_range: LossRange) -> None:
        probabilities = np.array(request.probabilities)
        rewards = np.array(request.rewards)
        counts = np.ones(len(rewards)) if request.counts is None else np.array(request.counts, dtype=float)
        _check_rows(request, probabilities, rewards, counts, reward_range)
        rows = np.flatnonzero(counts)
        counts = counts[rows]
        actions, names = coded([str(request.actions[row]) for row in rows.tolist()])
        if all(isinstance(policy, dict) for policy in request.policies.values()):
            groups = factorize(actions, factorize(probabilities[rows]), factorize(rewards[rows]))
            first_in_group = first_rows(groups)
            rows = rows[first_in_group]
            actions = actions[first_in_group]
            counts = np.bincount(groups, counts).astype(float)
        self.action_codes = {str(name): code for code, name in enumerate(names)}
        # (rows,): each row's index in the request, the code of its action, and the logged probability of that.
        self._sent_rows = rows
        self.actions = actions
        self.probabilities = np.maximum(probabilities[rows], _MIN_PROBABILITY)
        # A probability that was stored in single precision may lie just under the floor.
        floor = request.floor * (1 - PROBABILITY_ROUNDING)
        self.log = LoggedRewards(reward_range.scale(rewards[rows], 1.0), counts, floor)

    def without_unlogged_actions(self, policy: _SentPolicy) -> _SentPolicy:
        """The policy without the actions that no row chose, unless that would leave it none."""
        if isinstance(policy, list):
            return policy
        logged = {action: probability for action, probability in policy.items() if action in self.action_codes}
        return logged if any(logged.values()) else policy

    def importance_weights(self, policy: _SentPolicy) -> WeightedPolicy:
        """The policy's importance weights. Probabilities by action are first scaled to sum to 1."""
        if isinstance(policy, list):
            # Its probabilities of the actions that were not logged are unknown, and may be as large as 1.
            return WeightedPolicy(np.array(policy)[self._sent_rows] / self.probabilities, max_probability=1.0)
        total = math.fsum(policy.values())
        by_code = np.zeros(len(self.action_codes))
        for action, probability in policy.items():
            if action in self.action_codes:
                by_code[self.action_codes[action]] = probability / total
        return WeightedPolicy(by_code[self.actions] / self.probabilities, max(policy.values()) / total)


def plan(request: EvaluateRequest) -> Job[EvaluateReply]:
    """Check the log and merge its equal rows, and estimate the cost of the intervals from the rows that remain."""
    reward_range = LossRange.checked(request.reward_range, "reward_range")
    _check_shapes(request)
    logged = _LoggedRows(request, reward_range)
    row_count = len(logged.actions)
    has_floor = request.floor > 0
    for_a_value = costs.likelihood_ratio(row_count) + costs.bets(row_count, stakes_for_a_value(has_floor))
    seconds = len(request.policies) * for_a_value
    if request.baseline is not None:
        seconds += (len(request.policies) - 1) * costs.bets(row_count, stakes_for_a_lift(has_floor))
    remedy = "Send fewer policies at a time; or round the rewards, and send like rows once with counts."
    return Job(seconds, remedy, lambda: _answer(request, logged, reward_range))


def _answer(request: EvaluateRequest, logged: _LoggedRows, reward_range: LossRange) -> EvaluateReply:
    """Test whether the log can be trusted, and find each policy's value and its lift over any baseline.

    A policy for which the log cannot be trusted still gets an estimate, but its interval is the whole range.
    """
    log = logged.log
    mean_reward = float(log.rewards @ log.counts / log.counts.sum())
    mismatches = _sample_ratio_mismatches(request, logged)
    untrusted = set(request.policies) if mismatches else _policies_contradicting_the_floor(request, logged)
    baseline = None if request.baseline is None else logged.importance_weights(request.policies[request.baseline])
    values: dict[str, PolicyValue] = {}
    imprecise = []
    for name, sent in request.policies.items():
        policy = logged.importance_weights(sent)
        is_trusted = name not in untrusted
        interval = policy_value(policy, log, is_trusted)
        sample_size = effective_rows(policy, log)
        estimate, low, high = _in_callers_units(interval, reward_range.low, reward_range.width)
        values[name] = {"estimate": estimate, "low": low, "high": high, "effective_rows": sample_size}
        if baseline is not None and name != request.baseline:
            lift = policy_lift(policy, baseline, log, is_trusted and request.baseline not in untrusted)
            values[name]["lift"] = _with_verdict(_in_callers_units(lift, 0.0, reward_range.width))
        if is_trusted and _is_imprecise(interval, sample_size, mean_reward):
            imprecise.append(name)
    return {
        "rows": round(log.counts.sum()),
        "logged": reward_range.low + reward_range.width * mean_reward,
        "policies": values,
        "warnings": _warnings(request, logged, mismatches, imprecise),
    }


def _sample_ratio_mismatches(request: EvaluateRequest, logged: _LoggedRows) -> list[str]:
    """The ways in which the log contradicts its probabilities or the floor, as clauses for the warning."""
    action_names = list(logged.action_codes)
    mismatches = [
        f"the action {quote(action_names[action])} has {ratio:.4g} times the rows that it should"
        for action, ratio in mismatched_actions(logged.actions, logged.probabilities, logged.log.counts)
    ]
    if mismatches:
        return mismatches
    for name, sent in request.policies.items():
        # An action that no row chose, such as a misspelt one, is a fault of the policy and not of the log.
        policy = logged.importance_weights(logged.without_unlogged_actions(sent))
        if not mean_weight_is_plausible(policy, logged.log, len(request.policies)):
            mismatches.append(f"{quote(name)} has {mean_weight(policy, logged.log):.4g} times the rows that it should")
    return mismatches


def _policies_contradicting_the_floor(request: EvaluateRequest, logged: _LoggedRows) -> set[str]:
    """The policies with an action that no row chose, though the floor says that some rows should have."""
    return {
        name
        for name, sent in request.policies.items()
        if logged.without_unlogged_actions(sent) != sent
        and not mean_weight_is_plausible(logged.importance_weights(sent), logged.log, len(request.policies))
    }


def _in_callers_units(interval: Interval, offset: float, width: float) -> Interval:
    """Convert an interval from rewards in [0, 1] to the caller's units.

    A lift is a difference, so its `offset` is 0.
    """
    estimate = None if interval.estimate is None else offset + width * interval.estimate
    return Interval(estimate, offset + width * interval.low, offset + width * interval.high)


def _with_verdict(lift: Interval) -> Lift:
    """A lift for the reply. Its verdict is "unclear" unless the whole interval lies on one side of 0."""
    verdict: _Verdict = "unclear"
    if lift.low > 0:
        verdict = "better"
    elif lift.high < 0:
        verdict = "worse"
    return {"estimate": lift.estimate, "low": lift.low, "high": lift.high, "verdict": verdict}


def _is_imprecise(interval: Interval, sample_size: float, mean_reward: float) -> bool:
    """Whether the interval says too little to be of use. Rewards are in [0, 1] here."""
    max_width = _MAX_WIDTH
    # The width is compared with the log's mean reward, or with the policy's lower bound if that is higher.
    if (typical_reward := max(mean_reward, interval.low)) > 0:
        max_width = min(max_width, _MAX_WIDTH_IN_MEANS * typical_reward)
    return sample_size < _MIN_EFFECTIVE_ROWS or interval.high - interval.low > max_width


def _warnings(
    request: EvaluateRequest, logged: _LoggedRows, mismatches: list[str], imprecise: list[str]
) -> list[ApiWarning]:
    """All the doubts about the result, as a single warning, or no warning if there are none.

    `mismatches` are the clauses of `_sample_ratio_mismatches`, and `imprecise` names the policies with too wide an
    interval.
    """
    sentences = []
    if unlogged := _unlogged_actions(request, logged):
        sentences.append(
            f"No row of the log chose {quote_few(unlogged)}, so the estimate leaves that out. Check the spelling."
        )
    if mismatches:
        sentences.append(
            f"The log does not agree with its probabilities or the floor: {first_few(mismatches)}. So there is no "
            "verdict, and each interval is the whole range. Check that no rows were lost or repeated, and send only "
            "those in which all these actions were on offer."
        )
    if imprecise:
        sentences.append(
            f"The log can tell little about {quote_few(imprecise)}: the estimate may be far off. Send more rows."
        )
        sentences += _advice_on_the_floor(logged, request.floor)
    if not sentences:
        return []
    return [{"code": "little_overlap", "detail": " ".join(sentences)}]


def _advice_on_the_floor(logged: _LoggedRows, sent_floor: float) -> list[str]:
    """A sentence on how a higher floor would narrow the intervals, if the log leaves room for one."""
    least = float(logged.probabilities.min())
    # The highest possible floor is 1 / actions, so this is the share of it that the log had.
    share_of_highest_floor = least * len(logged.action_codes)
    if share_of_highest_floor < _LOW_FLOOR_SHARE:
        return ["Or serve with a higher floor, and send it here as floor."]
    if sent_floor < _LOW_FLOOR_SHARE * least:
        return [f"If every action always had a chance of at least {least:.10g}, send that as floor."]
    return []


def _unlogged_actions(request: EvaluateRequest, logged: _LoggedRows) -> list[str]:
    """The actions that some policy may choose, and that no row chose."""
    wanted: set[str] = set()
    for policy in request.policies.values():
        if isinstance(policy, dict):
            wanted.update(action for action, probability in policy.items() if probability > 0)
    return sorted(wanted.difference(logged.action_codes))


def _check_shapes(request: EvaluateRequest) -> None:
    """The baseline must be a policy, each list must have an entry for each row, and each policy must sum to 1."""
    if request.baseline is not None and request.baseline not in request.policies:
        fault = f"is no policy. Add it to policies, or name one of {quote_few(list(request.policies))}."
        raise Refusal("inconsistent_request", f"The baseline {quote(request.baseline)} {fault}", "/baseline")
    for field in ("probabilities", "rewards", "counts"):
        if (column := getattr(request, field)) is not None:
            _check_length(len(column), len(request.actions), [field])
    for name, policy in request.policies.items():
        if isinstance(policy, list):
            _check_length(len(policy), len(request.actions), ["policies", name])
            continue
        total = math.fsum(policy.values())
        if abs(total - 1) > PROBABILITY_ROUNDING * len(policy):
            detail = f"{quote(name)} has chances that sum to {total:.10g}. Make them sum to 1."
            raise Refusal("inconsistent_request", detail, pointer(["policies", name]))


def _check_length(length: int, row_count: int, path: list[str]) -> None:
    """Refuse a list whose length is not the log's count of rows. `path` is the list's place in the request."""
    if length != row_count:
        detail = f"{quote(path[-1])} has {length} entries, and actions has {row_count}. Send one for each logged row."
        raise Refusal("inconsistent_request", detail, pointer([*path]))


def _check_rows(
    request: EvaluateRequest, probabilities: Floats, rewards: Floats, counts: Floats, reward_range: LossRange
) -> None:
    """Refuse an empty log, a probability of 0 or under the floor, and a reward outside its range.

    Arrays are (rows,).
    """
    if not counts.any():
        raise Refusal("inconsistent_request", "Every count is 0. Send at least one request.", "/counts")
    if (row := first_true(probabilities == 0)) is not None:
        detail = (
            f"Row {row} has the probability 0, with which nothing is chosen. Log each chance unrounded, and leave out "
            "the requests whose action was forced."
        )
        raise Refusal("invalid_request", detail, f"/probabilities/{row}")
    if (row := first_true(probabilities < request.floor * (1 - PROBABILITY_ROUNDING))) is not None:
        detail = (
            f"Row {row} has the probability {probabilities[row]:.10g}, which is under the floor of {request.floor:g}. "
            "Send the least chance that any action ever had, or no floor."
        )
        raise Refusal("inconsistent_request", detail, f"/probabilities/{row}")
    if (row := reward_range.first_outside(rewards, 1.0)) is not None:
        low, high = reward_range
        detail = (
            f"Row {row} has the reward {rewards[row]:.10g}, which is outside [{low:.10g}, {high:.10g}]. Send "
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
