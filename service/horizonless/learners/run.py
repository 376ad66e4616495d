"""A learner's whole life: its experts, its round and its totals. /v1/step and /v1/replay share it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from horizonless import prices
from horizonless.arrays import Flags, Floats, Ints, running_sum
from horizonless.errors import Refusal
from horizonless.horizons.base import horizon_passed
from horizonless.learners.adapter import StrategyLearner
from horizonless.learners.adaptive import ROUNDING, Adaptive, overflow
from horizonless.learners.base import PROMPT, Learner, Lessons, Schedule, reindexed
from horizonless.learners.scoring import Rounds, finite
from horizonless.learners.state import VERSION, Feedback, Settings, State
from horizonless.loss_range import LossRange
from horizonless.validation import validated


@dataclass(frozen=True)
class Played:
    """For each round, the weights as played and the regret after it."""

    weights: Floats
    regret: Floats


class Run:
    """A refusal can leave a run half changed. Callers build one for each request, from the state."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.feedback: Feedback | None = None
        self.experts: list[str] | int | None = None
        self.round = 1
        self.total_loss = 0.0
        self._regrets = np.zeros(0)
        self._taught = False
        self._bounded = True
        self._rounding = 0.0
        strategy, loss_range = settings.strategy, LossRange.checked(settings.loss_range)
        self.learner: Learner = (
            strategy.learner() if isinstance(strategy, Adaptive) else StrategyLearner(strategy, loss_range)
        )

    @classmethod
    def resume(cls, saved: dict[str, Any]) -> Self:
        state = validated(State, saved, "invalid_state", "/state")
        try:
            with _overflow_refused():
                return cls._from_state(state)
        except Refusal as refusal:
            cause = "Its numbers are too large." if refusal.code == "unsupported" else refusal.detail
            detail = f"The state is not one that this service returned. {cause} Send a state unchanged."
            raise Refusal("invalid_state", detail, "/state") from None

    @classmethod
    def _from_state(cls, state: State) -> Self:
        state.strategy.check_parameters()
        count = len(state.experts) if isinstance(state.experts, list) else state.experts or 0
        if len(state.regrets) != count or state.round > max(state.strategy.last_round, 0) + 1:
            raise Refusal("invalid_state", "Its regrets or its round do not fit the rest of it.")
        run = cls(state)
        if state.feedback is not None:
            run.expect(state.feedback)
        if state.experts is not None:
            run.join(state.experts)
        if run.experts != state.experts:
            raise Refusal("invalid_state", "Its experts are out of order or repeated.")
        run.round, run.total_loss, run._regrets = state.round, state.total_loss, np.array(state.regrets)
        run._taught, run._bounded, run._rounding = state.taught, state.bounded, state.rounding
        if not state.taught and state.memory != run.learner.save():
            raise Refusal("invalid_state", "It has a memory, yet no round has taught it.")
        run.learner.load(state.memory, state.round)
        if count and run.learner.adaptive:
            run.learner.weights(np.ones(count, dtype=bool), run.round)
        return run

    def state(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            **self.settings.model_dump(include=set(Settings.model_fields)),
            "feedback": self.feedback,
            "experts": self.experts,
            "round": self.round,
            "total_loss": self.total_loss,
            "regrets": self._regrets.tolist(),
            "taught": self._taught,
            "bounded": self._bounded,
            "rounding": self._rounding,
            "memory": self.learner.save(),
        }

    @property
    def size(self) -> int:
        return len(self._regrets)

    @property
    def names(self) -> list[str]:
        return self.experts if isinstance(self.experts, list) else []

    @property
    def is_over(self) -> bool:
        return self.round > self.settings.strategy.last_round

    @property
    def regret(self) -> float:
        return float(self._regrets.max()) if self.size else 0.0

    def regret_bound(self) -> float | None:
        bound = self.learner.bound(self.round - 1) if self._bounded and self.size else None
        return None if bound is None or not np.isfinite(bound + self._rounding) else float(bound + self._rounding)

    def expect(self, feedback: Feedback) -> None:
        """Fix the kind of observation, or refuse another kind than the one fixed."""
        if self.feedback not in (None, feedback):
            raise Refusal(
                "inconsistent_request",
                f"This learner takes {self.feedback}, not {feedback}. Keep to one kind, or start a new learner.",
            )
        if self.feedback is None and feedback == "rewards" and isinstance(self.learner, StrategyLearner):
            low, high = self.learner.loss_range
            self.learner.loss_range = LossRange(-high, -low)
        self.feedback = feedback

    def join(self, experts: Iterable[str] | int) -> None:
        """Add the names not yet known. A count starts a positional learner, or must match it."""
        if isinstance(experts, int):
            if self.experts is None:
                self._reindex(experts, np.full(experts, -1))
            elif self.experts != experts:
                raise self._mismatch(f"{experts} by position")
        elif isinstance(self.experts, int):
            raise self._mismatch("names")
        else:
            self._rename(sorted({*self.names, *experts}))

    def remove(self, names: Iterable[str]) -> None:
        if isinstance(self.experts, int):
            raise self._mismatch("names to remove")
        if self.experts is not None:
            self._rename(sorted(set(self.experts).difference(names)))

    def check_rounds(self, count: int) -> None:
        """Refuse `count` more rounds if the horizon ends before they do."""
        last = self.settings.strategy.last_round
        if count and self.round + count - 1 > last:
            raise horizon_passed(last + 1, last, row=int(last) + 1 - self.round)

    def cost(self, experts: int, count: int, schedule: Schedule = PROMPT) -> float:
        """Seconds to learn `count` rounds and then decide. The rounds must have passed `check_rounds`."""
        if self.is_over:
            return self.settings.strategy.bound_cost(self.round)
        rounds = self.round + np.arange(max(count, 1), dtype=float)
        return self.learner.cost(max(experts, 1), rounds, schedule) + prices.memory(count * experts * _CELL_BYTES)

    def observe(
        self,
        rounds: Rounds,
        used: Floats | None = None,
        schedule: Schedule = PROMPT,
        advance: Callable[[int], None] = lambda rows: None,
    ) -> Played:
        """Play and learn some rounds. A row of `used` that is not NaN holds the weights really played."""
        played = Played(rounds.filled, np.zeros(len(rounds)))
        if len(rounds) and self.size:
            try:
                played = self._observe(rounds, used, schedule, advance)
            except Refusal as refusal:
                detail = f"In round {self.round + (refusal.row or 0)}: {refusal.detail}"
                raise Refusal(refusal.code, detail, row=refusal.row or 0) from None
        self.round += len(rounds)
        return played

    def weights(self, present: Flags | None = None) -> Floats:
        """The probabilities for the next round."""
        with _overflow_refused():
            return self.learner.weights(np.ones(self.size, dtype=bool) if present is None else present, self.round)

    def with_guests(self, experts: Iterable[str] | int) -> Self:
        """A copy in which these experts have joined."""
        guests = deepcopy(self, {id(self.settings): self.settings, id(self.settings.strategy): self.settings.strategy})
        guests.join(experts)
        return guests

    def _observe(
        self, rounds: Rounds, used: Floats | None, schedule: Schedule, advance: Callable[[int], None]
    ) -> Played:
        lessons = rounds.lessons(self.round, self.settings.gradient_trick and self.learner.adaptive)
        with _overflow_refused():
            weights = own_weights = self.learner.play(lessons, schedule, advance)
        if used is not None:
            weights = np.where(np.isnan(used), weights, used)
        losses = rounds.losses_of(weights)
        with np.errstate(all="ignore"):
            totals = finite(running_sum(self.total_loss, losses), skip=1)
            regrets = rounds.counted * (losses[:, None] - rounds.expert_losses)
            regrets = finite(running_sum(self._regrets, regrets), skip=1)
            rounding = running_sum(self._rounding, _rounding(rounds, lessons, own_weights))
        self.total_loss, self._regrets = float(totals[-1]), regrets[-1]
        self._rounding = float(finite(rounding, skip=1)[-1])
        self._taught |= bool(rounds.scored.any())
        self._bounded &= used is None and schedule.is_prompt
        return Played(weights, regrets[1:].max(axis=1))

    def _rename(self, names: list[str]) -> None:
        if names != self.names:
            places = {name: place for place, name in enumerate(self.names)}
            self._reindex(names, np.array([places.get(name, -1) for name in names], dtype=np.int64))
        self.experts = names

    def _reindex(self, experts: list[str] | int, sources: Ints) -> None:
        self.learner.reindex(sources)
        self.experts, self._regrets = experts, reindexed(self._regrets, sources)
        self._bounded &= not self._taught

    def _mismatch(self, sent: str) -> Refusal:
        if isinstance(self.experts, int):
            kind = f"has {self.experts} experts by position, but was sent {sent}. Send lists of that length"
        else:
            kind = f"knows its experts by name, but was sent {sent}. Send objects keyed by name"
        return Refusal("inconsistent_request", f"This learner {kind}, or start a new learner.")


# What scoring holds for one expert in one round. Its price covers the time too.
_CELL_BYTES = 64


def _rounding(rounds: Rounds, lessons: Lessons, weights: Floats) -> Floats:
    """How much regret each round can hide below what a learner counts as rounding. It joins the bound."""
    largest = abs(lessons.values).max(axis=1)
    if lessons.slope is not None:
        largest = largest * abs(lessons.slope(rounds.blends(weights), lessons.outcomes))
    hidden = 2 * ROUNDING * np.maximum(largest, abs(rounds.expert_losses).max(axis=1))
    return np.where(rounds.scored, hidden, 0.0)


@contextmanager
def _overflow_refused() -> Iterator[None]:
    try:
        with np.errstate(all="raise", under="ignore"):
            yield
    except FloatingPointError:
        raise overflow() from None
