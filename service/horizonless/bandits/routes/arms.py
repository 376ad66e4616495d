"""What both bandit routes share: the arms as they are sent, their checks, their estimates and their warnings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, TypeVar

import numpy as np
from pydantic import Field

from horizonless.bandits.algorithms import AnyBandit
from horizonless.bandits.algorithms.base import SumName, Sums
from horizonless.common.arrays import Flags, Floats, first_true, safe_divide
from horizonless.common.errors import Code, Refusal, first_few, quote, quote_few
from horizonless.common.loss_range import TOLERANCE, LossRange
from horizonless.common.models import LIST, MAX_ROUND, OTHER, Items, Model, by_shape
from horizonless.common.names import ordered
from horizonless.common.operation import Reply
from horizonless.common.validation import pointer
from horizonless.common.warnings import ApiWarning

T = TypeVar("T")

MAX_ARMS = 10_000
MAX_PERIODS = 10_000
ONE_TO_MAX_ARMS = Field(min_length=1, max_length=MAX_ARMS)
# Weighted losses are clipped to this, so that their sums stay finite. An arm so far behind has no chance anyway.
_MAX_WEIGHTED_LOSS = 1e300
# A reward's square under this may have underflowed to 0 in the caller's sum.
_SMALLEST_SQUARE = 1e-300
_EPSILON = float(np.finfo(float).eps)
# Rewards are taken to lie at the ends of the range if their variance is within this share of the largest possible.
_AT_THE_ENDS_TOLERANCE = 1e-9

_NUMBER_OR_LIST = by_shape("a number, or a list with one for each period")
_UP_TO_MAX_PERIODS = Field(max_length=MAX_PERIODS)
_Count = Annotated[float, Field(le=MAX_ROUND)]
_Pulls = Annotated[Annotated[_Count, OTHER] | Annotated[Items[_Count], _UP_TO_MAX_PERIODS, LIST], _NUMBER_OR_LIST]
_Sum = Annotated[Annotated[float, OTHER] | Annotated[Items[float], _UP_TO_MAX_PERIODS, LIST], _NUMBER_OR_LIST]


class Arm(Model):
    """Sums over the pulls whose reward is known. Each is a number, or a list by period, oldest first."""

    # JavaScript writes a NaN as null, which must not pass for a sum of 0.
    keeps_null: ClassVar[tuple[str, ...]] = ("reward", "weighted_loss")

    pulls: _Pulls = 0.0
    reward: _Sum | None = 0.0
    """For `tracking` and `thompson`: the sum of the rewards. It may be null only if there are no pulls."""
    squares: _Sum | None = None
    """For `tracking`: the sum of their squares. Default: each lay at an end of `reward_range`, as a click does."""
    weighted_loss: _Sum | None = 0.0
    """For `tsallis_inf`: the sum of (high − reward) / probability.

    With lists, an arm is also charged the leader's loss for the periods before its first, which voids the bound.
    """


class ArmEstimate(Reply):
    mean: float
    """Its mean reward now, in the rewards' units."""
    low: float
    high: float
    """With `low`, a 90% credible interval. It explains the traffic, and is no test: for a verdict use /v1/evaluate."""


@dataclass(frozen=True)
class SentArms:
    """Turns a request's arms into `Sums`, or refuses them with a message that points at the wrong number."""

    arms: list[Arm]
    # Each arm's place in the request, such as ("arms", 0) or ("segments", "de", "small").
    paths: Sequence[tuple[str | int, ...]]

    def count_periods(self) -> int:
        """The count of periods, which is the length of every list of sums, or 1 if the sums are all single numbers.

        Lists of different lengths are refused. So is a single number beside lists, unless it is 0, which stands for all
        zeros.
        """
        fields = [(row, name, value) for row, arm in enumerate(self.arms) for name, value in vars(arm).items()]
        length = next((len(value) for _, _, value in fields if isinstance(value, list)), None)
        if length is None:
            return 1
        for row, name, value in fields:
            if isinstance(value, list) and len(value) != length:
                sent = f"a list of {len(value)}"
            elif not isinstance(value, list) and value:
                sent = "one number"
            else:
                continue
            fault = (
                f"{sent} for {name}, and the first list has {length}. Give each an entry for every period, with 0 "
                "where there was no pull."
            )
            raise self._refusal("inconsistent_request", row, [name], fault)
        return max(length, 1)

    def has_sum(self, field: str) -> Flags:
        """(arms,): whether the caller sent the sum named `field` for each arm."""
        return np.array([field in arm.model_fields_set and getattr(arm, field) is not None for arm in self.arms])

    def to_sums(self, periods: int, reward_range: LossRange, reads: SumName) -> Sums:
        """Check that some pulls could really have given the arms' sums, and scale them for a bandit.

        Rewards are mapped to [0, 1]. Means are only divided by the range's width, since a shift could round away their
        differences. Weighted losses stay in the caller's units.

        `reads` names the sum that the algorithm needs. The other sums are checked only if they were sent.
        """
        pulls = self._sums_as_array("pulls", periods)
        rewards = self._sums_as_array("reward", periods)
        squares = self._sums_as_array("squares", periods)
        losses = self._sums_as_array("weighted_loss", periods)
        self._check_not_null(reads, pulls)
        for field, values in (("pulls", pulls), ("squares", squares), ("weighted_loss", losses)):
            self._refuse_where(values < 0, field, "and no pulls give less than 0. Check how it is summed.")
        if (row := first_true(pulls.sum(axis=1) > MAX_ROUND)) is not None:
            raise self._refusal("unsupported", row, ["pulls"], f"over {MAX_ROUND:.0e} pulls. Send fewer periods.")

        # (arms, 1). A reward that is neither read nor sent is only a default, which need not fit the range.
        has_reward = (self.has_sum("reward") | (reads == "reward"))[:, None]
        self._check_in_range(np.where(has_reward, rewards, 0), np.where(has_reward, pulls, 0), reward_range)
        scaled_rewards = reward_range.scale(rewards, pulls)
        if reads == "weighted_loss" and self.has_sum(reads).any():
            # No probability is over 1, so a weighted loss is at least the plain loss, Σ (high − reward).
            plain_losses = (pulls - scaled_rewards) * reward_range.width
            rounding = TOLERANCE * _largest_magnitude(reward_range) * pulls
            is_too_small = losses < plain_losses - rounding
            fault = "which is less than its pulls fell short of the highest reward. Sum (high − reward) / probability."
            self._refuse_where(is_too_small & has_reward, reads, fault)

        rewards = np.clip(rewards, reward_range.low * pulls, reward_range.high * pulls)
        means = safe_divide(rewards, pulls, 0.0).clip(reward_range.low, reward_range.high)
        has_squares = self.has_sum("squares")[:, None] & has_reward
        return Sums(
            pulls=pulls,
            rewards=scaled_rewards,
            means=means / reward_range.width,
            variances=self._variances(pulls, means, squares, has_squares, reward_range),
            low=reward_range.low / reward_range.width,
            weighted_losses=np.minimum(losses, _MAX_WEIGHTED_LOSS),
            width=reward_range.width,
            are_by_period=any(isinstance(arm.pulls, list) for arm in self.arms),
        )

    def _sums_as_array(self, field: str, periods: int) -> Floats:
        """(arms, periods): one of the sums, with 0 where it was not sent."""
        values = np.zeros((len(self.arms), periods))
        for row, arm in enumerate(self.arms):
            if sent := getattr(arm, field):
                values[row] = sent
        return values

    def _variances(
        self, pulls: Floats, means: Floats, squares: Floats, has_squares: Flags, reward_range: LossRange
    ) -> Floats | None:
        """(arms, periods): the variance of each period's rewards, over the square of the range's width.

        It is None if every reward lay at an end of the range, as clicks do. An arm that sent no `squares` is taken to
        have such rewards, which have the largest variance that their mean allows. Squares that no rewards could give
        are refused.
        """
        if not has_squares.any():
            return None
        low, high = reward_range
        # In this unit every possible reward lies in [−1, 1], so no square overflows.
        unit = _largest_magnitude(reward_range)
        # Rewards at the two ends of the range have the largest variance that their mean allows.
        max_variances = (means - low) / unit * ((high - means) / unit)
        squared_means = (means / unit) ** 2
        with np.errstate(over="ignore"):
            squared_deviations = squares / unit / unit - pulls * squared_means

        # Allow for rounding in the caller's sums, and for a square that was too small for a float and was sent as 0.
        slack = 4 * TOLERANCE * pulls + _SMALLEST_SQUARE / unit / unit
        is_impossible = (squared_deviations < -slack) | (squared_deviations > pulls * max_variances + slack)
        fault = (
            f"which no rewards from {low:.10g} to {high:.10g} with that sum could give. Send the "
            "reward_range that holds them, and add each reward's square, not the sum's."
        )
        self._refuse_where(has_squares & is_impossible, "squares", fault)

        variances = safe_divide(squared_deviations.clip(0, pulls * max_variances), pulls, 0.0)
        # A variance under the rounding error of the squares is unknown, and is not taken to be 0.
        variances = np.maximum(variances, _EPSILON * squared_means)
        variances = np.where(has_squares, variances, max_variances)
        are_at_the_ends = variances >= max_variances * (1 - _AT_THE_ENDS_TOLERANCE)
        if (are_at_the_ends | (pulls == 0)).all():
            return None
        return variances * (unit / reward_range.width) ** 2

    def _check_not_null(self, field: str, pulls: Floats) -> None:
        """Refuse null for the sum `field` of an arm that has pulls.

        It is probably a NaN that JavaScript wrote as null.
        """
        is_null = np.array([getattr(arm, field) is None for arm in self.arms])
        if (row := first_true(is_null & pulls.any(axis=1))) is not None:
            fault = f"pulls, and null for {field}. JavaScript writes a NaN so: check how it is summed, or send 0."
            raise self._refusal("invalid_request", row, [field], fault)

    def _check_in_range(self, rewards: Floats, pulls: Floats, reward_range: LossRange) -> None:
        """Refuse a sum of rewards that its count of pulls could not have paid. Both arrays are (arms, periods)."""
        index = reward_range.first_outside(rewards.ravel(), pulls.ravel())
        if index is None:
            return
        row, period = divmod(index, pulls.shape[1])
        count = pulls[row, period]
        # Adding 0 turns −0 into 0.
        least = reward_range.low * count + 0
        most = reward_range.high * count + 0
        fault = (
            f"and its {count:.10g} pulls can pay from {least:.10g} to {most:.10g}. Check reward_range, and that each "
            "reward's pull is counted."
        )
        raise self._impossible_sum(row, period, "reward", fault)

    def _refuse_where(self, is_wrong: Flags, field: str, fault: str) -> None:
        """Refuse the first sum that `is_wrong`, of (arms, periods), marks."""
        if is_wrong.any():
            row, period = divmod(int(is_wrong.argmax()), is_wrong.shape[1])
            raise self._impossible_sum(row, period, field, fault)

    def _impossible_sum(self, row: int, period: int, field: str, fault: str) -> Refusal:
        """A refusal that quotes the number as it was sent, and goes on with `fault`."""
        sent = getattr(self.arms[row], field)
        if sent and isinstance(sent, list):
            fault = f"{field} {sent[period]:.10g} in period {period}, {fault}"
            return self._refusal("impossible_state", row, [field, period], fault)
        return self._refusal("impossible_state", row, [field], f"{field} {sent or 0:.10g}, {fault}")

    def _refusal(self, code: Code, row: int, path_in_arm: list[str | int], fault: str) -> Refusal:
        """A refusal that reads "Arm … has", and goes on with `fault`."""
        path = self.paths[row]
        label = arm_label(path[-1])
        if (segment := self.segment_of(row)) is not None:
            label += f" of segment {quote(segment)}"
        return Refusal(code, f"Arm {label} has {fault}", pointer([*path, *path_in_arm]))

    def segment_of(self, row: int) -> str | None:
        """The name of the arm's segment, or None in a request that has no segments."""
        path = self.paths[row]
        return str(path[1]) if path[0] == "segments" else None


def _largest_magnitude(reward_range: LossRange) -> float:
    return max(abs(reward_range.low), abs(reward_range.high))


def arm_label(key: str | int) -> str:
    """How a message names an arm: by its name in quotes, or by its index."""
    return quote(key) if isinstance(key, str) else str(key)


def in_the_order_sent(names: Collection[str], values: list[T]) -> dict[str, T]:
    """Key `values`, which are in the sorted order of the arms' names, by those names as the caller listed them."""
    by_name = dict(zip(ordered(names), values, strict=True))
    return {name: by_name[name] for name in names}


def estimates_for_reply(estimates: Floats, reward_range: LossRange) -> list[ArmEstimate]:
    """`Allocation.estimates` in the caller's units."""
    in_units = (reward_range.low + reward_range.width * estimates).clip(reward_range.low, reward_range.high)
    return [{"mean": mean, "low": low, "high": high} for mean, low, high in in_units.tolist()]


def ignored_periods_warnings(arms: SentArms, ignored: Flags | None) -> list[ApiWarning]:
    """A warning that names the periods left out as unrecorded, latest first, or no warning.

    `ignored` is (arms, periods).

    client/examples/traffic_router.py parses the first period from this text to name its hour, so keep the wording.
    """
    if ignored is None or not ignored.any():
        return []
    periods = np.flatnonzero(ignored.any(axis=0))[::-1].tolist()
    where = f"period {first_few(periods)} (of {ignored.shape[1]}, counted from 0)"
    rows = np.flatnonzero(ignored.any(axis=1)).tolist()
    segments = [segment for segment in dict.fromkeys(map(arms.segment_of, rows)) if segment is not None]
    if segments:
        where += f" of segment {quote_few(segments)}"
    detail = (
        f"In {where}, every pull earned nothing, or the lowest reward, where far more was expected. That looks like "
        "a fault in recording, so it was ignored. Check that rewards arrive, and leave out pulls that still await one."
    )
    return [{"code": "missing_sum", "detail": detail}]


def wrong_sum_warnings(arms: SentArms, strategy: AnyBandit) -> list[ApiWarning]:
    """Warn if the arms have only the sum that another algorithm reads, such as `reward` for tsallis_inf."""
    if arms.has_sum(strategy.reads).any():
        return []
    has_another_sum = any(np.any(arm.reward or arm.weighted_loss or 0) for arm in arms.arms)
    if not has_another_sum:
        return []
    detail = (
        f"{strategy.algorithm} reads {strategy.reads}, which no arm has, and ignores the sum sent in its place. "
        f"Send {strategy.reads}, or use another algorithm."
    )
    return [{"code": "missing_sum", "detail": detail}]
