"""How a forecast is scored against an outcome. Each function is convex in the forecast."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import xlog1py, xlogy

from horizonless.common.arrays import Floats, first_true
from horizonless.common.errors import Refusal
from horizonless.common.models import Model
from horizonless.learners.kernels.shared import ABSOLUTE, LOG, PERCENTAGE, PINBALL, SQUARE, Gradient


class LossFunction(Model):
    @abstractmethod
    def value(self, forecasts: Floats, outcomes: Floats) -> Floats: ...

    @property
    @abstractmethod
    def gradient(self) -> Gradient:
        """Names its derivative to the kernels."""

    def check(self, forecasts: Floats, outcomes: Floats) -> None:
        """Refuse a row outside the function's domain. NaN stands for no value, and passes."""


class SquareLoss(LossFunction):
    """(forecast − outcome)²"""

    type: Literal["square"] = "square"

    def value(self, forecasts: Floats, outcomes: Floats) -> Floats:
        return (forecasts - outcomes) ** 2

    @property
    def gradient(self) -> Gradient:
        return Gradient(SQUARE)


class AbsoluteLoss(LossFunction):
    """|forecast − outcome|"""

    type: Literal["absolute"] = "absolute"

    def value(self, forecasts: Floats, outcomes: Floats) -> Floats:
        return abs(forecasts - outcomes)

    @property
    def gradient(self) -> Gradient:
        return Gradient(ABSOLUTE)


class PercentageLoss(LossFunction):
    """|forecast − outcome| / |outcome|, for outcomes other than 0."""

    type: Literal["percentage"] = "percentage"

    def value(self, forecasts: Floats, outcomes: Floats) -> Floats:
        return abs((forecasts - outcomes) / outcomes)

    @property
    def gradient(self) -> Gradient:
        return Gradient(PERCENTAGE)

    def check(self, forecasts: Floats, outcomes: Floats) -> None:
        if (row := first_true(outcomes == 0)) is not None:
            raise Refusal(
                "inconsistent_request",
                "The outcome is 0, and percentage loss divides by it. Use absolute loss, or give that round "
                "no outcome.",
                row=row,
            )


class LogLoss(LossFunction):
    """−outcome · ln(forecast) − (1 − outcome) · ln(1 − forecast), for both in [0, 1]."""

    type: Literal["log"] = "log"

    def value(self, forecasts: Floats, outcomes: Floats) -> Floats:
        # A blend of ones can round to just above 1.
        forecasts = np.minimum(forecasts, 1)
        return 0 - xlogy(outcomes, forecasts) - xlog1py(1 - outcomes, -forecasts)

    @property
    def gradient(self) -> Gradient:
        return Gradient(LOG)

    def check(self, forecasts: Floats, outcomes: Floats) -> None:
        """Refuses values outside [0, 1], and a forecast of exactly 0 or 1 that was wrong, whose loss is infinite."""
        both = np.column_stack([forecasts, outcomes])
        if (row := first_true((both < 0) | (both > 1))) is not None:
            raise Refusal(
                "inconsistent_request",
                "log loss needs forecasts and outcomes in [0, 1]. Send probabilities, or use another loss.",
                row=row,
            )
        outcome = outcomes[:, None]
        if (row := first_true((forecasts == 0) & (outcome > 0) | (forecasts == 1) & (outcome < 1))) is not None:
            raise Refusal(
                "unsupported",
                "A forecast of exactly 0 or 1 was wrong, so its log loss is infinite. Keep forecasts strictly "
                "between 0 and 1, or use square loss.",
                row=row,
            )


def pinball(errors: Any, levels: Floats | float) -> Any:
    """The pinball loss of forecasts less outcomes. The kernels compile it too, for single numbers."""
    return abs(errors * ((errors > 0) - levels))


class PinballLoss(LossFunction):
    """(forecast − outcome) · (1{outcome < forecast} − quantile), for forecasts of a quantile."""

    type: Literal["pinball"] = "pinball"
    quantile: Annotated[float, Field(gt=0, lt=1)]

    def value(self, forecasts: Floats, outcomes: Floats) -> Floats:
        return pinball(forecasts - outcomes, self.quantile)

    @property
    def gradient(self) -> Gradient:
        return Gradient(PINBALL, self.quantile)


LossUnion = SquareLoss | AbsoluteLoss | PercentageLoss | LogLoss | PinballLoss
AnyLoss = Annotated[LossUnion, Field(discriminator="type")]
