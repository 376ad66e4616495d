"""What /v1/step and /v1/replay share on the wire."""

from collections import Counter
from typing import Any

from horizonless.errors import Refusal, quote
from horizonless.learners import states
from horizonless.learners.algorithms import AnyAlgorithm
from horizonless.learners.learner import Learner, Setup
from horizonless.learners.loss_functions import AnyLoss, SquareLoss
from horizonless.models import Model, RangeEnds
from horizonless.names import Shaped
from horizonless.wire.fields import StrategyEcho, check_strategy
from horizonless.wire.operation import Reply


class LearningOptions(Model):
    loss: AnyLoss | None = None
    """How forecasts are scored. Default: square."""
    gradient_trick: bool | None = None
    """Learn from the loss's slope, which competes with the best blend and not only the best expert.

    Default: true. `fixed_share` and the strategies of /v1/weights ignore it.
    """
    loss_range: RangeEnds | None = None
    """The range of one round's loss, or reward. Default: [0, 1]. `auto`, `adahedge` and `ml_poly` ignore it."""

    def start(self, strategy: AnyAlgorithm, field: str) -> Learner:
        check_strategy(strategy, field)
        setup = Setup(
            strategy=strategy,
            loss=self.loss or SquareLoss(),
            gradient_trick=self.gradient_trick is not False,
            loss_range=self.loss_range or [0.0, 1.0],
        )
        return Learner.start(setup)


class Summary(Reply):
    strategy: StrategyEcho
    probabilities: Shaped | None
    """The weights for the next round. Null once the horizon has ended, and while there is no expert."""
    total_loss: float
    """As played. It assumes that each outcome was learned before the next round, unless told otherwise."""
    regret: float
    """The most, over current experts, by which our loss exceeds that expert's in the rounds that it played."""
    regret_bound: float | None
    """It includes what late outcomes have cost. Null where no theorem applies."""
    state: dict[str, Any]
    """Store it, and send it unchanged to /v1/step."""


def summary(learner: Learner, probabilities: Shaped | None) -> Summary:
    return {
        "strategy": learner.setup.strategy.model_dump(),
        "probabilities": probabilities,
        "total_loss": learner.ledger.total_loss,
        "regret": learner.ledger.regret,
        "regret_bound": learner.regret_bound(),
        "state": states.save(learner),
    }


def check_distinct(experts: list[str] | int | None) -> None:
    if isinstance(experts, list) and len(set(experts)) < len(experts):
        name = Counter(experts).most_common(1)[0][0]
        raise Refusal("inconsistent_request", f"experts lists {quote(name)} twice. Give each its own name.", "/experts")
