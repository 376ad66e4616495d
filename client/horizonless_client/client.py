"""One typed method for each route."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self, Unpack

from horizonless_client import combining, table_calls, values
from horizonless_client.combining import Combination
from horizonless_client.frames import replay_table
from horizonless_client.inputs import Estimate, Game, HorizonLike, horizon_json, loss_json, strategy_json
from horizonless_client.learner import Learner
from horizonless_client.results import (
    Algorithm,
    Audit,
    Bandit,
    Choice,
    Decision,
    Evaluation,
    Guarantee,
    Point,
    PolicyValue,
    Replay,
    Solution,
    Step,
    cautions,
    replay_from_json,
    required,
)
from horizonless_client.table_keywords import CombineKeywords, RowKeywords
from horizonless_client.transport import TIMEOUT, HttpTransport, Transport, without_none
from horizonless_client.values import Rows, Values

LossSpace = str | Rows


class Client:
    """A connection to the service. Threads may share one, and after a fork each process makes its own connections.

    `timeout` is in seconds, or a pair for connecting and for reading: by default 3 and 90, or 300 for `combine`. A
    failed connection, a broken reply and a 502, 503 or 504 are tried again up to `retries` times, after waits that
    double from `backoff` seconds. A `transport` takes the place of HTTP, and of all the other arguments.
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
        seed: int | None = None,
        key: str | None = None,
        prior: Values | None = None,
        estimate: Estimate | Mapping[str, int] | None = None,
    ) -> Decision:
        """Weights for `round`, the round about to be played, counted from 1."""
        body = {
            "strategy": strategy_json(algorithm, horizon, b=b, delay=delay),
            "cumulative_losses": values.per_action(cumulative_losses),
            "round": round,
            "loss_range": loss_range,
            "seed": seed,
            "key": key,
            "prior": None if prior is None else values.per_action(prior),
            "estimate": vars(estimate) if isinstance(estimate, Estimate) else estimate,
        }
        return Decision.from_json(self._transport.json("/v1/weights", body))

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
        """A decision for each game, in order."""
        sent = [without_none(vars(game if isinstance(game, Game) else Game(**game))) for game in games]
        for game in sent:
            game |= {name: values.per_action(game[name]) for name in ("cumulative_losses", "prior") if name in game}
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
        radius: float | None = None,
        gradient_bound: float | None = None,
    ) -> Point:
        """The point to play in a ball, against linear losses."""
        body = {
            "strategy": strategy_json(algorithm, horizon),
            "cumulative_gradient": values.per_action(cumulative_gradient),
            "round": round,
            "radius": radius,
            "gradient_bound": gradient_bound,
        }
        return Point.from_json(self._transport.json("/v1/point", body))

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
        prior: Iterable[float] | None = None,
        radius: float | None = None,
        gradient_bound: float | None = None,
    ) -> Guarantee:
        """The most regret that `rounds` rounds can bring, and what that rests on."""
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
        return Guarantee.from_json(self._transport.json("/v1/guarantee", body))

    def solve(self, cumulative_losses: Values, round: int, *, horizon: HorizonLike, loss_space: LossSpace) -> Solution:
        """The exact value and an optimal play of a small game.

        With named actions, name the entries of each loss vector too, or list them in the names' sorted order.
        """
        losses = values.per_action(cumulative_losses)
        body = {
            "cumulative_losses": losses,
            "round": round,
            "horizon": horizon_json(horizon),
            "loss_space": _loss_space(loss_space, sorted(losses) if isinstance(losses, dict) else None),
        }
        return Solution.from_json(self._transport.json("/v1/games/solve", body))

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
        """A strategy's exact worst-case regret, and a sequence of losses that attains it."""
        strategy = strategy_json(algorithm, horizon, b=b, delay=delay)
        body = {"strategy": strategy, "actions": actions, "rounds": rounds, "loss_space": _loss_space(loss_space, None)}
        return Audit.from_json(self._transport.json("/v1/games/audit", body | {"prior": prior}))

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
        """Learn from some rounds, with a state that you carry. `learner` carries it for you."""
        if algorithm is None and (horizon, b, delay, forget) != (None, None, None, None):
            raise ValueError("horizon, b, delay and forget belong to an algorithm. Name it too, or leave them out.")
        joining = values.expert_names(experts) if isinstance(experts, Iterable) else experts
        known = (state or {}).get("experts") or joining
        body = {
            "strategy": algorithm and strategy_json(algorithm, horizon, b=b, delay=delay, forget=forget),
            "state": state,
            "loss": loss_json(loss, quantile),
            "gradient_trick": gradient_trick,
            "loss_range": loss_range,
            "feedback": feedback,
            "experts": joining,
            "round": round,
            "observations": [values.observation(observation, known) for observation in observations],
            "remove": None if remove is None else values.names(remove),
            "next_forecasts": None if next_forecasts is None else values.per_expert(next_forecasts, known),
            "available": None if available is None else values.available(available, known),
            "seed": seed,
            "key": key,
            "ticket": ticket or None,
        }
        reply = self._transport.json("/v1/step", body)
        return Step.from_json(reply, warnings=cautions(reply))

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
        """A backtest on `forecasts` with `outcomes`, or on `losses` or `rewards`. NaN is an absent expert.

        A strategy is an algorithm's name, or a mapping such as {"algorithm": "ml_poly", "forget": 0.01}. The service
        reads a frame as the command reads a file, and `reading` overrides its guesses.
        """
        names: Any = None if experts is None else values.names(experts)
        body: dict[str, Any] = dict(reading)
        for field, rows in (("forecasts", forecasts), ("losses", losses), ("rewards", rewards)):
            if rows is not None and "table" not in body and (found := replay_table(rows, outcomes, names)):
                body, names = body | {"table": found[0].as_lists(), "cells": field}, found[1]
            elif rows is not None:
                table, names = values.table(rows, names)
                body[field] = values.with_nulls(table)
        listed = [strategies] if isinstance(strategies, str) else strategies
        body |= {
            "strategies": [strategy_json(each) if isinstance(each, str) else strategy_json(**each) for each in listed],
            "experts": names,
            "outcomes": None if outcomes is None else values.with_nulls(values.outcomes(outcomes, forecasts)),
            "loss": loss_json(loss, quantile),
            "gradient_trick": gradient_trick,
            "loss_range": loss_range,
            "update_every": update_every,
            "delay": delay,
            "switches": switches,
            "trace": trace,
        }
        with table_calls.refusing_tables() if "table" in body else nullcontext():
            return replay_from_json(self._transport.json("/v1/replay", body))

    def combine(self, cv: Any, future: Any = None, **keywords: Unpack[CombineKeywords]) -> Combination:
        """Combine each row of a table of forecasts with what was known when they were made.

        `cv` is a pandas or polars frame, a pyarrow table or a dict of columns. `future` holds more forecasts, with no
        outcome. The result has the same kind of frames, with the combined forecasts as more columns.
        """
        return combining.combine(cv, future, keywords, partial(table_calls.ask, self._transport))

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
    ) -> Bandit:
        """Probabilities when only the chosen action's reward is seen, and a choice for each of `keys`.

        Each arm has its sums, as numbers or as lists by period: `pulls`, `reward` and `squares`; or for tsallis_inf,
        `weighted_loss`. The algorithm is tracking, or thompson if its `alpha` or `beta` is given.
        """
        algorithm = algorithm or ("tracking" if alpha is None and beta is None else "thompson")
        body = {
            "strategy": strategy_json(algorithm, alpha=alpha, beta=beta),
            "arms": values.arms(arms),
            "reward_range": reward_range,
            "floor": floor,
            "caps": values.caps(caps),
            "seed": seed,
            "keys": keys,
        }
        reply = self._transport.json("/v1/bandit", body)
        return Bandit.from_json(
            reply, choices=list(map(Choice.from_json, required(reply, "choices"))), warnings=cautions(reply)
        )

    def evaluate(
        self,
        actions: Iterable[str | int],
        probabilities: Iterable[float],
        rewards: Iterable[float],
        policies: Mapping[str, Values],
        *,
        counts: Iterable[int] | None = None,
        reward_range: Sequence[float] | None = None,
        floor: float | None = None,
    ) -> Evaluation:
        """What each policy would have earned a request, from a log of what was chosen, by what chance, and its reward.

        A policy has chances by action, or else its chance of each row's action.
        """
        log = {"actions": actions, "probabilities": probabilities, "rewards": rewards, "counts": counts}
        body = values.log(log | {"policies": policies}) | {"reward_range": reward_range, "floor": floor}
        reply = self._transport.json("/v1/evaluate", body)
        found = {name: PolicyValue.from_json(each) for name, each in required(reply, "policies").items()}
        return Evaluation.from_json(reply, policies=found, warnings=cautions(reply))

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
        """A new learner over names, a count, or whoever is first observed. With `rewards`, more is better."""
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
        """The learner of a `state` from a learner, a step or a replay.

        A state keeps no order of names. Give one as `order` to send the learner lists or arrays.
        """
        latest, names = self.step(state=state), None if order is None else values.names(order)
        if names is not None and sorted(names) != latest.state["experts"]:
            raise ValueError("order must list each of the learner's experts, and no other name.")
        return Learner(self.step, latest, names)

    def load_learner(self, path: str | os.PathLike[str], *, order: Iterable[str] | None = None) -> Learner:
        """The learner that `Learner.save` wrote. `order` is as in `resume_learner`."""
        return self.resume_learner(json.loads(Path(path).read_bytes()), order=order)

    def algorithms(self) -> list[Algorithm]:
        return [Algorithm.from_json(entry) for entry in required(self._transport.json("/v1/algorithms"), "algorithms")]

    def health(self) -> bool:
        """True, or an exception."""
        return bool(required(self._transport.json("/healthz"), "status") == "ok")

    def metrics(self) -> str:
        return self._transport.send("/metrics").decode()

    def openapi(self) -> str:
        return self._transport.send("/openapi.yaml").decode()


def _loss_space(space: LossSpace, names: list[str] | None) -> str | list[list[Any]]:
    if isinstance(space, str):
        return space
    if (found := replay_table(space, None, None)) is not None:
        frame, count = found
        columns = dict(islice(frame.as_lists().items(), frame.width))
        space = [row if count else dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return list(values.with_nulls(values.table(space, names)[0]))
