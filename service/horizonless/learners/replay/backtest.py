"""The work and the reply of a replay, for the route and for the command line."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, NotRequired, cast

import numpy as np
from pydantic_core import to_json

from horizonless.common.arrays import Floats, or_null, running_sum
from horizonless.common.costs import names_cost, numbers_cost
from horizonless.common.errors import Refusal, pointing_at
from horizonless.common.names import Shaped
from horizonless.common.operation import Reply
from horizonless.common.schedule import Schedule
from horizonless.common.warnings import ApiWarning
from horizonless.learners import costs
from horizonless.learners.algorithms.update_rule import Progress
from horizonless.learners.expert_index import ExpertIndex
from horizonless.learners.learner import Feedback, Learner, Played
from horizonless.learners.replay.best_switching import BestSwitching, ExpertSequence
from horizonless.learners.rounds import Rounds, finite
from horizonless.learners.summary import Summary, summary
from horizonless.learners.warnings import WarningCollector


class Trace(Reply):
    """One entry a round, and null where there is none."""

    probabilities: list[Shaped | None]
    forecast: list[float | None]
    regret: list[float]


class Result(Summary):
    mean_loss: float | None
    """Over the scored rounds. Null if there is none."""
    pending_forecasts: list[float | None]
    """The combined forecasts of the last rows, if those have no outcome yet. The state is from before them."""
    switching_regret: NotRequired[float | None]
    """With `switches`: `total_loss` less that of `best_switching`."""
    switching_bound: NotRequired[float | None]
    """The proven limit on that. Above 0 switches, only `fixed_share` has one."""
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
    best_switching: NotRequired[BestSwitching | None]
    """With `switches`: the best sequence of experts in hindsight, by their own losses.

    Null if no round is scored, or if so few switches cannot avoid the absent.
    """
    warnings: list[ApiWarning]


class Curves(NamedTuple):
    """One learner's rounds, for a picture. Its weights are in the order of the columns."""

    weights: Floats
    # Against the best sequence if there is one, and else against the best expert so far.
    regrets: Floats


class ReplaySettings(NamedTuple):
    schedule: Schedule
    trace: bool
    switches: int | None


def cost(
    learners: list[Learner], count: int, experts: int, name_bytes: int, pending: int, settings: ReplaySettings
) -> float:
    """Estimated seconds to replay `count` rounds, of which the last `pending` have no outcome.

    `name_bytes` is the length of all the experts' names, which the reply repeats.
    """
    replying = costs.state(experts) + names_cost(2 * name_bytes) + numbers_cost(pending)
    searching = 0.0
    if settings.trace:
        replying += costs.trace(count, experts) + names_cost(count * name_bytes)
    if settings.switches is not None:
        runs = min(settings.switches + 1, count)
        searching = costs.best_sequence(count, experts, settings.switches) + names_cost(runs * name_bytes)
    return searching + sum(learner.cost(experts, count, settings.schedule) + replying for learner in learners)


class Backtest:
    """Some learners, played on the same rounds.

    `values` has the shape (rounds, experts), and `names` has a name for each of its columns.
    """

    def __init__(
        self,
        learners: list[Learner],
        names: list[str] | None,
        feedback: Feedback,
        values: Floats,
        outcomes: Floats | None,
        settings: ReplaySettings,
    ) -> None:
        self._learners = learners
        self._names = names
        self._settings = settings
        self._experts = names or values.shape[1]
        self._expert_index = ExpertIndex().joined(self._experts)
        columns = ExpertIndex(self._experts)
        # A learner keeps its experts in its own order. Replies go back to the order of the columns.
        self._columns = columns.places_in(self._expert_index)
        values = values.take(self._expert_index.places_in(columns), axis=1)
        self._feedback = feedback
        self._rounds = Rounds.from_feedback(feedback, values, outcomes, learners[0].config.loss)
        for index, learner in enumerate(learners):
            with pointing_at(f"/strategies/{index}"):
                learner.config.strategy.check_actions(values.shape[1])
                learner.check_rounds(len(values))

    def cost(self) -> float:
        count, experts = self._rounds.values.shape
        name_bytes = len(to_json(self._names))
        return cost(self._learners, count, experts, name_bytes, self._pending(), self._settings)

    def run(
        self, progress: Progress = lambda rows: None, on_curves: Callable[[Curves], None] | None = None
    ) -> ReplayReply:
        """Plays each learner, and gives the reply.

        `progress` is told how many more rows are done. `on_curves` gets each learner's curves, for a picture.
        """
        collector = WarningCollector()
        try:
            results = [self._result(learner, collector, progress, on_curves) for learner in self._learners]
            baselines: Baselines = {"average": self._average(), "best_expert": self._best_expert()}
        except Refusal as refusal:
            refusal.field = f"/{self._feedback}" if refusal.row is None else f"/{self._feedback}/{refusal.row}"
            raise
        reply: ReplayReply = {
            "rounds": len(self._rounds),
            "scored_rounds": int(self._rounds.scored.sum()),
            "results": results,
            "baselines": baselines,
            "warnings": collector.warnings(),
        }
        if self._settings.switches is not None:
            reply["best_switching"] = self._best_switching
        return reply

    @cached_property
    def _sequence(self) -> ExpertSequence | None:
        """The best sequence of experts in hindsight, if `switches` were asked for and there is one."""
        return None if self._settings.switches is None else ExpertSequence.best(self._rounds, self._settings.switches)

    @cached_property
    def _best_switching(self) -> BestSwitching | None:
        if self._sequence is None:
            return None
        total = float(self._totals(self._sequence.losses))
        scored = int(self._rounds.scored.sum())
        return {"total_loss": total, "mean_loss": total / scored, "runs": self._sequence.runs(self._expert_index)}

    def _result(
        self,
        learner: Learner,
        collector: WarningCollector,
        progress: Progress,
        on_curves: Callable[[Curves], None] | None,
    ) -> Result:
        """Plays one learner over all the rounds, and gives its entry in the reply."""
        learner = learner.expecting(self._feedback).joined(self._experts)
        played = learner.play(self._rounds, self._settings.schedule, progress=progress, pending=self._pending())
        collector.note(played)
        learner = played.learner
        probabilities = None
        if not learner.is_over:
            weights = learner.weights(learner.mixture(np.ones(len(self._expert_index), dtype=bool)))
            probabilities = self._shaped(weights[self._columns].tolist())
        result = cast(Result, summary(learner, probabilities))
        result["mean_loss"] = self._mean(learner.regret_totals.total_loss)
        result["pending_forecasts"] = self._forecasts(played, len(self._rounds) - self._pending())
        regrets = self._switching_regrets(played)
        if (switches := self._settings.switches) is not None:
            result["switching_regret"] = None if regrets is None else float(regrets[-1])
            result["switching_bound"] = None if regrets is None else learner.regret_bound(switches)
        if on_curves is not None:
            weights = np.nan_to_num(played.weights[:, self._columns])
            on_curves(Curves(weights, played.regrets.max(axis=1) if regrets is None else regrets))
        if self._settings.trace:
            result["trace"] = self._trace(played)
        return result

    def _trace(self, played: Played) -> Trace:
        has_weights = played.weights.sum(axis=1) > 0
        rows = zip(played.weights[:, self._columns].tolist(), has_weights, strict=True)
        return {
            "probabilities": [self._shaped(weights) if is_weighed else None for weights, is_weighed in rows],
            "forecast": self._forecasts(played, 0),
            "regret": played.regrets.max(axis=1).tolist(),
        }

    def _switching_regrets(self, played: Played) -> Floats | None:
        """The cumulative regret against the best sequence after each round, or None if there is no such sequence."""
        if self._sequence is None:
            return None
        with np.errstate(all="ignore"):
            return finite((self._rounds.own_losses(played.weights) - self._sequence.losses).cumsum())

    def _forecasts(self, played: Played, first_row: int) -> list[float | None]:
        """The combined forecast of each round from `first_row` on. It is null where the round has no forecasts."""
        rounds = Rounds(self._rounds.values[first_row:], None, self._rounds.loss)
        predicted = rounds.scored & (self._rounds.outcomes is not None)
        return or_null(np.where(predicted, rounds.blends(played.weights[first_row:]), np.nan))

    def _pending(self) -> int:
        """How many of the last rows have no outcome."""
        outcomes = self._rounds.outcomes
        if outcomes is None:
            return 0
        up_to_the_last_outcome = np.trim_zeros(~np.isnan(outcomes), "b")
        return len(outcomes) - len(up_to_the_last_outcome)

    def _shaped(self, weights: list[float]) -> Shaped:
        return dict(zip(self._names, weights, strict=True)) if self._names else weights

    def _mean(self, total: float) -> float | None:
        """A total loss as a mean over the scored rounds."""
        scored = int(self._rounds.scored.sum())
        return total / scored if scored else None

    def _totals(self, losses: Floats) -> Floats:
        """The sum over the rounds. It adds in order, as a learner does, so that equal losses give equal totals."""
        with np.errstate(all="ignore"):
            totals: Floats = finite(running_sum(np.zeros(losses.shape[1:]), losses), skip=1)[-1]
        return totals

    def _average(self) -> Baseline:
        present = self._rounds.present
        even_weights = present / np.maximum(present.sum(axis=1), 1)[:, None]
        total = float(self._totals(self._rounds.own_losses(even_weights)))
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
            best["name"] = self._expert_index.names[place]
        else:
            best["index"] = place
        return best
