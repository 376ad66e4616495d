"""POST /v1/bandit: probabilities for the next pulls, and draws from them."""

from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, TypeVar, cast

from pydantic import Field
from pydantic_core import to_json

from horizonless.bandits import costs
from horizonless.bandits.algorithms import AnyBandit
from horizonless.bandits.algorithms.caps import max_reallocations, with_floor_and_caps
from horizonless.bandits.routes.arms import (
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
from horizonless.common.costs import hashes_cost, names_cost
from horizonless.common.draws import Sampler, StickySampler, check_sticky
from horizonless.common.errors import Refusal
from horizonless.common.fields import StrategyEcho
from horizonless.common.loss_range import LossRange
from horizonless.common.models import FAIL_FAST, LIST, OBJECT, Items, Model, RangeEnds, Seed, by_shape
from horizonless.common.names import Shaped, ordered
from horizonless.common.operation import Job, Operation, Reply
from horizonless.common.warnings import ApiWarning

T = TypeVar("T")

_Caps = Annotated[
    Annotated[Items[Cap], LIST] | Annotated[dict[str, Cap], FAIL_FAST, OBJECT],
    by_shape("a list of caps, or an object of caps keyed by name"),
]


class BanditRequest(Model):
    """Probabilities for the next pulls, when only the chosen action's reward is seen.

    The caller keeps sums, which any database can add to atomically, so any number of callers can share one game.
    """

    strategy: Annotated[AnyBandit, Field(discriminator="algorithm")]
    arms: Annotated[
        Annotated[Items[Arm], ONE_TO_MAX_ARMS, LIST] | Annotated[dict[str, Arm], FAIL_FAST, ONE_TO_MAX_ARMS, OBJECT],
        by_shape("a list of arms, or an object of arms keyed by name"),
    ]
    reward_range: RangeEnds = Field(default_factory=lambda: [0.0, 1.0])
    """The least and the most that one pull can pay. Default: [0, 1]."""
    floor: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The least probability of any arm: P becomes floor + (1 − N · floor) P. Above 0 it voids the bound."""
    caps: _Caps | None = None
    """The most probability of each arm, in the shape of `arms`. One that is left out or null has no cap.

    The excess goes to the others in proportion to what they have above the floor, or evenly if they have none. If
    they have under 5% together, it goes by their chances among themselves. Caps void the bound.
    """
    seed: Seed | None = None
    """Needed with `keys`."""
    keys: Items[str] | None = None
    """Draw an arm for each, such as the id of a request. With the same probabilities, a key repeats its draw."""
    sticky: bool = False
    """Draw so that a key, such as a user's id, keeps its arm as far as the probabilities allow. It needs named arms."""


class Choice(Reply):
    key: str
    action_index: NotRequired[int]
    action_name: NotRequired[str]
    probability: float
    """Of the arm drawn. Keep it for /v1/evaluate, and for `weighted_loss`."""


class BanditReply(Reply):
    strategy: StrategyEcho
    probabilities: Shaped
    """In the shape of `arms`."""
    estimates: NotRequired[list[ArmEstimate] | dict[str, ArmEstimate]]
    """For `tracking` and `thompson`, in the shape of `arms`."""
    choices: list[Choice]
    """One for each of `keys`, in order."""
    regret_bound: float | None
    """For `tsallis_inf` with no floor or cap: the most expected regret after these pulls, if each reward was known
    before the next pull, no arm joined, and the rewards did not depend on earlier choices."""
    warnings: list[ApiWarning]


def plan(request: BanditRequest) -> Job[BanditReply]:
    """Check the request's shape and estimate its cost. The job checks the sums, decides, and draws for each key."""
    arms_by_key = _by_name_or_index(request.arms)
    # Named arms are taken in the order of their names, so that the order of a JSON object changes no draw.
    arm_keys: list[Any] = ordered(request.arms) if isinstance(request.arms, dict) else list(arms_by_key)
    arms = SentArms([arms_by_key[key] for key in arm_keys], [("arms", key) for key in arm_keys])
    _check_draws(request)
    check_floor(len(arm_keys), request.floor)
    reward_range = LossRange.checked(request.reward_range, "reward_range")
    caps = _checked_caps(request, arm_keys)
    periods = arms.count_periods()

    def run() -> BanditReply:
        # Arms with no sums take no room in the body, so the arrays are made only once their cost is accepted.
        sums = arms.to_sums(periods, reward_range, request.strategy.reads)
        allocation = request.strategy.decide(sums)
        probabilities = with_floor_and_caps(allocation, len(arm_keys), request.floor, caps).tolist()
        warnings = wrong_sum_warnings(arms, request.strategy) + ignored_periods_warnings(arms, allocation.ignored)
        reply: dict[str, Any] = {
            "strategy": request.strategy.model_dump(),
            "probabilities": _in_the_shape_of_arms(request, probabilities),
        }
        if allocation.estimates is not None:
            reply["estimates"] = _in_the_shape_of_arms(request, estimates_for_reply(allocation.estimates, reward_range))
        reply["choices"] = _draw(request, probabilities)
        reply["regret_bound"] = None
        # The bound is for the bandit's own probabilities, from sums that raised no doubt.
        is_unconstrained = request.floor == 0 and caps is None
        if is_unconstrained and not warnings and (bound := request.strategy.bound(sums)) is not None:
            reply["regret_bound"] = bound * reward_range.width
        reply["warnings"] = warnings
        return cast(BanditReply, reply)

    remedy = "Send fewer arms or periods, or use tsallis_inf; or fewer keys, and draw for yourself."
    return Job(_estimated_seconds(request, periods, caps), remedy, run)


def _estimated_seconds(request: BanditRequest, periods: int, caps: Floats | None) -> float:
    """The cost of reading the sums, of deciding, with any repeats that the caps cause, and of the draws."""
    arm_count = len(request.arms)
    draw_count = len(request.keys or ())
    names = list(request.arms) if isinstance(request.arms, dict) else [""]
    name_sizes = [len(to_json(name)) for name in names]
    one_decision = request.strategy.cost(arm_count, periods)
    seconds = costs.reading_sums(arm_count, periods)
    seconds += costs.with_reallocations(one_decision, max_reallocations(caps, request.floor))
    # Each choice in the reply repeats an arm's name.
    seconds += costs.draws(draw_count) + names_cost(draw_count * max(name_sizes))
    if request.sticky:
        # A sticky draw hashes its key with the name of every arm.
        seconds += hashes_cost(draw_count * arm_count, draw_count * sum(name_sizes))
    return seconds


def _draw(request: BanditRequest, probabilities: list[float]) -> list[dict[str, Any]]:
    """A `Choice` for each of the request's keys."""
    sampler_type = StickySampler if request.sticky else Sampler
    sampler = sampler_type(_in_the_shape_of_arms(request, probabilities))
    choices = []
    for key in request.keys or ():
        arm = sampler.place(f"{request.seed}:{key}")
        choices.append({"key": key, **sampler.action(arm), "probability": probabilities[arm]})
    return choices


def _by_name_or_index(values: list[T] | dict[str, T]) -> Mapping[Any, T]:
    """A list as a dict by index, so that named and unnamed arms can be handled alike."""
    return values if isinstance(values, dict) else dict(enumerate(values))


def _in_the_shape_of_arms(request: BanditRequest, values: list[T]) -> list[T] | dict[str, T]:
    """A value for each arm, as a list or by name, like the arms of the request.

    For named arms, `values` must be in the sorted order of the names.
    """
    if isinstance(request.arms, list):
        return values
    return in_the_order_sent(request.arms, values)


def _check_draws(request: BanditRequest) -> None:
    """Refuse `seed` without `keys` or the reverse, and a sticky draw among arms that have no names."""
    if (request.seed is None) != (request.keys is None):
        missing = "/seed" if request.seed is None else "/keys"
        raise Refusal("inconsistent_request", "keys and seed need each other. Send both, or neither.", missing)
    if request.sticky:
        check_sticky(isinstance(request.arms, dict), "arms")


def _checked_caps(request: BanditRequest, arm_keys: list[Any]) -> Floats | None:
    """The caps in the order of `arm_keys`, or None if no arm has one."""
    if not request.caps:
        return None
    if isinstance(request.arms, dict):
        has_the_shape = isinstance(request.caps, dict)
    else:
        has_the_shape = isinstance(request.caps, list) and len(request.caps) == len(request.arms)
    if not has_the_shape:
        detail = "caps must have the shape of arms: an object with their names, or a list with an entry for each."
        raise Refusal("inconsistent_request", detail, "/caps")
    caps_by_key = _by_name_or_index(request.caps)
    check_caps(caps_by_key, set(arm_keys), request.floor)
    return caps_in_order(caps_by_key, arm_keys)


BANDIT = Operation(
    path="/v1/bandit",
    name="bandit",
    summary="Probabilities from the rewards of chosen actions",
    request=BanditRequest,
    reply=BanditReply,
    plan=plan,
    example={
        "strategy": {"algorithm": "tracking"},
        "arms": {
            "red": {"pulls": [60, 60], "reward": [19, 12]},
            "blue": {"pulls": [40, 55], "reward": [13, 20]},
            "new": {},
        },
        "caps": {"new": 0.1},
        "seed": 7,
        "keys": ["request-81", "request-82"],
    },
)
