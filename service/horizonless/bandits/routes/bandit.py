"""POST /v1/bandit."""

from collections.abc import Mapping
from typing import Annotated, Any, NotRequired, cast

from pydantic import Field
from pydantic_core import to_json

from horizonless.bandits import costs
from horizonless.bandits.algorithms import AnyBandit, max_reallocations, with_floor_and_caps
from horizonless.bandits.routes.arms import (
    COUNTED,
    Arm,
    ArmEstimate,
    SentArms,
    ignored_periods_warnings,
    in_units,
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
from horizonless.common.names import Shaped, ordered, shaped_like
from horizonless.common.operation import Job, Operation, Reply
from horizonless.common.warnings import ApiWarning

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
        Annotated[Items[Arm], COUNTED, LIST] | Annotated[dict[str, Arm], FAIL_FAST, COUNTED, OBJECT],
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
    names = ordered(request.arms) if isinstance(request.arms, dict) else None
    by_key: Mapping[Any, Arm] = request.arms if isinstance(request.arms, dict) else dict(enumerate(request.arms))
    arms = SentArms([by_key[key] for key in names or by_key], [("arms", key) for key in names or by_key])
    strategy = request.strategy
    floor = request.floor
    keys = request.keys or []
    count = len(request.arms)
    _check_draws(request)
    check_floor(count, floor)
    reward_range = LossRange.checked(request.reward_range, "reward_range")
    caps = _caps(request)
    periods = arms.periods()

    def run() -> BanditReply:
        # Arms with no sums take no room in the body, so the cost is estimated before the arrays.
        sums = arms.sums(periods, reward_range, strategy.reads)
        decision = strategy.decide(sums)
        warnings = wrong_sum_warnings(arms, strategy) + ignored_periods_warnings(arms, decision.ignored)
        chances: list[float] = with_floor_and_caps(decision, count, floor, caps).tolist()
        shaped = shaped_like(dict.fromkeys(request.arms, 0.0), chances) if isinstance(request.arms, dict) else chances
        sampler = StickySampler(shaped) if request.sticky else Sampler(shaped)
        places = (sampler.place(f"{request.seed}:{key}") for key in keys)
        bound = None if floor or caps is not None or warnings else strategy.bound(sums)
        reply: dict[str, Any] = {"strategy": strategy.model_dump(), "probabilities": shaped}
        if decision.estimates is not None:
            listed = in_units(decision.estimates, reward_range)
            reply["estimates"] = (
                listed if names is None else dict.fromkeys(by_key) | dict(zip(names, listed, strict=True))
            )
        reply["choices"] = [
            {"key": key, **sampler.action(place), "probability": chances[place]}
            for key, place in zip(keys, places, strict=True)
        ]
        return cast(BanditReply, reply | {"regret_bound": bound and bound * reward_range.width, "warnings": warnings})

    longest_name = max(map(len, map(to_json, names or [""])))
    seconds = costs.reading_sums(count, periods) + costs.with_reallocations(
        strategy.cost(count, periods), max_reallocations(caps, floor)
    )
    seconds += costs.draws(len(keys)) + names_cost(len(keys) * longest_name)
    if request.sticky:
        seconds += hashes_cost(len(keys) * count, len(keys) * sum(map(len, map(to_json, names or ()))))
    return Job(seconds, "Send fewer arms or periods, or use tsallis_inf; or fewer keys, and draw for yourself.", run)


def _check_draws(request: BanditRequest) -> None:
    if (request.seed is None) != (request.keys is None):
        missing = "/seed" if request.seed is None else "/keys"
        raise Refusal("inconsistent_request", "keys and seed need each other. Send both, or neither.", missing)
    if request.sticky:
        check_sticky(isinstance(request.arms, dict), "arms")


def _caps(request: BanditRequest) -> Floats | None:
    """In the arms' order. None if no arm has one."""
    arms = request.arms
    given = request.caps
    if not given:
        return None
    if isinstance(arms, dict) != isinstance(given, dict) or (isinstance(given, list) and len(given) != len(arms)):
        detail = "caps must have the shape of arms: an object with their names, or a list with an entry for each."
        raise Refusal("inconsistent_request", detail, "/caps")
    by_key: Mapping[Any, float | None] = given if isinstance(given, dict) else dict(enumerate(given))
    check_caps(by_key, arms if isinstance(arms, dict) else by_key, request.floor)
    return caps_in_order(by_key, ordered(arms) if isinstance(arms, dict) else by_key)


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
