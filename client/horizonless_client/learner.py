"""`Learner`, which keeps the state of /v1/step between calls, so that its user does not have to."""

import copy
import json
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from horizonless_client.results import PerAction, Step
from horizonless_client.shared.saving import atomic_write
from horizonless_client.shared.values import Values, is_collection, per_expert, without_none
from horizonless_client.shared.warnings import ApiWarning

# The default of `outcome`. None cannot serve, because it means that the outcome will never be known.
_NOT_GIVEN: Any = object()


class Learner:
    """An online learner. Get one from `Client.learner`, `load_learner` or `resume_learner`.

    It holds the last reply of /v1/step, and sends that reply's state with each call. A call that fails leaves the
    learner unchanged. Threads may share a learner, since a lock makes their changes run one at a time.
    """

    def __init__(self, step: Callable[..., Step], latest: Step, order: list[str] | None = None) -> None:
        self._step = step
        self._latest = latest
        # The experts' names in the caller's order, by which a list of values is read. The state sorts the names.
        self._order = order
        self._locks: dict[int, threading.RLock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy without the locks, which cannot be pickled. The copy makes its own."""
        return type(self), (self._step, self._latest, self._order)

    def __repr__(self) -> str:
        return f"<Learner {self._latest.strategy['algorithm']} in round {self.round}>"

    @property
    def probabilities(self) -> PerAction:
        """The weights for the next round. None once the horizon has ended."""
        weights = self._latest.probabilities
        order = self._order
        return {name: weights[name] for name in order} if weights and order else copy.copy(weights)

    @property
    def round(self) -> int:
        """The next round to be played, counted from 1."""
        return self._latest.round

    @property
    def total_loss(self) -> float:
        """The learner's loss so far.

        This assumes that each outcome was learned before the next round was played, unless the outcome came with a
        ticket or with `played`.
        """
        return self._latest.total_loss

    @property
    def regret(self) -> float:
        """The most by which the learner's loss exceeds one expert's, over the rounds in which that expert played."""
        return self._latest.regret

    @property
    def regret_bound(self) -> float | None:
        """The proven limit on `regret` so far. None if no theorem applies."""
        return self._latest.regret_bound

    @property
    def state(self) -> dict[str, Any]:
        """The `state` of /v1/step, ready for `json.dumps`."""
        return copy.deepcopy(self._latest.state)

    @property
    def warnings(self) -> list[ApiWarning]:
        """The warnings from the latest call that changed the learner."""
        return list(self._latest.warnings)

    def update(
        self,
        values: Values | None = None,
        outcome: float | None = _NOT_GIVEN,
        *,
        losses: Values | None = None,
        rewards: Values | None = None,
        forecasts: Values | None = None,
        played: Values | None = None,
        round: int | None = None,
        ticket: Mapping[str, Any] | None = None,
    ) -> PerAction:
        """Learn one round, and give the next weights.

        Args:
            values: One for each expert: forecasts if there is an `outcome`, rewards for a learner of rewards, and else
                losses.
            outcome: What happened, or None if that will never be known.
            losses: In place of `values`, to say that they are losses.
            rewards: In place of `values`, to say that they are rewards.
            forecasts: In place of `values`, to say that they are forecasts.
            played: For a late outcome with no ticket: the probabilities that were really used.
            round: The round that you believe this to be. It is checked, to catch a round learned twice or skipped.
            ticket: For a late outcome: the ticket that `predict` gave. It holds the forecasts.

        >>> learner = client.learner(["a", "b"], algorithm="ml_poly")
        >>> learner.update({"a": 10, "b": 20}, outcome=11)
        {'a': 1.0, 'b': 0.0}
        """
        given = without_none({"values": values, "losses": losses, "rewards": rewards, "forecasts": forecasts})
        has_outcome = outcome is not _NOT_GIVEN
        observation = without_none({"ticket": ticket, "played": None if played is None else self._by_name(played)})
        # Only a ticket with an outcome needs no values, since the ticket holds the forecasts.
        if given or ticket is None or not has_outcome:
            observation |= self._observed_values(given, has_outcome)
        if has_outcome:
            observation["outcome"] = outcome
        with self._lock:
            self._advance(observations=[observation], round=round)
            return self.probabilities

    def predict(self, forecasts: Values | None = None, *, available: Iterable[str | int] | None = None) -> Step:
        """The combined `forecast`, the `probabilities` behind it, and a `ticket`. The learner does not change.

        Args:
            forecasts: Each expert's forecast. Without them, the ticket is for losses or rewards.
            available: The names or positions of the experts to weigh in the next round. Default: all.

        >>> learner = client.learner(["a", "b"], algorithm="ml_poly")
        >>> issued = learner.predict({"a": 10, "b": 20})
        >>> issued.forecast
        15.0
        >>> learner.update(outcome=19, ticket=issued.ticket)
        {'a': 0.0, 'b': 1.0}
        """
        named = None if forecasts is None else self._by_name(forecasts)
        return self._step(state=self._latest.state, next_forecasts=named, available=available, ticket=True)

    def forecast(self, forecasts: Values) -> float | None:
        """The combined forecast. None once the horizon has ended.

        Args:
            forecasts: Each expert's forecast. An expert without one gets no weight.

        >>> client.learner(["a", "b"]).forecast({"a": 10, "b": 20})
        15.0
        """
        return self._step(state=self._latest.state, next_forecasts=self._by_name(forecasts)).forecast

    def draw(
        self, seed: int, available: Iterable[str | int] | None = None, *, key: str | None = None
    ) -> int | str | None:
        """An action for the next round: its name, or else its position.

        Args:
            seed: The seed of the draw. The same seed can be used in every round of a game.
            available: The names or positions of the experts to weigh in the next round. Default: all.
            key: Each key, such as the id of a request, gets a draw of its own.

        >>> client.learner(["a", "b"]).draw(seed=1)
        'b'
        """
        return self._step(state=self._latest.state, seed=seed, key=key, available=available).action

    def add(self, names: Iterable[str]) -> None:
        """Let more experts join. From then on, send values by name, since a list's order would be unclear.

        Args:
            names: The experts' names.

        >>> learner = client.learner(["a"])
        >>> learner.add(["b"])
        >>> learner.probabilities
        {'a': 0.5, 'b': 0.5}
        """
        self._advance(experts=names)

    def remove(self, names: Iterable[str]) -> None:
        """Drop experts. An expert that is added again later starts with no history.

        Args:
            names: The experts' names.

        >>> learner = client.learner(["a", "b"])
        >>> learner.remove(["b"])
        >>> learner.probabilities
        {'a': 1.0}
        """
        self._advance(remove=names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state as JSON, for `Client.load_learner`. A crash on the way leaves the old file whole.

        Args:
            path: The file to write or replace.

        >>> client.learner(["a", "b"]).save("learner.json")
        """
        with self._lock, atomic_write(path) as file:
            file.write(json.dumps(self._latest.state).encode())

    @property
    def _lock(self) -> "threading.RLock":
        """This process's lock. A forked child needs a new one, because the parent's may be copied while it is held."""
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def _advance(self, **fields: Any) -> None:
        """Send one step with the current state, and keep its reply."""
        with self._lock:
            latest = self._step(state=self._latest.state, **fields)
            # Once experts have joined or left, the caller's order no longer says what a list means.
            if self._order and sorted(self._order) != latest.state["experts"]:
                self._order = None
            self._latest = latest

    def _observed_values(self, given: dict[str, Values], has_outcome: bool) -> dict[str, Values]:
        """The observation's field of values, such as {"losses": …}, from the arguments of `update` that were `given`.

        Exactly one may be given. The positional `values` are forecasts if there is an outcome, and otherwise of the
        kind that the learner has seen so far.
        """
        if len(given) != 1:
            raise TypeError(
                "update takes one set of values: losses, rewards, or an outcome with forecasts or a ticket."
            )
        ((kind, sent),) = given.items()
        if kind == "values" and has_outcome:
            kind = "forecasts"
        elif kind == "values":
            kind = self._latest.state["feedback"] or "losses"
        if (kind == "forecasts") != has_outcome:
            raise TypeError("Forecasts need an outcome, and nothing else takes one. Use None if it is never known.")
        return {kind: self._by_name(sent)}

    def _by_name(self, values: Values) -> Values:
        """Convert a value for each expert.

        A list becomes a dict, by the order in which the caller named the experts.
        """
        if not is_collection(values):
            return values
        plain = per_expert(values, self._latest.state["experts"])
        if isinstance(plain, list) and self._order and len(plain) == len(self._order):
            return dict(zip(self._order, plain, strict=True))
        return plain
