"""The routes of the core as Python functions. Each takes its route's fields and returns its reply, with no server."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from horizonless.common.library import MAX_SECONDS, Json, answer, fields_of, refusing_like_a_route
from horizonless.core.function_audit import OwnStrategy, audit_function
from horizonless.core.routes.audit import AUDIT, AuditReply
from horizonless.core.routes.batch import BATCH, BatchReply
from horizonless.core.routes.guarantee import GUARANTEE, GuaranteeReply
from horizonless.core.routes.point import POINT, PointReply
from horizonless.core.routes.solve import SOLVE, SolveReply
from horizonless.core.routes.weights import WEIGHTS, WeightsReply
from horizonless_client import Estimate, Game
from horizonless_client.shared import conversions, values
from horizonless_client.shared.conversions import HorizonLike
from horizonless_client.shared.values import Rows, Values


@refusing_like_a_route
def weights(
    *,
    strategy: Json,
    cumulative_losses: Values,
    round: int,
    loss_range: Sequence[float] | None = None,
    own_loss: float | Values | None = None,
    available: Iterable[str | int] | None = None,
    seed: int | None = None,
    key: str | None = None,
    sticky: bool | None = None,
    prior: Values | None = None,
    estimate: Estimate | Json | None = None,
    max_seconds: float = MAX_SECONDS,
) -> WeightsReply:
    """Weights for the next round, as POST /v1/weights.

    Args:
        strategy: The algorithm and its parameters, such as {"algorithm": "anytime"}.
        cumulative_losses: Each action's total loss so far: a list or an array by position, or a mapping by name.
        round: The round about to be played, counted from 1.
        loss_range: The least and the most that an action can lose in one round. Default: (0, 1).
        own_loss: For scale_free, which needs it: your probabilities times the losses, summed over the same rounds.
            It is one number, or one for each action over the rounds in which that action was present.
        available: For scale_free: the names or positions of the actions to weigh. The others get 0.
        seed: Also draw an action at random. The same seed can be used in every round of a game.
        key: With `seed`: each key, such as the id of a request, gets a draw of its own.
        sticky: With `seed` and named actions: keep the action drawn, as far as the probabilities allow.
        prior: For exp_weights and scale_free: each action's weight before any loss, in any units.
        estimate: For minimax and fpl: give the mean of random playouts, in place of the exact answer. It is
            `Estimate(draws=10_000, seed=0)`, or a dict with those keys.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        `probabilities`, in the shape of the losses. With a seed, also `action_index` or `action_name`.

    >>> reply = weights(strategy={"algorithm": "anytime"}, cumulative_losses={"a": 2, "b": 3}, round=10)
    >>> {name: round(weight, 3) for name, weight in reply["probabilities"].items()}
    {'a': 0.591, 'b': 0.409}
    """
    game = conversions.weights(fields_of(locals()))
    return answer(WEIGHTS, _by_position_unless_mapping(game, cumulative_losses), max_seconds)


@refusing_like_a_route
def weights_batch(
    *,
    strategy: Json,
    games: Iterable[Game | Json],
    loss_range: Sequence[float] | None = None,
    max_seconds: float = MAX_SECONDS,
) -> BatchReply:
    """Weights for many games with one strategy, as POST /v1/weights/batch.

    Args:
        strategy: The algorithm and its parameters, such as {"algorithm": "anytime"}.
        games: Each has `cumulative_losses` and `round`, and may have `own_loss`, `available`, `seed`, `key`,
            `sticky` and `prior`.
        loss_range: The least and the most that an action can lose in one round. Default: (0, 1).
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        `results`, with one for each game, in order.

    >>> games = [{"cumulative_losses": [0, 0], "round": 1}, {"cumulative_losses": [0, 9], "round": 10}]
    >>> [game["probabilities"] for game in weights_batch(strategy={"algorithm": "anytime"}, games=games)["results"]]
    [[0.5, 0.5], [1.0, 0.0]]
    """
    fields = fields_of(locals())
    if values.is_collection(games):
        given = conversions.games(games)
        fields["games"] = [
            _by_position_unless_mapping(conversions.weights(game), game.get("cumulative_losses")) for game in given
        ]
    return answer(BATCH, fields, max_seconds)


@refusing_like_a_route
def point(
    *,
    strategy: Json,
    cumulative_gradient: Values,
    round: int,
    own_loss: float | None = None,
    radius: float | None = None,
    gradient_bound: float | None = None,
    max_seconds: float = MAX_SECONDS,
) -> PointReply:
    """The point to play in a ball, against linear losses, as POST /v1/point.

    Args:
        strategy: {"algorithm": "ball"}, with any `horizon`; or {"algorithm": "scale_free"}.
        cumulative_gradient: The sum of the loss vectors so far.
        round: The round about to be played, counted from 1.
        own_loss: For scale_free, which needs it: the sum of each round's point times its loss vector.
        radius: The radius of the ball, which is centred on 0. Default: 1.
        gradient_bound: The greatest Euclidean norm of one round's loss vector. Default: 1.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        `point`, in the shape of the gradient.

    >>> reply = point(strategy={"algorithm": "ball"}, cumulative_gradient=[3, 0], round=10)
    >>> [round(coordinate, 3) for coordinate in reply["point"]]
    [-0.632, 0.0]
    """
    request = conversions.point(fields_of(locals()))
    return answer(POINT, _by_position_unless_mapping(request, cumulative_gradient, "cumulative_gradient"), max_seconds)


@refusing_like_a_route
def guarantee(
    *,
    strategy: Json,
    actions: int,
    rounds: int,
    loss_range: Sequence[float] | None = None,
    best_loss: float | None = None,
    prior: Values | None = None,
    switches: int | None = None,
    radius: float | None = None,
    gradient_bound: float | None = None,
    max_seconds: float = MAX_SECONDS,
) -> GuaranteeReply:
    """The most regret that some rounds can bring, as POST /v1/guarantee.

    Args:
        strategy: The algorithm and its parameters, such as {"algorithm": "anytime"}.
        actions: The number of actions, or for ball the dimension.
        rounds: How many rounds are played.
        loss_range: The least and the most that an action can lose in one round. Default: (0, 1).
        best_loss: For first_order: the most that the best action loses in all.
        prior: For exp_weights and scale_free: each action's weight before any loss, in any units.
        switches: For fixed_share: compare with the best sequence of actions that changes at most this many times.
        radius: For a ball: its radius. With this or `gradient_bound`, scale_free plays in a ball.
        gradient_bound: For a ball: the greatest Euclidean norm of one round's loss vector.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        `regret_bound`, which is None if no theorem applies, and the `assumptions` that it rests on.

    >>> round(guarantee(strategy={"algorithm": "anytime"}, actions=10, rounds=10_000)["regret_bound"], 1)
    134.9
    """
    return answer(GUARANTEE, conversions.guarantee(fields_of(locals())), max_seconds)


@refusing_like_a_route
def solve(
    *,
    cumulative_losses: Values,
    round: int,
    horizon: HorizonLike,
    loss_space: str | Rows,
    max_seconds: float = MAX_SECONDS,
) -> SolveReply:
    """The exact value and an optimal play of a small game, as POST /v1/games/solve.

    Args:
        cumulative_losses: Each action's total loss so far: a list or an array by position, or a mapping by name.
        round: The round about to be played, counted from 1.
        horizon: The distribution of the last round, such as {"type": "fixed", "rounds": 4}.
        loss_space: What the adversary may play each round: "basis" (one action loses 1), "one_winner" (all but one lose
            1), "binary" (each loses 0 or 1), or a list of loss vectors.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        `value` and `probabilities`.

    >>> horizon = {"type": "fixed", "rounds": 3}
    >>> round(solve(cumulative_losses=[0, 0], round=1, horizon=horizon, loss_space="basis")["value"], 3)
    0.75
    """
    fields = fields_of(locals())
    labels = values.action_labels(cumulative_losses)
    # A Series or a record is sent as a list in its own order, so named loss vectors must be put in that order too.
    order = None if isinstance(cumulative_losses, Mapping) else labels
    return answer(SOLVE, _by_position_unless_mapping(conversions.solve(fields, order), cumulative_losses), max_seconds)


@refusing_like_a_route
def audit(
    *,
    strategy: Json | OwnStrategy,
    actions: int,
    rounds: int,
    loss_space: str | Rows,
    prior: Iterable[float] | None = None,
    max_seconds: float = MAX_SECONDS,
) -> AuditReply:
    """A strategy's exact worst case in a small game, as POST /v1/games/audit.

    Args:
        strategy: An algorithm and its parameters, or your own `function(cumulative_losses, round)` that returns
            probabilities. It gets an array, and the round from 1.
        actions: The number of actions.
        rounds: How many rounds are played.
        loss_space: What the adversary may play each round: "basis" (one action loses 1), "one_winner" (all but one lose
            1), "binary" (each loses 0 or 1), or a list of loss vectors.
        prior: For exp_weights: each action's weight before any loss, in any units.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        `worst_regret`, the `losses` that attain it, and `regret_bound`, which is None for a function.

    >>> reply = audit(strategy={"algorithm": "anytime"}, actions=2, rounds=9, loss_space="binary")
    >>> round(reply["worst_regret"], 3), round(reply["regret_bound"], 3)
    (1.716, 1.96)
    >>> audit(strategy=lambda losses, round: [0.5, 0.5], actions=2, rounds=9, loss_space="binary")["worst_regret"]
    4.5
    """
    fields = conversions.audit(fields_of(locals()))
    if callable(strategy):
        return cast(AuditReply, audit_function(fields.pop("strategy"), fields, max_seconds))
    return answer(AUDIT, fields, max_seconds)


def _by_position_unless_mapping(
    request: dict[str, Any], given: Any, field: str = "cumulative_losses"
) -> dict[str, Any]:
    """Drop the actions' names from a converted request, unless the caller gave `field` as a mapping.

    The library answers a Series or a record with a list in the same order. Its labels have by now served to match
    `prior`, `own_loss` and `available` to the actions, so all of those are rewritten by position. For example, the
    losses Series({"b": 3, "a": 2}) with available=["a"] become [3, 2] with available=[1].

    `given` is the field as the caller passed it. A sticky draw needs the names, so such a request keeps them.
    """
    named = request.get(field)
    if not isinstance(named, dict) or isinstance(given, Mapping) or request.get("sticky"):
        return request
    listed = dict(request)
    for name in (field, "prior", "own_loss"):
        if isinstance(request.get(name), dict) and request[name].keys() == named.keys():
            listed[name] = [request[name][action] for action in named]
    if isinstance(request.get("available"), list):
        places = {action: place for place, action in enumerate(named)}
        listed["available"] = [places.get(str(action), _unknown_action(action)) for action in request["available"]]
    return listed


def _unknown_action(action: Any) -> Any:
    """An entry of `available` that names no action, in a form that the route will refuse.

    It becomes text, so that a number cannot be mistaken for a position. A boolean is kept, so that the route can say
    that it does not take a mask.
    """
    return action if isinstance(action, bool) else str(action)
