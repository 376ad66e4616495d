"""What /v1/step and /v1/replay share on the wire."""

from collections import Counter
from typing import Any

from horizonless.arrays import Floats
from horizonless.errors import Refusal, quote
from horizonless.learners import AnyAlgorithm
from horizonless.learners.loss_functions import AnyLoss, SquareLoss
from horizonless.learners.run import Run
from horizonless.learners.state import Settings
from horizonless.models import Model, RangeEnds
from horizonless.wire.fields import Shaped, StrategyEcho, check_strategy
from horizonless.wire.operation import Reply

# Writing one expert into a state and a reply. The price also keeps their memory in bounds.
EXPERT_SECONDS = 2e-5


class LearningOptions(Model):
    loss: AnyLoss | None = None
    """How forecasts are scored. Default: square."""
    gradient_trick: bool | None = None
    """Learn from the loss's slope, which competes with the best blend and not only the best expert.

    Default: true. The strategies of /v1/weights ignore it.
    """
    loss_range: RangeEnds | None = None
    """The range of one round's loss, or reward. Default: [0, 1]. `auto`, `adahedge` and `ml_poly` ignore it."""

    def start(self, strategy: AnyAlgorithm, field: str) -> Run:
        check_strategy(strategy, field)
        settings = Settings(
            strategy=strategy,
            loss=self.loss or SquareLoss(),
            gradient_trick=self.gradient_trick is not False,
            loss_range=self.loss_range or [0.0, 1.0],
        )
        return Run(settings)


class Standing(Reply):
    strategy: StrategyEcho
    probabilities: Shaped | None
    """The weights for the next round. Null once the horizon has ended, and while there is no expert."""
    total_loss: float
    """As played. It assumes that each outcome was learned before the next round, unless told otherwise."""
    regret: float
    """The most, over current experts, by which our loss exceeds that expert's in the rounds that it played."""
    regret_bound: float | None
    """Null where no theorem applies."""
    state: dict[str, Any]
    """Store it, and send it unchanged to /v1/step."""


def standing(run: Run, probabilities: Shaped | None) -> Standing:
    return {
        "strategy": run.settings.strategy.model_dump(),
        "probabilities": probabilities,
        "total_loss": run.total_loss,
        "regret": run.regret,
        "regret_bound": run.regret_bound(),
        "state": run.state(),
    }


def shaped(run: Run, weights: Floats) -> Shaped:
    values: list[float] = weights.tolist()
    return values if isinstance(run.experts, int) else dict(zip(run.names, values, strict=True))


def check_distinct(experts: list[str] | int | None) -> None:
    if isinstance(experts, list) and len(set(experts)) < len(experts):
        name = Counter(experts).most_common(1)[0][0]
        raise Refusal("inconsistent_request", f"experts lists {quote(name)} twice. Give each its own name.", "/experts")
