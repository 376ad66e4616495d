"""POST /v1/bandit."""

from typing import Annotated, NotRequired

import numpy as np
from pydantic import Field
from pydantic_core import to_json

from horizonless import prices
from horizonless.arrays import Floats, first_true
from horizonless.bandits import AnyBandit, Sums
from horizonless.errors import Refusal, quote
from horizonless.loss_range import LossRange
from horizonless.models import FAIL_FAST, LIST, MAX_ROUND, OBJECT, Items, Model, RangeEnds, Seed, by_shape
from horizonless.names import Shaped, ordered, shaped_like
from horizonless.validation import pointer
from horizonless.wire.cautions import Caution
from horizonless.wire.draws import Urn
from horizonless.wire.fields import StrategyEcho
from horizonless.wire.operation import Job, Operation, Reply

MAX_ARMS = 10_000
# 1/N, rounded up, is still a floor that N arms can have.
_ROUNDING = 1e-12


class Arm(Model):
    """Sums over the pulls whose reward is known. They may be fractional, so that you can fade them."""

    pulls: Annotated[float, Field(le=MAX_ROUND)] = 0.0
    reward: float = 0.0
    """For `thompson`: the sum of the rewards."""
    weighted_loss: float = 0.0
    """For `tsallis_inf`: the sum of (high − reward) / probability. Start a late arm at the least of the others'."""


_COUNTED = Field(min_length=1, max_length=MAX_ARMS)


class BanditRequest(Model):
    """Probabilities for the next pulls, when only the chosen action's reward is seen.

    The caller keeps sums, which any database can add to atomically, so any number of callers can share one game.
    """

    strategy: Annotated[AnyBandit, Field(discriminator="algorithm")]
    arms: Annotated[
        Annotated[Items[Arm], _COUNTED, LIST] | Annotated[dict[str, Arm], FAIL_FAST, _COUNTED, OBJECT],
        by_shape("a list of arms, or an object of arms keyed by name"),
    ]
    reward_range: RangeEnds = Field(default_factory=lambda: [0.0, 1.0])
    """The least and the most that one pull can pay. Default: [0, 1]."""
    floor: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The least probability of any arm. Above 0 it voids the bound."""
    seed: Seed | None = None
    """Needed with `keys`."""
    keys: Items[str] | None = None
    """Draw an arm for each, such as the id of a request. With the same probabilities, a key repeats its draw."""


class Choice(Reply):
    key: str
    action_index: NotRequired[int]
    action_name: NotRequired[str]
    probability: float
    """Of the arm drawn. Keep it for `weighted_loss`."""


class BanditReply(Reply):
    strategy: StrategyEcho
    probabilities: Shaped
    """In the shape of `arms`."""
    choices: list[Choice]
    """One for each of `keys`, in order."""
    regret_bound: float | None
    """For `tsallis_inf` with no floor: the most expected regret after these pulls, if each reward was known before
    the next pull, no arm joined, and the rewards did not depend on earlier choices."""
    warnings: list[Caution]


def plan(request: BanditRequest) -> Job[BanditReply]:
    names = ordered(request.arms) if isinstance(request.arms, dict) else None
    arms = [request.arms[name] for name in names or ()] if isinstance(request.arms, dict) else request.arms
    strategy, floor, keys = request.strategy, request.floor, request.keys or []
    _check_options(request)
    reward_range = LossRange.checked(request.reward_range, "reward_range")
    sums = _scaled(arms, names, reward_range, strategy.reads)

    def run() -> BanditReply:
        chances: list[float] = (floor + max(1 - len(arms) * floor, 0) * strategy.decide(sums)).tolist()
        shaped = shaped_like(dict.fromkeys(request.arms, 0.0), chances) if isinstance(request.arms, dict) else chances
        urn, bound = Urn(shaped), None if floor else strategy.bound(sums)
        places = (urn.place(f"{request.seed}:{key}") for key in keys)
        return {
            "strategy": strategy.model_dump(),
            "probabilities": shaped,
            "choices": [
                {"key": key, **urn.action(place), "probability": chances[place]}
                for key, place in zip(keys, places, strict=True)
            ],
            "regret_bound": None if bound is None else bound * reward_range.width,
            "warnings": _cautions(arms, strategy),
        }

    longest_name = max(map(len, map(to_json, names or [""])))
    seconds = strategy.cost(len(arms)) + prices.draws(len(keys)) + prices.names(len(keys) * longest_name)
    return Job(seconds, "Send fewer arms, or use tsallis_inf; or send fewer keys, and draw for yourself.", run)


def _check_options(request: BanditRequest) -> None:
    if (request.seed is None) != (request.keys is None):
        missing = "/seed" if request.seed is None else "/keys"
        raise Refusal("inconsistent_request", "keys and seed need each other. Send both, or neither.", missing)
    if len(request.arms) * request.floor > 1 + _ROUNDING:
        count = len(request.arms)
        detail = f"{count} arms cannot each have a probability of {request.floor:g}. Send a floor of 1/{count} or less."
        raise Refusal("inconsistent_request", detail, "/floor")


def _scaled(arms: list[Arm], names: list[str] | None, reward_range: LossRange, reads: str) -> Sums:
    def impossible(place: int, field: str, fault: str) -> Refusal:
        name = place if names is None else names[place]
        detail = f"Arm {quote(name) if isinstance(name, str) else name} has {field} {getattr(arms[place], field):.10g}"
        return Refusal("impossible_state", f"{detail}, {fault}", pointer(["arms", name, field]))

    pulls, rewards, losses = np.array([(arm.pulls, arm.reward, arm.weighted_loss) for arm in arms]).T
    for field, values in (("pulls", pulls), ("weighted_loss", losses)):
        if (place := first_true(values < 0)) is not None:
            raise impossible(place, field, "and no pulls give less than 0. Check how it is summed.")
    # A reward that is neither read nor sent need not fit the range.
    counts = np.array([reads == "reward" or "reward" in arm.model_fields_set for arm in arms])
    if (place := reward_range.first_outside(rewards * counts, pulls * counts)) is not None:
        low, high = (end * pulls[place] + 0 for end in reward_range)
        fault = f"and its {pulls[place]:.10g} pulls can pay from {low:.10g} to {high:.10g}."
        raise impossible(place, "reward", f"{fault} Count a pull when its reward is added, and check reward_range.")
    with np.errstate(over="ignore"):
        gaps: Floats = (losses - losses.min()) / reward_range.width
    return Sums(pulls, reward_range.scale(rewards, pulls), gaps)


def _cautions(arms: list[Arm], strategy: AnyBandit) -> list[Caution]:
    sent = {name for arm in arms for name in arm.model_fields_set}
    if strategy.reads in sent or not any(arm.reward or arm.weighted_loss for arm in arms):
        return []
    detail = f"{strategy.algorithm} reads {strategy.reads}, which no arm has, and ignores the sum sent in its place."
    return [{"code": "missing_sum", "detail": f"{detail} Send {strategy.reads}, or use the other algorithm."}]


BANDIT = Operation(
    BanditRequest,
    BanditReply,
    plan,
    example={
        "strategy": {"algorithm": "thompson"},
        "arms": {"red": {"pulls": 120, "reward": 31}, "blue": {"pulls": 95, "reward": 33}, "new": {}},
        "seed": 7,
        "keys": ["request-81", "request-82"],
    },
)
