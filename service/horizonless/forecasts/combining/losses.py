"""The loss by which each row of a table is judged."""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.learners.kernels.shared import ABSOLUTE, PINBALL, SQUARE
from horizonless.learners.loss_functions import LossFunction, SquareLoss, pinball


class RowLoss(NamedTuple):
    # SQUARE, ABSOLUTE or PINBALL.
    kind: int
    # Each row's quantile, under pinball loss.
    levels: Floats

    def of(self, errors: Floats) -> Floats:
        """The losses of forecasts less outcomes, whose shape is (rows,) or (rows, any)."""
        if self.kind == SQUARE:
            return errors * errors
        if self.kind == ABSOLUTE:
            return abs(errors)
        return pinball(errors, self.levels if errors.ndim == 1 else self.levels[:, None])


def row_loss(loss: LossFunction | None, levels: Floats | None, rows: int) -> RowLoss:
    """Pinball loss at each row's own level if the table has `levels`, and else the `loss` that was asked for."""
    kind, quantile = (loss or SquareLoss()).gradient
    return RowLoss(kind, np.broadcast_to(quantile, rows)) if levels is None else RowLoss(PINBALL, levels)
