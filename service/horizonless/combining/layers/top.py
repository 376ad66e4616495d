"""Layer 4: one ml_poly for each group and level, over the members' blends as they were issued."""

import numpy as np

from horizonless.arrays import Floats, Ints, ranks
from horizonless.combining.layers.loss_weights import Record
from horizonless.combining.layers.poly_weights import poly_weights
from horizonless.combining.losses import RowLoss
from horizonless.combining.timeline import Turns


def member_shares(turns: Turns, group: Ints, errors: Floats, loss: RowLoss, has_levels: bool) -> Floats:
    """`errors` are the blends', in units."""
    scope = ranks(group, ranks(loss.levels)) if has_levels else group
    record = Record(errors, np.ones(errors.shape, dtype=bool), loss)
    return poly_weights(turns, scope, record, np.full_like(errors, 1 / errors.shape[1]))


def uncrossed(values: Floats, forecast: Ints) -> Floats:
    """The quantiles of each forecast, which stand in the order of their levels, sorted."""
    rows, result = np.flatnonzero(~np.isnan(values)), values.copy()
    result[rows] = values[rows[np.lexsort((values[rows], forecast[rows]))]]
    return result
