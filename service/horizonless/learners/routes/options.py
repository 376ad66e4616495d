"""The request fields that /v1/step and /v1/replay share, and the new learner that they describe."""

from collections import Counter

from horizonless.common.errors import Refusal, quote
from horizonless.common.fields import check_strategy
from horizonless.common.models import Model, RangeEnds
from horizonless.learners.algorithms import AnyAlgorithm
from horizonless.learners.learner import Learner, LearnerConfig
from horizonless.learners.loss_functions import AnyLoss, SquareLoss


class LearningOptions(Model):
    loss: AnyLoss | None = None
    """How forecasts are scored. Default: square."""
    gradient_trick: bool | None = None
    """Learn from the loss's slope, which competes with the best blend and not only the best expert.

    Default: true. Only `auto`, `ml_poly`, `adahedge` and `scale_free` use it.
    """
    loss_range: RangeEnds | None = None
    """The range of one round's loss, or reward. Default: [0, 1].

    `auto`, `ml_poly`, `adahedge` and `scale_free` need none.
    """

    def start(self, strategy: AnyAlgorithm, field: str) -> Learner:
        """A new learner with these options, or their defaults. `field` points at the strategy, for a refusal."""
        check_strategy(strategy, field)
        config = LearnerConfig(
            strategy=strategy,
            loss=self.loss or SquareLoss(),
            gradient_trick=self.gradient_trick is not False,
            loss_range=self.loss_range or [0.0, 1.0],
        )
        return Learner.start(config)


def check_distinct(experts: list[str] | int | None) -> None:
    """Refuses a name that is listed twice."""
    if isinstance(experts, list) and len(set(experts)) < len(experts):
        name = Counter(experts).most_common(1)[0][0]
        raise Refusal("inconsistent_request", f"experts lists {quote(name)} twice. Give each its own name.", "/experts")
