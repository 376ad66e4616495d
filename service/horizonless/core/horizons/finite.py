"""Horizons that give a chance to finitely many rounds."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from numpy.random import RandomState
from pydantic import Field

from horizonless.common.arrays import Floats, normalised
from horizonless.common.errors import Refusal
from horizonless.common.models import Items, Model, NonNegative, Round
from horizonless.common.quadrature import CONDENSED_SIZE, Rule, condensed, sum_rule, sum_rule_size, term_rule
from horizonless.core import costs
from horizonless.core.horizons.base import Growth, Horizon, growing_blocks

MAX_TABLE_ENTRIES = 10_000


class Finite(Horizon):
    @abstractmethod
    def atoms(self, rounds: Floats) -> Rule:
        """Every possible T with its chance, for functions that are not smooth."""

    def atom_count(self, rounds: Floats) -> Floats:
        return np.ones_like(rounds)

    def earliest(self, rounds: Floats) -> Floats:
        """The least possible T."""
        return self.latest(rounds)

    def latest(self, rounds: Floats) -> Floats:
        """The greatest possible T."""
        return np.full_like(rounds, self.last)

    def rule(self, rounds: Floats) -> Rule:
        return self.atoms(rounds)

    def rule_size(self, rounds: Floats) -> Floats:
        return self.atom_count(rounds)

    def rounds_left_rule(self, rounds: Floats) -> Rule:
        nodes, weights = self.atoms(rounds)
        return np.maximum(nodes - rounds[:, None] + 1, 1), weights

    def short_rule_size(self, rounds: Floats) -> Floats:
        return self.atom_count(rounds)

    def stop_chance(self, round: int) -> float:
        """Pr[T = t | T ≥ t]."""
        nodes, weights = self.atoms(np.array([float(round)]))
        return float(weights[nodes == round].sum())

    def sample(self, round: int, draws: int, random: RandomState) -> Floats:
        nodes, weights = self.atoms(np.array([float(round)]))
        return random.choice(nodes[0], size=draws, p=weights[0])

    def overrun(self, rounds: int, growth: Growth = np.sqrt) -> float:
        return 0.0


class Fixed(Finite):
    """The game ends at a known round."""

    type: Literal["fixed"] = "fixed"
    rounds: Round
    """The last round."""

    @property
    def last(self) -> float:
        return self.rounds

    def atoms(self, rounds: Floats) -> Rule:
        return np.full((len(rounds), 1), float(self.rounds)), np.ones((len(rounds), 1))


class LastRound(Finite):
    """Play each round as if it were the last. Sound for exp_weights; not for minimax, near_minimax or ball."""

    type: Literal["last_round"] = "last_round"

    def ends_by(self, round: int) -> bool:
        return True

    def latest(self, rounds: Floats) -> Floats:
        return rounds

    def atoms(self, rounds: Floats) -> Rule:
        return rounds[:, None], np.ones((len(rounds), 1))


class Uniform(Finite):
    """The game ends at any round from `low` to `high`, each as likely as the others."""

    type: Literal["uniform"] = "uniform"
    low: Round
    high: Round

    @property
    def last(self) -> float:
        return self.high

    def check(self) -> None:
        if self.low > self.high:
            raise Refusal(
                "inconsistent_request",
                f"The horizon's low ({self.low}) is above its high ({self.high}). Send low ≤ high.",
                "/horizon/low",
            )

    def earliest(self, rounds: Floats) -> Floats:
        return np.maximum(rounds, self.low)

    def atom_count(self, rounds: Floats) -> Floats:
        return self.high - self.earliest(rounds) + 1

    def atoms(self, rounds: Floats) -> Rule:
        nodes, weights = term_rule(self.earliest(rounds), self.atom_count(rounds))
        return nodes, normalised(weights)

    def rule(self, rounds: Floats) -> Rule:
        return self.fine_rule(rounds, 1)

    def fine_rule(self, rounds: Floats, fineness: int) -> Rule:
        nodes, weights = sum_rule(self.earliest(rounds), self.latest(rounds), fineness)
        return nodes, normalised(weights)

    def rule_size(self, rounds: Floats) -> Floats:
        return sum_rule_size(self.earliest(rounds), self.latest(rounds))

    def rounds_left_rule(self, rounds: Floats) -> Rule:
        nodes, weights = sum_rule(self.earliest(rounds) - rounds + 1, self.high - rounds + 1)
        return nodes, normalised(weights)

    def short_rule_size(self, rounds: Floats) -> Floats:
        return sum_rule_size(self.earliest(rounds) - rounds + 1, self.high - rounds + 1)

    def stop_chance(self, round: int) -> float:
        return 1 / (self.high - round + 1) if round >= self.low else 0.0

    def sample(self, round: int, draws: int, random: RandomState) -> Floats:
        return random.randint(max(round, self.low), self.high + 1, size=draws, dtype=np.int64).astype(float)

    def overrun(self, rounds: int, growth: Growth = np.sqrt) -> float:
        latest = min(rounds, self.high - 1)
        if latest < self.low:
            return 0.0
        # Terms change fastest near the end, so the blocks grow backwards from there.
        near, far = growing_blocks(latest - self.low + 1)
        greatest_chance = 1 / (self.high - latest + near)
        greatest_root = self.mean_of(growth, self.rounds_left_rule, latest - far + 2)
        return float(((far - near + 1) * greatest_chance * greatest_root).sum())


class TableEntry(Model):
    rounds: Round
    """A round at which the game may end."""
    weight: NonNegative
    """Its chance, in any units."""


@dataclass(eq=False)
class _Merged:
    rounds: Floats
    log_weights: Floats


class Table(Finite):
    """The game ends at one of the listed rounds, with a chance in proportion to its weight."""

    type: Literal["table"] = "table"
    entries: Annotated[Items[TableEntry], Field(min_length=1, max_length=MAX_TABLE_ENTRIES)]

    @cached_property
    def _merged(self) -> _Merged:
        """Distinct rounds in order. Logarithms keep weights of any two sizes apart from 0 and infinity."""
        entries = [entry for entry in self.entries if entry.weight > 0]
        rounds, slots = np.unique([float(entry.rounds) for entry in entries], return_inverse=True)
        log_weights = np.full(len(rounds), -np.inf)
        np.logaddexp.at(log_weights, slots, np.log([entry.weight for entry in entries]))
        return _Merged(rounds, log_weights)

    @property
    def last(self) -> float:
        return float(self._merged.rounds.max(initial=0))

    def earliest(self, rounds: Floats) -> Floats:
        return self._merged.rounds[np.searchsorted(self._merged.rounds, rounds)]

    def atom_count(self, rounds: Floats) -> Floats:
        return (len(self._merged.rounds) - np.searchsorted(self._merged.rounds, rounds)).astype(float)

    def atoms(self, rounds: Floats) -> Rule:
        ahead = self._merged.rounds >= rounds.min()
        nodes = self._merged.rounds[ahead]
        logs = np.where(nodes >= rounds[:, None], self._merged.log_weights[ahead], -np.inf)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return np.broadcast_to(nodes, weights.shape), normalised(weights)

    def short_rule(self, rounds: Floats) -> Rule:
        rule = self.rounds_left_rule(rounds)
        if rule[0].shape[1] <= CONDENSED_SIZE:
            return rule
        nodes, weights = np.stack(list(map(condensed, *rule)), axis=1)
        return nodes, weights

    def short_rule_size(self, rounds: Floats) -> Floats:
        return np.minimum(self.atom_count(rounds), CONDENSED_SIZE)

    def short_rule_cost(self, rounds: Floats) -> Floats:
        counts = self.atom_count(rounds)
        return np.where(counts > CONDENSED_SIZE, costs.condensing(counts), 0)

    def bound_cost(self, rounds: int) -> float:
        return super().bound_cost(rounds) + self.moment_cost(int((self._merged.rounds <= rounds).sum())) / 4

    def overrun(self, rounds: int, growth: Growth = np.sqrt) -> float:
        stops = self._merged.rounds
        logs = self._merged.log_weights
        chances = np.exp(logs - np.logaddexp.accumulate(logs[::-1])[::-1])
        passed = (stops <= rounds) & (stops < self.last)
        return float(chances[passed] @ self.mean_of(growth, self.rounds_left_rule, stops[passed] + 1))
