"""What the replies of /v1/step and /v1/replay say of a learner."""

from typing import Any

from horizonless.common.fields import StrategyEcho
from horizonless.common.names import Shaped
from horizonless.common.operation import Reply
from horizonless.learners.learner import Learner
from horizonless.learners.storage import states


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
        "strategy": learner.config.strategy.model_dump(),
        "probabilities": probabilities,
        "total_loss": learner.regret_totals.total_loss,
        "regret": learner.regret_totals.regret,
        "regret_bound": learner.regret_bound(),
        "state": states.save(learner),
    }
