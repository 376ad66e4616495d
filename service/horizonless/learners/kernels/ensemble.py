"""An ensemble of learners, with outcomes that may come late: the one loop behind `auto`, `ml_poly` and `adahedge`.

The *members* are the copies of ml_poly and those of adahedge. If there are several, the plain average is one more, and
the *top* is an ml_poly that gives each member a share.

When an outcome comes late, each member learns from it at its present weights. The top judges the members by the blends
that they predicted at the time, or it would favour short memories for knowing errors that nobody knew then.
"""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints
from horizonless.common.compiled import inner, kernel
from horizonless.learners.kernels import adahedge, ml_poly, outliers
from horizonless.learners.kernels.ensemble_sums import EnsembleSums
from horizonless.learners.kernels.gradients import gradient_of_blend
from horizonless.learners.kernels.shared import DAMPED, ROUNDING, EventSchedule, Observed, Predictions


class _Workspace(NamedTuple):
    """Arrays that the loop reuses in every round, since an inner function cannot make any."""

    # (members, experts) and (members,): the weights as last predicted, and the top's shares.
    members: Floats
    shares: Floats
    # (members,), all true: no member is ever absent.
    every_member: Flags
    # (experts,) and (members,): one round's regrets.
    regrets: Floats
    top_regrets: Floats


@kernel
def _new_workspace(members: Floats, shares: Floats) -> _Workspace:
    size, experts = members.shape
    return _Workspace(members, shares, np.ones(size, np.bool_), np.empty(experts), np.empty(size))


@kernel
def play(
    sums: EnsembleSums, observed: Observed, events: EventSchedule, predicted: Predictions, outlier_actions: Ints
) -> int:
    """Predicts and learns the rows in the order of `events`. Returns the row at which a sum overflowed, or −1.

    It changes `sums`, and fills in `predicted` and each row's entry in `outlier_actions`.
    """
    size = predicted.blends.shape[1]
    workspace = _new_workspace(np.empty((size, observed.values.shape[1])), np.empty(size))
    has_top = size > 1
    for step in range(len(events.predicted) - 1):
        # The row whose weights the workspace holds, if the sums have not changed since.
        current_row = -1
        for row in range(events.predicted[step], events.predicted[step + 1]):
            current_row = row
            if _predict(sums, observed.eligible[row], workspace):
                _record(workspace.members, workspace.shares, observed.values, predicted, row)
        for row in range(events.learned[step], events.learned[step + 1]):
            if has_top and outliers.is_time_to_review(sums, observed.first_round + row):
                outlier_actions[row] = outliers.review_early_rounds(sums, observed, row)
                current_row = -1
            if not observed.scored[row]:
                continue
            if has_top and outliers.shrink_after_outliers(sums, observed, row):
                current_row = -1
            if row != current_row:
                _predict(sums, observed.present[row], workspace)
            is_finite, was_damped = _update(sums, observed, row, predicted, workspace)
            if was_damped:
                outlier_actions[row] = max(outlier_actions[row], DAMPED)
            if not is_finite:
                return row
    return -1


@kernel
def predict(sums: EnsembleSums, present: Flags, members: Floats, shares: Floats) -> None:
    """Fills in each member's weights and its share, for a round that some later call will learn."""
    _predict(sums, present, _new_workspace(members, shares))


@kernel
def record(members: Floats, shares: Floats, values: Floats, predicted: Predictions) -> None:
    """Fills in `predicted` for a round whose weights `predict` gave, as `play` would have.

    `members` has the shape (members, experts), `shares` (members,), and `values` (1, experts).
    """
    for row in range(len(values)):
        _record(members, shares, values, predicted, row)


@inner
def _predict(sums: EnsembleSums, present: Flags, workspace: _Workspace) -> bool:
    """Fills in the workspace's `members` and `shares`. Returns false, and does nothing, if nobody is present."""
    count = 0
    for expert in range(len(present)):
        count += present[expert]
    if not count:
        return False
    ml_polys = len(sums.ml_poly.largest_square)
    for copy in range(ml_polys):
        ml_poly.predict(sums.ml_poly, copy, present, workspace.members[copy])
    for copy in range(len(sums.adahedge.gap)):
        adahedge.predict(sums.adahedge, copy, present, workspace.members[ml_polys + copy])
    workspace.shares[0] = 1.0
    if len(workspace.shares) > 1:
        ml_poly.predict(sums.top, 0, workspace.every_member, workspace.shares)
        # The last member is the plain average.
        for expert in range(len(present)):
            workspace.members[-1, expert] = present[expert] / count
    return True


@inner
def _record(members: Floats, shares: Floats, values: Floats, predicted: Predictions, row: int) -> None:
    """Writes the row's final weights, Σ share · member. With a top it also writes each member's blend of the values."""
    size, experts = members.shape
    total = 0.0
    for expert in range(experts):
        weight = 0.0
        for member in range(size):
            weight += shares[member] * members[member, expert]
        predicted.weights[row, expert] = weight
        total += weight
    if size > 1:
        for expert in range(experts):
            predicted.weights[row, expert] /= total
        for member in range(size):
            blend, magnitude = _blend(members[member], values[row])
            predicted.blends[row, member] = blend
            predicted.magnitudes[row, member] = magnitude


@inner
def _update(
    sums: EnsembleSums, observed: Observed, row: int, predicted: Predictions, workspace: _Workspace
) -> tuple[bool, bool]:
    """Learns one row. Returns whether the sums are still finite, and whether it was damped enough for a warning.

    A member's regret against an expert is gradient · (the member's blend − the expert's value). The top's regret
    against a member is the same, with the members' blends as the values.
    """
    values = observed.values[row]
    present = observed.present[row]
    ml_polys = len(sums.ml_poly.largest_square)
    has_top = len(workspace.shares) > 1
    noise = 0.0
    for expert in range(len(values)):
        noise = max(noise, ROUNDING * abs(values[expert]) * present[expert])
    limit = outliers.regret_limit(sums, observed.first_round + row) if has_top else np.inf
    first_members_threshold = outliers.warning_threshold(sums) if has_top else np.inf

    is_finite = True
    was_damped = False
    for member in range(len(sums.decays)):
        blend, magnitude = _blend(workspace.members[member], values)
        gradient = gradient_of_blend(observed, row, blend, magnitude)
        for expert in range(len(values)):
            workspace.regrets[expert] = _difference(blend, values[expert], noise) * gradient if present[expert] else 0.0
        warning_threshold = first_members_threshold if member == 0 else outliers.SURE_OUTLIER
        was_damped |= outliers.damp(workspace.regrets, limit) > warning_threshold
        if member < ml_polys:
            is_finite &= ml_poly.update(sums.ml_poly, member, workspace.regrets, sums.decays[member])
        else:
            is_finite &= adahedge.update(sums.adahedge, member - ml_polys, workspace.regrets, sums.decays[member])

    if has_top:
        blend, _ = _blend(workspace.shares, predicted.blends[row])
        magnitude, _ = _blend(workspace.shares, predicted.magnitudes[row])
        gradient = gradient_of_blend(observed, row, blend, magnitude)
        for member in range(len(workspace.shares)):
            workspace.top_regrets[member] = _difference(blend, predicted.blends[row, member], noise) * gradient
        was_damped |= outliers.damp(workspace.top_regrets, limit) > outliers.SURE_OUTLIER
        is_finite &= ml_poly.update(sums.top, 0, workspace.top_regrets, 1.0)
    return is_finite, was_damped


@inner
def _blend(weights: Floats, values: Floats) -> tuple[float, float]:
    """The weighted mean of the values, and that of their absolute values, which bounds its rounding error."""
    blend = 0.0
    magnitude = 0.0
    for place in range(len(values)):
        blend += weights[place] * values[place]
        magnitude += weights[place] * abs(values[place])
    return blend, magnitude


@inner
def _difference(blend: float, value: float, noise: float) -> float:
    """blend − value, or exactly 0 if that is within the rounding `noise`."""
    return 0.0 if abs(blend - value) <= noise else blend - value
