"""`Client`, with one typed method for each route.

Each method gathers its arguments as the route's fields, converts them by shared/conversions.py, sends them through the
transport, and builds a result of results.py from the reply.
"""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from horizonless_client import table_calls
from horizonless_client.http_transport import TIMEOUT, HttpTransport
from horizonless_client.inputs import Estimate, Game
from horizonless_client.learner import Learner
from horizonless_client.results import (
    Algorithm,
    Audit,
    Bandit,
    Choice,
    Decision,
    Evaluation,
    Guarantee,
    Lift,
    Point,
    PolicyValue,
    Replay,
    Segment,
    Segments,
    Solution,
    Step,
    estimates_of,
    replay_from_json,
    required,
)
from horizonless_client.shared import combining, conversions, values
from horizonless_client.shared.combining import Combination
from horizonless_client.shared.conversions import HorizonLike, horizon_json, loss_json, strategy_json
from horizonless_client.shared.table_keywords import CombineKeywords, RowKeywords, with_keywords_documented
from horizonless_client.shared.transport import Transport
from horizonless_client.shared.values import Rows, Values, without_none
from horizonless_client.shared.warnings import emit_warnings

# What the adversary may play in a round: the name of a standard set of loss vectors, or the vectors themselves.
LossSpace = str | Rows


class Client:
    """A connection to the service. Threads may share one, and after a fork each process makes its own connections.

    A refusal raises `ApiError`, and no usable reply raises `TransportError`. In the examples of the methods,
    `client` is a `Client` of a running server.

    Args:
        url: Where the service is.
        api_key: The bearer token, if the service asks for one.
        timeout: Seconds, or a pair for connecting and for reading. Default: 3 and 90, or 300 for `combine`.
        retries: How often to try again after a failed connection, a broken reply, or a 502, 503 or 504.
        backoff: The first wait between tries, in seconds. It doubles each time.
        transport: Another way to reach the service, as `horizonless.local_client` uses. The other arguments are then
            ignored.

    >>> Client("http://127.0.0.1:8000")
    <Client of 127.0.0.1:8000>
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float | tuple[float, float] = TIMEOUT,
        retries: int = 5,
        backoff: float = 0.1,
        transport: Transport | None = None,
    ) -> None:
        self._transport = transport or HttpTransport(url, api_key, timeout, retries, backoff)

    def __repr__(self) -> str:
        return f"<Client of {self._transport.host}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. The end of a `with` block does this too.

        >>> Client().close()
        """
        self._transport.close()

    def weights(
        self,
        cumulative_losses: Values,
        round: int,
        *,
        algorithm: str = "exp_weights",
        horizon: HorizonLike | None = None,
        b: float | None = None,
        delay: int | None = None,
        loss_range: Sequence[float] | None = None,
        own_loss: float | Values | None = None,
        available: Iterable[str | int] | None = None,
        seed: int | None = None,
        key: str | None = None,
        sticky: bool | None = None,
        prior: Values | None = None,
        estimate: Estimate | Mapping[str, int] | None = None,
    ) -> Decision:
        """Weights for the next round.

        Args:
            cumulative_losses: Each action's total loss so far: a list or an array by position, or a mapping by name.
            round: The round about to be played, counted from 1.
            algorithm: The algorithm's name. `algorithms()` lists the names.
            horizon: The distribution of the last round, or that round as a number, if the algorithm takes one.
            b: The constant in the learning rate of exp_weights, or in the noise of fpl.
            delay: For exp_weights: the most rounds whose losses may still be missing from the cumulative losses.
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

        >>> decision = client.weights({"a": 2, "b": 3}, round=10, algorithm="anytime", seed=1)
        >>> round(decision.probabilities["a"], 3), decision.action
        (0.591, 'b')
        >>> decision = client.weights({"a": 4150, "b": 4320}, round=100, algorithm="scale_free", own_loss=4260)
        >>> round(decision.probabilities["a"], 3)
        0.812
        """
        body = {
            "strategy": strategy_json(algorithm, horizon, b=b, delay=delay),
            "cumulative_losses": cumulative_losses,
            "round": round,
            "loss_range": loss_range,
            "own_loss": own_loss,
            "available": available,
            "seed": seed,
            "key": key,
            "sticky": sticky,
            "prior": prior,
            "estimate": estimate,
        }
        return Decision.from_json(self._transport.json("/v1/weights", conversions.weights(body)))

    def weights_batch(
        self,
        games: Iterable[Game | Mapping[str, Any]],
        *,
        algorithm: str = "exp_weights",
        horizon: HorizonLike | None = None,
        b: float | None = None,
        delay: int | None = None,
        loss_range: Sequence[float] | None = None,
    ) -> list[Decision]:
        """A decision for each game, in order.

        Args:
            games: Each is a `Game`, or a mapping of its fields.
            algorithm: The algorithm's name. `algorithms()` lists the names.
            horizon: The distribution of the last round, or that round as a number, if the algorithm takes one.
            b: The constant in the learning rate of exp_weights, or in the noise of fpl.
            delay: For exp_weights: the most rounds whose losses may still be missing from the cumulative losses.
            loss_range: The least and the most that an action can lose in one round. Default: (0, 1).

        >>> games = [Game([0, 0], round=1), Game([0, 9], round=10)]
        >>> [decision.probabilities for decision in client.weights_batch(games, algorithm="anytime")]
        [[0.5, 0.5], [1.0, 0.0]]
        """
        sent = [conversions.weights(without_none(dict(game))) for game in conversions.games(games)]
        body = {
            "strategy": strategy_json(algorithm, horizon, b=b, delay=delay),
            "loss_range": loss_range,
            "games": sent,
        }
        reply = self._transport.json("/v1/weights/batch", body)
        return [
            Decision.from_json(result, strategy=required(reply, "strategy"), round=game["round"])
            for result, game in zip(required(reply, "results"), sent, strict=True)
        ]

    def point(
        self,
        cumulative_gradient: Values,
        round: int,
        *,
        algorithm: str = "ball",
        horizon: HorizonLike | None = None,
        own_loss: float | None = None,
        radius: float | None = None,
        gradient_bound: float | None = None,
    ) -> Point:
        """The point to play in a ball, against linear losses.

        Args:
            cumulative_gradient: The sum of the loss vectors so far.
            round: The round about to be played, counted from 1.
            algorithm: "ball" or "scale_free".
            horizon: The distribution of the last round, or that round as a number, if the algorithm takes one.
            own_loss: For scale_free, which needs it: the sum of each round's point times its loss vector.
            radius: The radius of the ball, which is centred on 0. Default: 1.
            gradient_bound: The greatest Euclidean norm of one round's loss vector. Default: 1.

        >>> [round(coordinate, 3) for coordinate in client.point([3, 0], round=10).point]
        [-0.632, 0.0]
        """
        body = {
            "strategy": strategy_json(algorithm, horizon),
            "cumulative_gradient": cumulative_gradient,
            "round": round,
            "own_loss": own_loss,
            "radius": radius,
            "gradient_bound": gradient_bound,
        }
        return Point.from_json(self._transport.json("/v1/point", conversions.point(body)))

    def guarantee(
        self,
        actions: int,
        rounds: int,
        *,
        algorithm: str = "exp_weights",
        horizon: HorizonLike | None = None,
        b: float | None = None,
        delay: int | None = None,
        loss_range: Sequence[float] | None = None,
        best_loss: float | None = None,
        switches: int | None = None,
        prior: Values | None = None,
        radius: float | None = None,
        gradient_bound: float | None = None,
    ) -> Guarantee:
        """The most regret that the algorithm can have after `rounds` rounds, and the assumptions of that bound.

        Args:
            actions: The number of actions, or for ball the dimension.
            rounds: How many rounds are played.
            algorithm: The algorithm's name. `algorithms()` lists the names.
            horizon: The distribution of the last round, or that round as a number, if the algorithm takes one.
            b: The constant in the learning rate of exp_weights, or in the noise of fpl.
            delay: For exp_weights: the most rounds whose losses may still be missing from the cumulative losses.
            loss_range: The least and the most that an action can lose in one round. Default: (0, 1).
            best_loss: For first_order: the most that the best action loses in all.
            switches: For fixed_share: compare with the best sequence of actions that changes at most this many times.
            prior: For exp_weights and scale_free: each action's weight before any loss, in any units.
            radius: For a ball: its radius. With this or `gradient_bound`, scale_free plays in a ball.
            gradient_bound: For a ball: the greatest Euclidean norm of one round's loss vector.

        >>> round(client.guarantee(actions=10, rounds=10_000, algorithm="anytime").regret_bound, 1)
        134.9
        """
        body = {
            "strategy": strategy_json(algorithm, horizon, b=b, delay=delay),
            "actions": actions,
            "rounds": rounds,
            "loss_range": loss_range,
            "best_loss": best_loss,
            "switches": switches,
            "prior": prior,
            "radius": radius,
            "gradient_bound": gradient_bound,
        }
        return Guarantee.from_json(self._transport.json("/v1/guarantee", conversions.guarantee(body)))

    def solve(self, cumulative_losses: Values, round: int, *, horizon: HorizonLike, loss_space: LossSpace) -> Solution:
        """The exact value and an optimal play of a small game.

        With named actions, name the entries of each loss vector too, or list them in the names' sorted order.

        Args:
            cumulative_losses: Each action's total loss so far: a list or an array by position, or a mapping by name.
            round: The round about to be played, counted from 1.
            horizon: The distribution of the last round, or that round as a number.
            loss_space: What the adversary may play each round: "basis" (one action loses 1), "one_winner" (all but one
                lose 1), "binary" (each loses 0 or 1), or a list of loss vectors.

        >>> round(client.solve([0, 0], round=1, horizon={"type": "fixed", "rounds": 3}, loss_space="basis").value, 3)
        0.75
        """
        body = {
            "cumulative_losses": cumulative_losses,
            "round": round,
            "horizon": horizon_json(horizon),
            "loss_space": loss_space,
        }
        return Solution.from_json(self._transport.json("/v1/games/solve", conversions.solve(body)))

    def audit(
        self,
        actions: int,
        rounds: int,
        *,
        loss_space: LossSpace,
        algorithm: str = "exp_weights",
        horizon: HorizonLike | None = None,
        b: float | None = None,
        delay: int | None = None,
        prior: Iterable[float] | None = None,
    ) -> Audit:
        """A strategy's exact worst-case regret, and a sequence of losses that attains it.

        Args:
            actions: The number of actions.
            rounds: How many rounds are played.
            loss_space: What the adversary may play each round: "basis" (one action loses 1), "one_winner" (all but one
                lose 1), "binary" (each loses 0 or 1), or a list of loss vectors.
            algorithm: The algorithm's name. `algorithms()` lists the names.
            horizon: The distribution of the last round, or that round as a number, if the algorithm takes one.
            b: The constant in the learning rate of exp_weights, or in the noise of fpl.
            delay: For exp_weights: the most rounds whose losses may still be missing from the cumulative losses.
            prior: For exp_weights: each action's weight before any loss, in any units.

        >>> round(client.audit(actions=2, rounds=9, loss_space="binary", algorithm="anytime").worst_regret, 3)
        1.716
        """
        strategy = strategy_json(algorithm, horizon, b=b, delay=delay)
        body = {"strategy": strategy, "actions": actions, "rounds": rounds, "loss_space": loss_space, "prior": prior}
        return Audit.from_json(self._transport.json("/v1/games/audit", conversions.audit(body)))

    def step(
        self,
        observations: Iterable[Mapping[str, Any]] = (),
        *,
        state: Mapping[str, Any] | None = None,
        algorithm: str | None = None,
        horizon: HorizonLike | None = None,
        b: float | None = None,
        delay: int | None = None,
        forget: float | None = None,
        loss: str | None = None,
        quantile: float | None = None,
        gradient_trick: bool | None = None,
        loss_range: Sequence[float] | None = None,
        feedback: str | None = None,
        experts: Iterable[str] | int | None = None,
        round: int | None = None,
        remove: Iterable[str] | None = None,
        next_forecasts: Values | None = None,
        available: Iterable[str | int] | None = None,
        seed: int | None = None,
        key: str | None = None,
        ticket: bool = False,
    ) -> Step:
        """Learn from some rounds, and return a state to send with the next call. `learner` keeps the state for you.

        Args:
            observations: The rounds to learn. Each has `losses`, `rewards`, or `forecasts` with an `outcome`. A round
                whose outcome came late has its `ticket` in place of the forecasts.
            state: The `state` of the last reply, unchanged. It records every setting.
            algorithm: Starts a learner, such as "auto". It is needed without a `state`.
            horizon: The distribution of the last round, or that round as a number, if the algorithm takes one.
            b: The constant in the learning rate of exp_weights, or in the noise of fpl.
            delay: For exp_weights: the most rounds whose losses may still be missing from the cumulative losses.
            forget: For ml_poly, adahedge and scale_free: the share of their memory that fades in each round.
            loss: How forecasts are scored: "square", which is the default, "absolute", "percentage", "log" or
                "pinball".
            quantile: The level of pinball loss, such as 0.9. Giving it selects pinball loss.
            gradient_trick: Compete with the best blend, and not only the best expert. Default: True. Only the
                algorithms that need no `loss_range` use it.
            loss_range: The range of one round's loss or reward. Default: (0, 1). auto, ml_poly, adahedge and
                scale_free need none.
            feedback: "losses", "rewards" or "forecasts". Default: the kind of the first observation.
            experts: The names of experts to add, or the count of experts if they have no names.
            round: The round of the first observation. It is checked against the state, to catch an observation that is
                sent twice or skipped.
            remove: The names of experts to drop.
            next_forecasts: The forecasts to combine for the next round. An expert without one gets no weight.
            available: The names or positions of the experts to weigh in the next round. Default: all.
            seed: Also draw an action at random. The same seed can be used in every round of a game.
            key: With `seed`: each key, such as the id of a request, gets a draw of its own.
            ticket: Also give a ticket for the next round, with which its outcome can be sent late.

        >>> first = client.step([{"forecasts": {"a": 10, "b": 20}, "outcome": 11}], algorithm="ml_poly")
        >>> client.step(state=first.state, next_forecasts={"a": 12, "b": 30}).forecast
        12.0
        """
        if algorithm is None and (horizon, b, delay, forget) != (None, None, None, None):
            raise ValueError("horizon, b, delay and forget belong to an algorithm. Name it too, or leave them out.")
        body = {
            "strategy": algorithm and strategy_json(algorithm, horizon, b=b, delay=delay, forget=forget),
            "state": state,
            "loss": loss_json(loss, quantile),
            "gradient_trick": gradient_trick,
            "loss_range": loss_range,
            "feedback": feedback,
            "experts": experts,
            "round": round,
            "observations": observations,
            "remove": remove,
            "next_forecasts": next_forecasts,
            "available": available,
            "seed": seed,
            "key": key,
            "ticket": ticket or None,
        }
        reply = self._transport.json("/v1/step", conversions.step(body))
        return Step.from_json(reply, warnings=emit_warnings(reply))

    def replay(
        self,
        forecasts: Rows | None = None,
        outcomes: Iterable[Any] | None = None,
        *,
        losses: Rows | None = None,
        rewards: Rows | None = None,
        strategies: Iterable[str | Mapping[str, Any]] = ("auto",),
        experts: Iterable[str] | None = None,
        loss: str | None = None,
        quantile: float | None = None,
        gradient_trick: bool | None = None,
        loss_range: Sequence[float] | None = None,
        update_every: int | None = None,
        delay: int | None = None,
        switches: int | None = None,
        trace: bool | None = None,
        **reading: Unpack[RowKeywords],
    ) -> Replay:
        """A backtest, which plays each round with what was known before it.

        A frame is read as the command reads a file: its dates set the order, and only experts' columns are used.

        Args:
            forecasts: A row for each round and a column for each expert, as lists, an array or a frame. NaN is an
                absent expert.
            outcomes: One for each row of `forecasts`. NaN or None is not known.
            losses: In place of `forecasts` and `outcomes`, in the shape of `forecasts`.
            rewards: As `losses`, but more is better.
            strategies: Each is an algorithm's name, or a mapping such as {"algorithm": "ml_poly", "forget": 0.01}.
            experts: A name for each column; or for a frame, the columns to use.
            loss: How forecasts are scored: "square", which is the default, "absolute", "percentage", "log" or
                "pinball".
            quantile: The level of pinball loss, such as 0.9. Giving it selects pinball loss.
            gradient_trick: Compete with the best blend, and not only the best expert. Default: True. Only the
                algorithms that need no `loss_range` use it.
            loss_range: The range of one round's loss or reward. Default: (0, 1). auto, ml_poly, adahedge and
                scale_free need none.
            update_every: Outcomes come in blocks of this many rounds.
            delay: Outcomes come this many rounds late.
            switches: Compare with the best sequence of actions that changes at most this many times.
            trace: Also give each round's probabilities, forecast and regret.
            reading: For a frame: `time`, `keep_order`, `dates` and `decimal`, as in `combine`.

        >>> backtest = client.replay([[10, 20], [12, 30]], [11, 13], strategies=["ml_poly"])
        >>> backtest.results[0].mean_loss, backtest.baselines.average.mean_loss
        (8.5, 40.0)
        """
        listed = [strategies] if isinstance(strategies, str) else strategies
        body: dict[str, Any] = {
            **reading,
            "strategies": [strategy_json(item) if isinstance(item, str) else strategy_json(**item) for item in listed],
            "experts": experts,
            "forecasts": forecasts,
            "outcomes": outcomes,
            "losses": losses,
            "rewards": rewards,
            "loss": loss_json(loss, quantile),
            "gradient_trick": gradient_trick,
            "loss_range": loss_range,
            "update_every": update_every,
            "delay": delay,
            "switches": switches,
            "trace": trace,
        }
        body = _with_rows_as_lists(conversions.replay(without_none(body)))
        with table_calls.raising_table_errors() if "table" in body else nullcontext():
            return replay_from_json(self._transport.json("/v1/replay", body))

    @with_keywords_documented
    def combine(self, cv: Any, future: Any = None, **keywords: Unpack[CombineKeywords]) -> Combination:
        """Combine each row of a table of forecasts with what was known when they were made.

        Args:
            cv: A pandas or polars frame, a pyarrow table or a dict of columns. It has a column of outcomes, and one for
                each model.
            future: More forecasts, with no outcome yet.

        Returns:
            A `Combination`. Its `frame` and `future` are the rows given, in the same kind of frame, with the column
            `combined` and any intervals and quantiles. `scores` compares that with each model. Print it to see how the
            table was read.

        >>> table = {"y": [10, 12, 11, None], "high": [12, 14, 13, 15], "good": [10.5, 12.5, 11.5, 13.5]}
        >>> result = client.combine(table, offset=False)
        >>> result.experts, [round(forecast, 1) for forecast in result.frame["combined"]]
        (['high', 'good'], [11.2, 12.7, 11.5, 13.5])
        """
        return combining.combine(cv, future, keywords, partial(table_calls.combine_tables, self._transport))

    def bandit(
        self,
        arms: Mapping[Any, Mapping[str, Any]] | Iterable[Mapping[str, Any]],
        algorithm: str | None = None,
        *,
        alpha: float | None = None,
        beta: float | None = None,
        reward_range: Sequence[float] | None = None,
        floor: float | None = None,
        caps: Values | None = None,
        seed: int | None = None,
        keys: Iterable[str] | None = None,
        sticky: bool | None = None,
    ) -> Bandit:
        """Probabilities when only the chosen action's reward is seen, and a choice for each key.

        Args:
            arms: Each arm's sums, as numbers or as lists by period: `pulls`, `reward` and `squares`; or for
                tsallis_inf, `weighted_loss`. A mapping names the arms, and a pandas frame has a row for each.
            algorithm: "tracking", "thompson" or "tsallis_inf". Default: tracking, or thompson if `alpha` or `beta` is
                given.
            alpha: For thompson: the prior's successes.
            beta: For thompson: the prior's failures.
            reward_range: The least and the most that one request can pay. Default: (0, 1).
            floor: The least probability of any arm.
            caps: The highest probability allowed for each arm that has a cap.
            seed: Needed with `keys`.
            keys: Draw an arm for each of these keys, such as the ids of requests.
            sticky: Draw so that a key, such as a user's id, keeps its arm as far as the probabilities allow.

        >>> arms = {"red": {"pulls": 60, "reward": 19}, "blue": {"pulls": 60, "reward": 12}}
        >>> reply = client.bandit(arms, "thompson", seed=7, keys=["request-81"])
        >>> round(reply.probabilities["red"], 3), reply.choices[0].action
        (0.925, 'red')
        """
        algorithm = algorithm or ("tracking" if alpha is None and beta is None else "thompson")
        body = {
            "strategy": strategy_json(algorithm, alpha=alpha, beta=beta),
            "arms": arms,
            "reward_range": reward_range,
            "floor": floor,
            "caps": caps,
            "seed": seed,
            "keys": keys,
            "sticky": sticky,
        }
        reply = self._transport.json("/v1/bandit", conversions.bandit(body))
        choices = list(map(Choice.from_json, required(reply, "choices")))
        estimates = estimates_of(reply)
        return Bandit.from_json(reply, estimates=estimates, choices=choices, warnings=emit_warnings(reply))

    def bandit_segments(
        self,
        segments: Mapping[Any, Mapping[Any, Mapping[str, Any]]],
        *,
        reward_range: Sequence[float] | None = None,
        floor: float | None = None,
        caps: Values | None = None,
    ) -> Segments:
        """Probabilities for each segment of the traffic. Segments learn from each other as far as their rewards agree.

        Args:
            segments: By name, each segment's arms, with sums as in `bandit`. An arm with no history is `{}`.
            reward_range: The least and the most that one request can pay. Default: (0, 1).
            floor: The least probability of any arm, in each segment.
            caps: By an arm's name, the highest probability allowed for it in each segment.

        >>> known = {"small": {"pulls": 40, "reward": 21}, "large": {"pulls": 55, "reward": 44}}
        >>> reply = client.bandit_segments({"de": known, "pl": {"small": {}, "large": {}}})
        >>> reply.segments["pl"].probabilities["large"] > 0.5
        True
        """
        body = {"segments": segments, "reward_range": reward_range, "floor": floor, "caps": caps}
        reply = self._transport.json("/v1/bandit/segments", conversions.bandit_segments(body))
        found = {
            name: Segment.from_json(segment, estimates=estimates_of(segment))
            for name, segment in required(reply, "segments").items()
        }
        return Segments(found, emit_warnings(reply))

    def evaluate(
        self,
        actions: Iterable[str | int],
        probabilities: Iterable[float],
        rewards: Iterable[float],
        policies: Mapping[str, Values],
        *,
        baseline: str | None = None,
        counts: Iterable[int] | None = None,
        reward_range: Sequence[float] | None = None,
        floor: float | None = None,
    ) -> Evaluation:
        """What other policies would have earned for each request, from a log.

        Args:
            actions: The action that was chosen in each row of the log.
            probabilities: The chance with which each row's action was chosen.
            rewards: Each row's reward.
            policies: By name, each policy's chances by action, or its chance of each row's action.
            baseline: The name of one of `policies`. Every other policy then gets a `lift` over it, with a verdict.
            counts: How many equal requests each row stands for. Default: one.
            reward_range: The least and the most that one request can pay. Default: (0, 1).
            floor: The least chance that any of the policies' actions had in any row. It can narrow the intervals.

        >>> found = client.evaluate(["a", "b"], [0.5, 0.5], [0.8, 0.2], {"always_a": {"a": 1}}, counts=[900, 900])
        >>> round(found.policies["always_a"].estimate, 3)
        0.8
        """
        log = {"actions": actions, "probabilities": probabilities, "rewards": rewards, "counts": counts}
        body = log | {"policies": policies, "baseline": baseline, "reward_range": reward_range, "floor": floor}
        reply = self._transport.json("/v1/evaluate", conversions.evaluate(body))
        found = {
            name: PolicyValue.from_json(policy, lift=Lift.from_optional(policy.get("lift")))
            for name, policy in required(reply, "policies").items()
        }
        return Evaluation.from_json(reply, policies=found, warnings=emit_warnings(reply))

    def learner(
        self,
        experts: Iterable[str] | int | None = None,
        *,
        algorithm: str = "auto",
        horizon: HorizonLike | None = None,
        b: float | None = None,
        delay: int | None = None,
        forget: float | None = None,
        loss: str | None = None,
        quantile: float | None = None,
        gradient_trick: bool | None = None,
        loss_range: Sequence[float] | None = None,
        rewards: bool = False,
    ) -> Learner:
        """A new learner, which carries its state for you.

        Args:
            experts: The experts' names, or their count. Default: the experts of the first observation.
            algorithm: The algorithm's name. `algorithms()` lists the names.
            horizon: The distribution of the last round, or that round as a number, if the algorithm takes one.
            b: The constant in the learning rate of exp_weights, or in the noise of fpl.
            delay: For exp_weights: the most rounds whose losses may still be missing from the cumulative losses.
            forget: For ml_poly, adahedge and scale_free: the share of their memory that fades in each round.
            loss: How forecasts are scored: "square", which is the default, "absolute", "percentage", "log" or
                "pinball".
            quantile: The level of pinball loss, such as 0.9. Giving it selects pinball loss.
            gradient_trick: Compete with the best blend, and not only the best expert. Default: True. Only the
                algorithms that need no `loss_range` use it.
            loss_range: The range of one round's loss or reward. Default: (0, 1). auto, ml_poly, adahedge and
                scale_free need none.
            rewards: The learner is sent rewards, of which more is better.

        >>> client.learner(["a", "b"]).probabilities
        {'a': 0.5, 'b': 0.5}
        """
        names = values.expert_names(experts) if isinstance(experts, Iterable) else None
        first = self.step(
            algorithm=algorithm,
            horizon=horizon,
            b=b,
            delay=delay,
            forget=forget,
            loss=loss,
            quantile=quantile,
            gradient_trick=gradient_trick,
            loss_range=loss_range,
            feedback="rewards" if rewards else None,
            experts=experts if names is None else names,
        )
        return Learner(self.step, first, names)

    def resume_learner(self, state: Mapping[str, Any], *, order: Iterable[str] | None = None) -> Learner:
        """A learner that goes on from a saved state.

        Args:
            state: The `state` of a learner, a step or a replay's result.
            order: The experts' names, in the order of any lists that you will send. A state keeps no order.

        >>> client.resume_learner(client.replay(losses=[[0, 1], [0, 1]]).results[0].state)
        <Learner auto in round 3>
        """
        latest = self.step(state=state)
        names = None if order is None else values.unique_names(order)
        if names is not None and sorted(names) != latest.state["experts"]:
            raise ValueError("order must list each of the learner's experts, and no other name.")
        return Learner(self.step, latest, names)

    def load_learner(self, path: str | os.PathLike[str], *, order: Iterable[str] | None = None) -> Learner:
        """The learner that `Learner.save` wrote.

        Args:
            path: The file that holds the learner's state.
            order: The experts' names, in the order of any lists that you will send. A state keeps no order.

        >>> client.learner(["a", "b"]).save("learner.json")
        >>> client.load_learner("learner.json", order=["b", "a"]).probabilities
        {'b': 0.5, 'a': 0.5}
        """
        return self.resume_learner(json.loads(Path(path).read_bytes()), order=order)

    def algorithms(self) -> list[Algorithm]:
        """Each algorithm that the server has, with its routes and parameters.

        >>> next(entry.defaults for entry in client.algorithms() if entry.algorithm == "near_minimax")
        {'horizon': {'type': 'power_law', 'd': 2.35}}
        """
        return [Algorithm.from_json(entry) for entry in required(self._transport.json("/v1/algorithms"), "algorithms")]

    def health(self) -> bool:
        """Check that the service is up. This returns True, or raises if the service cannot be reached.

        >>> client.health()
        True
        """
        return bool(required(self._transport.json("/healthz"), "status") == "ok")

    def metrics(self) -> str:
        """The server's metrics, as Prometheus text.

        >>> "horizonless_requests_total" in client.metrics()
        True
        """
        return self._transport.send("/metrics").decode()

    def openapi(self) -> str:
        """The server's OpenAPI spec, as YAML.

        >>> "/v1/weights" in client.openapi()
        True
        """
        return self._transport.send("/openapi.yaml").decode()


def _with_rows_as_lists(request: dict[str, Any]) -> dict[str, Any]:
    """Convert the arrays and the `Frame` that `conversions.replay` leaves in a request to lists, with None for NaN."""
    for field in {*conversions.ROW_FIELDS, "outcomes"} & request.keys():
        request[field] = values.array_as_json(request[field])
    if "table" in request:
        request["table"] = request["table"].as_lists()
    return request
