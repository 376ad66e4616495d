"""The work and the reply of a replay, for the route and for the command line."""

import math
from collections.abc import Callable
from typing import NotRequired, cast

import numpy as np
from pydantic_core import to_json

from horizonless import prices
from horizonless.arrays import Floats, running_sum
from horizonless.errors import Refusal, blaming
from horizonless.learners.base import Schedule
from horizonless.learners.run import Played, Run
from horizonless.learners.scoring import Rounds, finite
from horizonless.wire.fields import Shaped
from horizonless.wire.learning import EXPERT_SECONDS, Standing, standing
from horizonless.wire.operation import Reply

# Writing one round of a trace, beside its probabilities. The price also keeps its memory in bounds.
_TRACE_ROW_SECONDS = 1e-5
_ROW_SECONDS = 6e-6
# A reply is copied as it grows and as it is sent.
_NAME_COPIES = 4


class Trace(Reply):
    """One entry a round, and null where there is none."""

    probabilities: list[Shaped | None]
    forecast: list[float | None]
    regret: list[float]


class Result(Standing):
    mean_loss: float | None
    """Over the scored rounds. Null if there is none."""
    pending_forecasts: list[float | None]
    """The combined forecasts of the last rows, if those have no outcome yet."""
    trace: NotRequired[Trace]


class Baseline(Reply):
    total_loss: float
    mean_loss: float | None


class BestExpert(Baseline):
    name: NotRequired[str]
    index: NotRequired[int]
    """In place of `name`, if the experts have none."""


class Baselines(Reply):
    average: Baseline
    """Equal weights for the experts present."""
    best_expert: BestExpert | None
    """The best of those present in every scored round. Null if there is none."""


class ReplayReply(Reply):
    rounds: int
    """The number of rows."""
    scored_rounds: int
    """The rows that have an outcome and an expert present. Totals and means cover these."""
    results: list[Result]
    """One for each strategy, in order."""
    baselines: Baselines


class Backtest:
    def __init__(
        self,
        runs: list[Run],
        names: list[str] | None,
        values: Floats,
        outcomes: Floats | None,
        schedule: Schedule,
        trace: bool,
    ) -> None:
        self._runs, self._names, self._schedule, self._trace = runs, names, schedule, trace
        # A run keeps its experts in code-point order. Replies go back to the order of the columns.
        order = sorted(range(len(names)), key=names.__getitem__) if names else np.arange(values.shape[1])
        self._columns = np.argsort(order)
        self._rounds = Rounds(np.ascontiguousarray(values[:, order]), outcomes, runs[0].settings.loss)
        self._field = "losses" if outcomes is None else "forecasts"
        for index, run in enumerate(runs):
            with blaming(f"/strategies/{index}"):
                run.settings.strategy.check_actions(values.shape[1])
                run.check_rounds(len(values))

    def cost(self) -> float:
        count, experts = self._rounds.values.shape
        naming = prices.memory(_NAME_COPIES * len(to_json(self._names)))
        replying = count * _ROW_SECONDS + experts * EXPERT_SECONDS + 2 * naming
        if self._trace:
            replying += count * (_TRACE_ROW_SECONDS + prices.numbers(experts, named=True) + naming)
        return sum(run.cost(experts, count, self._schedule) + replying for run in self._runs)

    def run(self, advance: Callable[[int], None] = lambda rows: None) -> ReplayReply:
        """`advance` is told of rows as each strategy gets through them."""
        try:
            results = [self._result(run, advance) for run in self._runs]
            baselines: Baselines = {"average": self._average(), "best_expert": self._best_expert()}
        except Refusal as refusal:
            refusal.field = f"/{self._field}" if refusal.row is None else f"/{self._field}/{refusal.row}"
            raise
        scored = int(self._rounds.scored.sum())
        return {
            "rounds": len(self._rounds),
            "scored_rounds": scored,
            "results": results,
            "baselines": baselines,
        }

    def _result(self, run: Run, advance: Callable[[int], None]) -> Result:
        rounds = self._rounds
        run.expect("losses" if rounds.outcomes is None else "forecasts")
        run.join(self._names or rounds.values.shape[1])
        played = run.observe(rounds, schedule=self._schedule, advance=advance)
        probabilities = None if run.is_over else self._shaped(run.weights()[self._columns].tolist())
        result = cast(Result, standing(run, probabilities))
        result["mean_loss"] = self._mean(run.total_loss)
        result["pending_forecasts"] = _or_null(self._forecasts(played)[self._first_pending() :])
        if self._trace:
            weighed = played.weights.sum(axis=1) > 0
            rows = played.weights[:, self._columns].tolist()
            result["trace"] = {
                "probabilities": [self._shaped(row) if some else None for row, some in zip(rows, weighed, strict=True)],
                "forecast": _or_null(self._forecasts(played)),
                "regret": played.regret.tolist(),
            }
        return result

    def _forecasts(self, played: Played) -> Floats:
        issued = self._rounds.present.any(axis=1) & (self._rounds.outcomes is not None)
        return np.where(issued, self._rounds.blends(played.weights), np.nan)

    def _first_pending(self) -> int:
        outcomes = self._rounds.outcomes
        return len(self._rounds) if outcomes is None else len(np.trim_zeros(~np.isnan(outcomes), "b"))

    def _shaped(self, weights: list[float]) -> Shaped:
        return dict(zip(self._names, weights, strict=True)) if self._names else weights

    def _mean(self, total: float) -> float | None:
        scored = int(self._rounds.scored.sum())
        return total / scored if scored else None

    def _totals(self, losses: Floats) -> Floats:
        with np.errstate(all="ignore"):
            totals: Floats = finite(running_sum(np.zeros(losses.shape[1:]), losses), skip=1)[-1]
        return totals

    def _average(self) -> Baseline:
        present = self._rounds.present
        total = float(self._totals(self._rounds.losses_of(present / np.maximum(present.sum(axis=1), 1)[:, None])))
        return {"total_loss": total, "mean_loss": self._mean(total)}

    def _best_expert(self) -> BestExpert | None:
        rounds = self._rounds
        always = rounds.present[rounds.scored].all(axis=0)
        if not (rounds.scored.any() and always.any()):
            return None
        totals = np.where(always, self._totals(rounds.expert_losses * always), np.inf)
        place = int(totals.argmin())
        best: BestExpert = {"total_loss": float(totals[place]), "mean_loss": self._mean(float(totals[place]))}
        if self._names:
            best["name"] = sorted(self._names)[place]
        else:
            best["index"] = place
        return best


def _or_null(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
