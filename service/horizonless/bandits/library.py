"""The routes of the bandits as Python functions. Each takes its route's fields and returns its reply."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from horizonless.bandits.routes.bandit import BANDIT, BanditReply
from horizonless.bandits.routes.evaluate import EVALUATE, EvaluateReply
from horizonless.bandits.routes.segments import SEGMENTS, SegmentsReply
from horizonless.common.library import MAX_SECONDS, Json, answer, fields_of, refusing_like_a_route
from horizonless_client.shared import conversions
from horizonless_client.shared.values import Values


@refusing_like_a_route
def bandit(
    *,
    strategy: Json,
    arms: Mapping[Any, Json] | Iterable[Json],
    reward_range: Sequence[float] | None = None,
    floor: float | None = None,
    caps: Values | None = None,
    seed: int | None = None,
    keys: Iterable[str] | None = None,
    sticky: bool | None = None,
    max_seconds: float = MAX_SECONDS,
) -> BanditReply:
    """Probabilities when only the chosen action's reward is seen, as POST /v1/bandit.

    Args:
        strategy: Its `algorithm` is "tracking", "thompson" or "tsallis_inf".
        arms: Each arm's sums, as numbers or as lists by period: `pulls`, `reward` and `squares`; or for tsallis_inf,
            `weighted_loss`. A mapping names the arms, and a pandas frame has a row for each.
        reward_range: The least and the most that one request can pay. Default: (0, 1).
        floor: The least probability of any arm.
        caps: The highest probability allowed for each arm that has a cap.
        seed: Needed with `keys`.
        keys: Draw an arm for each of these keys, such as the ids of requests.
        sticky: Draw so that a key, such as a user's id, keeps its arm as far as the probabilities allow.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        `probabilities`, each arm's mean in `estimates`, and in `choices` an arm for each key.

    >>> arms = {"red": {"pulls": 60, "reward": 19}, "blue": {"pulls": 60, "reward": 12}}
    >>> round(bandit(strategy={"algorithm": "thompson"}, arms=arms)["probabilities"]["red"], 3)
    0.925
    """
    return answer(BANDIT, conversions.bandit(fields_of(locals())), max_seconds)


@refusing_like_a_route
def bandit_segments(
    *,
    segments: Mapping[Any, Mapping[Any, Json]],
    strategy: Json | None = None,
    reward_range: Sequence[float] | None = None,
    floor: float | None = None,
    caps: Values | None = None,
    max_seconds: float = MAX_SECONDS,
) -> SegmentsReply:
    """Probabilities for each segment of the traffic, as POST /v1/bandit/segments.

    Args:
        segments: By name, each segment's arms, with sums as in `bandit`. One with no history has `{}` for each arm.
        strategy: Its `algorithm` is "tracking", which is the default.
        reward_range: The least and the most that one request can pay. Default: (0, 1).
        floor: The least probability of any arm, in each segment.
        caps: By an arm's name, the highest probability allowed for it in each segment.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        In `segments`, each one's `probabilities` and `estimates`.

    >>> known = {"small": {"pulls": 40, "reward": 21}, "large": {"pulls": 55, "reward": 44}}
    >>> reply = bandit_segments(segments={"de": known, "pl": {"small": {}, "large": {}}})
    >>> reply["segments"]["pl"]["probabilities"]["large"] > 0.5
    True
    """
    return answer(SEGMENTS, conversions.bandit_segments(fields_of(locals())), max_seconds)


@refusing_like_a_route
def evaluate(
    *,
    actions: Iterable[str | int],
    probabilities: Iterable[float],
    rewards: Iterable[float],
    policies: Mapping[str, Values],
    baseline: str | None = None,
    counts: Iterable[int] | None = None,
    reward_range: Sequence[float] | None = None,
    floor: float | None = None,
    max_seconds: float = MAX_SECONDS,
) -> EvaluateReply:
    """What other policies would have earned for each request, from a log, as POST /v1/evaluate.

    Args:
        actions: The action that was chosen in each row of the log.
        probabilities: The chance with which each row's action was chosen.
        rewards: Each row's reward.
        policies: By name, each policy's chances by action, or its chance of each row's action.
        baseline: The name of one of `policies`. Every other policy then gets a `lift` over it, with a verdict.
        counts: How many equal requests each row stands for. Default: one.
        reward_range: The least and the most that one request can pay. Default: (0, 1).
        floor: The least chance that any of the policies' actions had in any row. It can narrow the intervals.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        In `policies`, each one's `estimate`, with an interval from `low` to `high`.

    >>> log = {"actions": ["a", "b"], "probabilities": [0.5, 0.5], "rewards": [0.8, 0.2], "counts": [900, 900]}
    >>> round(evaluate(**log, policies={"always_a": {"a": 1}})["policies"]["always_a"]["estimate"], 3)
    0.8
    """
    return answer(EVALUATE, conversions.evaluate(fields_of(locals())), max_seconds)
