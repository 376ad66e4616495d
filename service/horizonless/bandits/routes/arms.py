"""A bandit's arms as they are sent, their checks, and their estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from horizonless.bandits.algorithms import AnyBandit, Sums
from horizonless.common.arrays import Flags, Floats, first_true, safe_divide
from horizonless.common.errors import Code, Refusal, first_few, quote, quote_few
from horizonless.common.loss_range import TOLERANCE, LossRange
from horizonless.common.models import LIST, MAX_ROUND, OTHER, Items, Model, by_shape
from horizonless.common.operation import Reply
from horizonless.common.validation import pointer
from horizonless.common.warnings import ApiWarning

MAX_ARMS = MAX_PERIODS = 10_000
COUNTED = Field(min_length=1, max_length=MAX_ARMS)
# An arm this far behind has no chance, and sums of such numbers stay finite.
_MOST_LOSS = 1e300
_EPSILON = float(np.finfo(float).eps)
# Rewards whose variance is within this share of the largest lay at the ends of the range.
_AT_THE_ENDS = 1e-9

_BY_SHAPE = by_shape("a number, or a list with one for each period")
_PERIODS = Field(max_length=MAX_PERIODS)
_Count = Annotated[float, Field(le=MAX_ROUND)]
_Sum = Annotated[Annotated[float, OTHER] | Annotated[Items[float], _PERIODS, LIST], _BY_SHAPE]


class Arm(Model):
    """Sums over the pulls whose reward is known. Each is a number, or a list by period, oldest first."""

    # JavaScript writes a NaN as null, which must not pass for a sum of 0.
    keeps_null: ClassVar[tuple[str, ...]] = ("reward", "weighted_loss")

    pulls: Annotated[Annotated[_Count, OTHER] | Annotated[Items[_Count], _PERIODS, LIST], _BY_SHAPE] = 0.0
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
    arms: list[Arm]
    # Each one's place in the request, such as ("arms", 0) or ("segments", "de", "small").
    paths: Sequence[tuple[str | int, ...]]

    def periods(self) -> int:
        sent = [(place, *item) for place, arm in enumerate(self.arms) for item in vars(arm).items()]
        length = next((len(each) for _, _, each in sent if isinstance(each, list)), None)
        for place, field, each in () if length is None else sent:
            if len(each) != length if isinstance(each, list) else each:
                size = f"a list of {len(each)}" if isinstance(each, list) else "one number"
                fault = f"{size} for {field}, and the first list has {length}. Give each an entry for every period"
                raise self._refusal("inconsistent_request", [place, field], f"{fault}, with 0 where there was no pull.")
        return length or 1

    def have(self, field: str) -> Flags:
        return np.array([field in arm.model_fields_set and getattr(arm, field) is not None for arm in self.arms])

    def sums(self, periods: int, ends: LossRange, reads: str) -> Sums:
        pulls, rewards, squares, losses = (self._column(field, periods) for field in Arm.model_fields)
        if (
            place := first_true(np.array([getattr(x, reads) is None for x in self.arms]) & pulls.any(axis=1))
        ) is not None:
            fault = f"pulls, and null for {reads}. JavaScript writes a NaN so: check how it is summed, or send 0."
            raise self._refusal("invalid_request", [place, reads], fault)
        for field, values in (("pulls", pulls), ("squares", squares), ("weighted_loss", losses)):
            self._check(values < 0, field, "and no pulls give less than 0. Check how it is summed.")
        if (place := first_true(pulls.sum(axis=1) > MAX_ROUND)) is not None:
            raise self._refusal("unsupported", [place, "pulls"], f"over {MAX_ROUND:.0e} pulls. Send fewer periods.")
        # A reward that is neither read nor sent need not fit the range.
        counts = (self.have("reward") | (reads == "reward"))[:, None]
        if (cell := ends.first_outside((rewards * counts).ravel(), (pulls * counts).ravel())) is not None:
            count = pulls.flat[cell]
            fault = (
                f"and its {count:.10g} pulls can pay from {ends.low * count + 0:.10g} to {ends.high * count + 0:.10g}."
            )
            raise self._impossible(
                cell, periods, "reward", f"{fault} Check reward_range, and that each reward's pull is counted."
            )
        scaled = ends.scale(rewards, pulls)
        if reads == "weighted_loss" and self.have(reads).any():
            is_short = losses < (pulls - scaled) * ends.width - TOLERANCE * max(map(abs, ends)) * pulls
            fault = "which is less than its pulls fell short of the highest reward. Sum (high − reward) / probability."
            self._check(is_short & counts, reads, fault)
        means = safe_divide(np.clip(rewards, ends.low * pulls, ends.high * pulls), pulls, 0.0).clip(*ends)
        variances = None
        if (sent := (self.have("squares") & counts[:, 0])[:, None]).any():
            variances = self._variances(pulls, means, squares, ends, sent)
        return Sums(
            pulls=pulls,
            rewards=scaled,
            means=means / ends.width,
            variances=variances,
            low=ends.low / ends.width,
            weighted_losses=np.minimum(losses, _MOST_LOSS),
            width=ends.width,
            are_by_period=any(isinstance(arm.pulls, list) for arm in self.arms),
        )

    def _variances(self, pulls: Floats, means: Floats, squares: Floats, ends: LossRange, sent: Flags) -> Floats | None:
        """As in `Sums`. The work is in units of the range's largest end, where all that is possible is finite."""
        size = max(map(abs, ends))
        # Rewards at the ends of the range have the largest variance that their mean allows.
        most = (means - ends.low) / size * ((ends.high - means) / size)
        squared_means = (means / size) ** 2
        with np.errstate(over="ignore"):
            deviations = squares / size / size - pulls * squared_means
        # A square that is too small for a float was sent as 0.
        slack = 4 * TOLERANCE * pulls + 1e-300 / size / size
        fault = (
            f"which no rewards from {ends.low:.10g} to {ends.high:.10g} with that sum could give. Send the "
            "reward_range that holds them, and add each reward's square, not the sum's."
        )
        self._check(sent & ((deviations < -slack) | (deviations > pulls * most + slack)), "squares", fault)
        variances = safe_divide(deviations.clip(0, pulls * most), pulls, 0.0)
        # A variance under the rounding of the squares cannot be told from 0, and is not taken to be 0.
        variances = np.where(sent, np.maximum(variances, _EPSILON * squared_means), most)
        if ((variances >= most * (1 - _AT_THE_ENDS)) | (pulls == 0)).all():
            return None
        return variances * (size / ends.width) ** 2

    def _column(self, field: str, periods: int) -> Floats:
        values = np.zeros((len(self.arms), periods))
        for row, arm in zip(values, self.arms, strict=True):
            if each := getattr(arm, field):
                row[:] = each
        return values

    def _check(self, is_wrong: Flags, field: str, fault: str) -> None:
        if is_wrong.any():
            raise self._impossible(int(is_wrong.argmax()), is_wrong.shape[1], field, fault)

    def _impossible(self, cell: int, periods: int, field: str, fault: str) -> Refusal:
        place, period = divmod(cell, periods)
        sent = getattr(self.arms[place], field)
        path = [place, field]
        if sent and isinstance(sent, list):
            return self._refusal(
                "impossible_state", [*path, period], f"{field} {sent[period]:.10g} in period {period}, {fault}"
            )
        return self._refusal("impossible_state", path, f"{field} {sent or 0:.10g}, {fault}")

    def _refusal(self, code: Code, path: list[Any], fault: str) -> Refusal:
        _, *segment, name = whole = self.paths[path[0]]
        label = (quote(name) if isinstance(name, str) else str(name)) + "".join(
            f" of segment {quote(str(x))}" for x in segment
        )
        return Refusal(code, f"Arm {label} has {fault}", pointer([*whole, *path[1:]]))


def in_units(estimates: Floats, ends: LossRange) -> list[ArmEstimate]:
    listed = (ends.low + ends.width * estimates).clip(*ends).tolist()
    return [{"mean": mean, "low": low, "high": high} for mean, low, high in listed]


def ignored_periods_warnings(arms: SentArms, ignored: Flags | None) -> list[ApiWarning]:
    """`ignored` is by arm and period."""
    if ignored is None or not ignored.any():
        return []
    periods = np.flatnonzero(ignored.any(axis=0))[::-1].tolist()
    where = f"period {first_few(list(map(str, periods)))} (of {ignored.shape[1]}, counted from 0)"
    paths = (arms.paths[row] for row in np.flatnonzero(ignored.any(axis=1)).tolist())
    if segments := list(dict.fromkeys(str(path[1]) for path in paths if path[0] == "segments")):
        where += f" of segment {quote_few(segments)}"
    detail = (
        f"In {where}, every pull earned nothing, or the lowest reward, where far more was expected. That looks like "
        "a fault in recording, so it was ignored. Check that rewards arrive, and leave out pulls that still await one."
    )
    return [{"code": "missing_sum", "detail": detail}]


def wrong_sum_warnings(arms: SentArms, strategy: AnyBandit) -> list[ApiWarning]:
    if arms.have(strategy.reads).any() or not any(np.any(x.reward or x.weighted_loss or 0) for x in arms.arms):
        return []
    detail = f"{strategy.algorithm} reads {strategy.reads}, which no arm has, and ignores the sum sent in its place."
    return [{"code": "missing_sum", "detail": f"{detail} Send {strategy.reads}, or use another algorithm."}]
