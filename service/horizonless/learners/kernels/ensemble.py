"""An ensemble of learners, with outcomes that may come late: the one loop behind `auto`, `ml_poly` and `adahedge`.

`members` has a row of weights for each member: the copies of ml_poly, those of adahedge, and under a top the plain
average. `shares` are the top's weights for those rows.

When an outcome comes late, each member learns from it at its present weights. The top judges the members by the blends
that they issued, or it would favour short memories for knowing errors that nobody knew in time.
"""

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.learners.kernels import adahedge, ml_poly, outliers
from horizonless.learners.kernels.gradients import loss_factor
from horizonless.learners.kernels.shared import (
    DAMPED,
    ROUNDING,
    EnsembleSums,
    EventSchedule,
    Observed,
    Predictions,
)


@kernel
def play(
    sums: EnsembleSums, observed: Observed, events: EventSchedule, predicted: Predictions, outlier_actions: Ints
) -> int:
    """Issue and learn the rows as the clock says, changing `sums` and filling in `predicted` and `outlier_actions`.

    Gives the row at which a sum overflowed, or −1.
    """
    size = predicted.blends.shape[1]
    experts = observed.values.shape[1]
    members = np.empty((size, experts))
    shares = np.empty(size)
    everyone = np.ones(size, np.bool_)
    regrets = np.empty(experts)
    top_regrets = np.empty(size)
    for step in range(len(events.predicted) - 1):
        last_weighed = -1
        for row in range(events.predicted[step], events.predicted[step + 1]):
            last_weighed = row
            if _weigh(sums, observed.eligible[row], everyone, members, shares):
                _record(members, shares, observed.values, predicted, row)
        for row in range(events.learned[step], events.learned[step + 1]):
            if size > 1 and outliers.is_time_to_review(sums, observed.first_round + row):
                outlier_actions[row] = outliers.review_early_rounds(sums, observed, row)
                last_weighed = -1
            if not observed.scored[row]:
                continue
            if size > 1 and outliers.shrink_what_is_past(sums, observed, row):
                last_weighed = -1
            if row != last_weighed:
                _weigh(sums, observed.present[row], everyone, members, shares)
            if not _learn(sums, observed, row, predicted, members, shares, regrets, top_regrets, outlier_actions):
                return row
    return -1


@kernel
def weigh(sums: EnsembleSums, present: Flags, members: Floats, shares: Floats) -> None:
    """Fill in `members` and `shares` for a row that `play` will learn in some later call."""
    _weigh(sums, present, np.ones(len(shares), np.bool_), members, shares)


@kernel
def record(members: Floats, shares: Floats, values: Floats, predicted: Predictions) -> None:
    """Fill in `predicted` for that one row, as `play` would have."""
    for row in range(len(values)):
        _record(members, shares, values, predicted, row)


@inner
def _weigh(sums: EnsembleSums, present: Flags, everyone: Flags, members: Floats, shares: Floats) -> bool:
    """False if nobody is present."""
    count = 0
    polys = len(sums.ml_poly.largest_square)
    for i in range(len(present)):
        count += present[i]
    if not count:
        return False
    for copy in range(polys):
        ml_poly.predict(sums.ml_poly, copy, present, members[copy])
    for copy in range(len(sums.adahedge.gap)):
        adahedge.predict(sums.adahedge, copy, present, members[polys + copy])
    shares[0] = 1.0
    for top in range(len(sums.top.largest_square)):
        ml_poly.predict(sums.top, top, everyone, shares)
        for i in range(len(present)):
            members[-1, i] = present[i] / count
    return True


@inner
def _record(members: Floats, shares: Floats, values: Floats, predicted: Predictions, row: int) -> None:
    size, experts = members.shape
    total = 0.0
    for i in range(experts):
        weight = 0.0
        for member in range(size):
            weight += shares[member] * members[member, i]
        predicted.weights[row, i] = weight
        total += weight
    if size > 1:
        for i in range(experts):
            predicted.weights[row, i] /= total
        for member in range(size):
            predicted.blends[row, member], predicted.magnitudes[row, member] = _blend(members[member], values[row])


@inner
def _learn(
    sums: EnsembleSums,
    observed: Observed,
    row: int,
    predicted: Predictions,
    members: Floats,
    shares: Floats,
    regrets: Floats,
    top_regrets: Floats,
    outlier_actions: Ints,
) -> bool:
    """Members learn at their present weights. The top judges each by what it issued. False on an overflow."""
    values = observed.values[row]
    polys = len(sums.ml_poly.largest_square)
    has_top = len(shares) > 1
    noise = 0.0
    finite = True
    damped = False
    for i in range(len(values)):
        noise = max(noise, ROUNDING * abs(values[i]) * observed.present[row, i])
    limit = outliers.regret_limit(sums, observed.first_round + row) if has_top else np.inf
    first_excess = outliers.excess_to_warn_of(sums) if has_top else np.inf

    for member in range(len(sums.decays)):
        blend, magnitude = _blend(members[member], values)
        factor = loss_factor(observed, row, blend, magnitude)
        for i in range(len(values)):
            regrets[i] = _advantage(blend, values[i], noise) * factor if observed.present[row, i] else 0.0
        damped |= outliers.damp(regrets, limit) > (first_excess if member == 0 else outliers.SURE_OUTLIER)
        if member < polys:
            finite &= ml_poly.update(sums.ml_poly, member, regrets, sums.decays[member])
        else:
            finite &= adahedge.update(sums.adahedge, member - polys, regrets, sums.decays[member])

    for top in range(len(sums.top.largest_square)):
        blend = _blend(shares, predicted.blends[row])[0]
        magnitude = _blend(shares, predicted.magnitudes[row])[0]
        factor = loss_factor(observed, row, blend, magnitude)
        for member in range(len(shares)):
            top_regrets[member] = _advantage(blend, predicted.blends[row, member], noise) * factor
        damped |= outliers.damp(top_regrets, limit) > outliers.SURE_OUTLIER
        finite &= ml_poly.update(sums.top, top, top_regrets, 1.0)
    outlier_actions[row] = max(outlier_actions[row], DAMPED * damped)
    return finite


@inner
def _blend(weights: Floats, values: Floats) -> tuple[float, float]:
    """P·v, and P·|v|."""
    blend = 0.0
    magnitude = 0.0
    for i in range(len(values)):
        blend += weights[i] * values[i]
        magnitude += weights[i] * abs(values[i])
    return blend, magnitude


@inner
def _advantage(blend: float, value: float, noise: float) -> float:
    return 0.0 if abs(blend - value) <= noise else blend - value
