"""Layer 3: the member blends, from the most cautious to the most particular, and their three kinds of weights.

The kinds are weights by recent loss, the weights of ml_poly, and those that give a weighted median.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, Ints, row_sums
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import pipelined
from horizonless.forecasts.combining.layers.cleaned import Batch, ScaledErrors
from horizonless.forecasts.combining.layers.steps import (
    ChunkScopes,
    StepChunk,
    each_step,
    is_first_in_update,
    learned_in,
    predicted_in,
    scope_count,
)
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps, Timeline
from horizonless.learners.kernels import ml_poly
from horizonless.learners.kernels.gradients import gradient_at
from horizonless.learners.kernels.ml_poly import PolySums
from horizonless.learners.kernels.shared import ABSOLUTE, PINBALL, SQUARE, Gradient
from horizonless.learners.loss_functions import pinball

# With this power, an expert with twice the loss gets an eighth of the weight.
POWER = 3
# With this one, a tenth more loss gives a seventh of the weight. A whole group's rows can tell so small a gap.
_SHARP_POWER = 20
# The shares forgotten at each update. A group learns from many rows at once, so it can remember only 10 updates. A
# series, or a sharp choice, needs 50.
_SHORT_MEMORY = 0.1
_LONG_MEMORY = 0.02
# After this many updates, a prior counts by its square root.
_PRIOR_UPDATES = 10
# The average and the median, each with even weights and with weights by recent loss.
_CAUTIOUS_MEMBERS = 4
# A difference under this share of what it came from is rounding, which ml_poly would take for a real regret.
_ROUNDING = 1e-9

_pinball = inner(pinball)


class MemberBlends:
    """All the member blends. They learn as they go, so `weights` can be called only once."""

    def __init__(self, timeline: Timeline, panel: SortedPanel) -> None:
        experts = len(panel.blended)
        self._prior = panel.prior
        self._updates_known = None if panel.prior is None else panel.updates_known()
        self._recent = LossWeights(timeline.group, experts, _SHORT_MEMORY)
        # From the widest scope to the narrowest. A learner's weights are NaN in a row if its scope has learned
        # nothing, or for ml_poly if no expert present has a positive regret. It then takes those of the learner before
        # it. The members are the learners from `_first_member` on.
        self._chain: list[LossWeights | MlPolyWeights] = []
        if panel.loss.kind == PINBALL:
            # Blends that trust a group's best expert made most hubs' quantiles worse. So this is only a fallback.
            self._chain.append(LossWeights(timeline.group, experts, _LONG_MEMORY))
            self._first_member = 1
        else:
            self._chain.append(LossWeights(timeline.group, experts, _LONG_MEMORY, _SHARP_POWER))
            self._chain.append(MlPolyWeights(timeline.group, experts))
            self._first_member = 0
        self._chain.append(LossWeights(timeline.series, experts, _LONG_MEMORY, starts_even=False))
        self._chain.append(MlPolyWeights(timeline.series, experts))
        self._chain.append(MlPolyWeights(timeline.series_lead, experts))

    def __len__(self) -> int:
        return _CAUTIOUS_MEMBERS + len(self._chain) - self._first_member

    def weights(self, batches: Iterable[Batch], cells: int) -> Iterator[tuple[Batch, list[Floats]]]:
        """Each batch, with each member's weights in it, of shape (the batch's predicted rows, experts).

        The learners work on the next batch while the caller uses this one.
        """
        tasks: list[Callable[[Batch], list[Floats]]] = [self._cautious]
        tasks += [partial(self._weights_of, learner) for learner in self._chain]
        for batch, (cautious, *rest) in pipelined(tasks, batches, cells):
            chain = [weights for (weights,) in rest]
            for fallback, weights in pairwise(chain):
                lacking = np.flatnonzero(np.isnan(weights[:, 0]))
                weights[lacking] = fallback[lacking]
            yield batch, cautious + chain[self._first_member :]

    def _cautious(self, batch: Batch) -> list[Floats]:
        """The weights of the average and of the median: first with even weights, and then by recent loss."""
        even = batch.present / np.maximum(row_sums(batch.present), 1)[:, None]
        order = np.argsort(batch.forecasts, axis=1)
        members = []
        for weights in (self._with_prior(even, batch), *self._weights_of(self._recent, batch)):
            members.append(weights)
            members.append(_median_weights(batch.forecasts, order, batch.present, weights))
        return members

    def _weights_of(self, learner: "LossWeights | MlPolyWeights", batch: Batch) -> list[Floats]:
        """One learner's weights. They come in a list, so that this task has the same type of result as `_cautious`."""
        weights = learner.predict_and_update(batch.chunk, batch.present, batch.scaled_errors)
        return [self._with_prior(weights, batch)]

    def _with_prior(self, weights: Floats, batch: Batch) -> Floats:
        """Multiplies the weights, in place, by a power of the prior that falls with evidence, and rescales them."""
        if self._prior is not None and self._updates_known is not None:
            power = _PRIOR_UPDATES / (_PRIOR_UPDATES + self._updates_known[batch.chunk.predicted])
            weights *= self._prior ** power[:, None]
            totals = row_sums(weights)[:, None]
            np.divide(weights, totals, out=weights, where=totals > 0)
        return weights


class _ChunkInputs(NamedTuple):
    """One chunk, as the kernels of both kinds of learner take it."""

    steps: Steps
    # The number that the chunk's first step has in the whole table.
    first_step: int
    scopes: ChunkScopes
    # (predicted rows, experts)
    present: Flags
    errors: ScaledErrors

    @classmethod
    def of(cls, chunk: StepChunk, scope: Ints, present: Flags, errors: ScaledErrors) -> "_ChunkInputs":
        return cls(chunk.steps, chunk.first_step, ChunkScopes.of(scope, chunk), present, errors)


class _LossState(NamedTuple):
    """The settings and the sums of one `LossWeights`, as its kernel takes them."""

    decay: float
    power: int
    starts_even: bool
    # (scopes, experts): the decayed sums of losses.
    losses: Floats
    # (scopes,): the decayed count of rows, and what `is_first_in_update` records.
    row_counts: Floats
    last_steps: Ints
    # (scopes,): the chunk's last row predicted since the scope's last update, or −1. Its weights can be used again.
    last_rows: Ints


class LossWeights:
    """Weights that fall as a power of each expert's recent loss in a scope."""

    def __init__(self, scope: Ints, experts: int, forget: float, power: int = POWER, starts_even: bool = True) -> None:
        """Unless it `starts_even`, its weights are NaN in a scope that has learned nothing."""
        count = scope_count(scope)
        self._scope = scope
        self._state = _LossState(
            decay=1.0 - forget,
            power=power,
            starts_even=starts_even,
            losses=np.zeros((count, experts)),
            row_counts=np.zeros(count),
            last_steps=np.zeros(count, dtype=np.int64),
            last_rows=np.full(count, -1),
        )

    def predict_and_update(self, chunk: StepChunk, present: Flags, errors: ScaledErrors) -> Floats:
        """`present` and the weights have the shape (the chunk's predicted rows, experts)."""
        weights = np.empty(present.shape)
        _play_loss_weights(_ChunkInputs.of(chunk, self._scope, present, errors), self._state, weights)
        return weights


@kernel
def _play_loss_weights(inputs: _ChunkInputs, state: _LossState, weights: Floats) -> None:
    """For one chunk: fills in `weights`, of shape (predicted rows, experts), and adds the learned rows to `state`.

    Rows of one scope get the same weights until its next update, so those are copied where the same experts are
    present.
    """
    steps, first_step, scopes, present, errors = inputs
    experts = weights.shape[1]
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            scope = scopes.predicted[row]
            last_row = state.last_rows[scope]
            state.last_rows[scope] = row
            if not (state.starts_even or state.row_counts[scope]):
                for expert in range(experts):
                    weights[row, expert] = np.nan
            elif last_row >= 0 and _have_the_same_experts(present, row, last_row):
                for expert in range(experts):
                    weights[row, expert] = weights[last_row, expert]
            else:
                weigh_by_loss(state.losses[scope], state.row_counts[scope], present[row], state.power, weights[row])
        for row in learned_in(steps, step):
            scope = scopes.learned[row]
            decay = state.decay if is_first_in_update(state.last_steps, scope, first_step + step) else 1.0
            add_losses(state.losses[scope], decay, errors, row)
            state.row_counts[scope] = state.row_counts[scope] * decay + 1
            state.last_rows[scope] = -1
    # The next chunk numbers its rows from 0 again.
    for scope in scopes.predicted:
        state.last_rows[scope] = -1


@inner
def _have_the_same_experts(present: Flags, row: int, other_row: int) -> bool:
    same = True
    for expert in range(present.shape[1]):
        same &= present[row, expert] == present[other_row, expert]
    return same


@inner
def add_losses(losses: Floats, decay: float, errors: ScaledErrors, row: int) -> None:
    """Decays `losses`, of shape (experts,), and adds one row's.

    An absent expert is charged the row's mean loss, so that absence neither helps nor harms it.
    """
    total = 0.0
    count = 0
    for expert in range(len(losses)):
        losses[expert] *= decay
        if errors.present[row, expert]:
            loss = _loss(errors.loss.kind, errors.errors[row, expert], errors.loss.levels[row])
            losses[expert] += loss
            total += loss
            count += 1
    if count < len(losses):
        for expert in range(len(losses)):
            if not errors.present[row, expert]:
                losses[expert] += total / count


@inner
def _loss(kind: int, error: float, level: float) -> float:
    """The loss of one error, which is a forecast less its outcome. `level` is the quantile of pinball loss."""
    if kind == SQUARE:
        return error * error
    return abs(error) if kind == ABSOLUTE else _pinball(error, level)


@inner
def weigh_by_loss(losses: Floats, row_count: float, present: Flags, power: int, weights: Floats) -> None:
    """Fills in weights ∝ (S + c)^−power, over the experts present. The arrays have the shape (experts,).

    S is an expert's sum of `losses` over `row_count` rows. The smoothing c is the best expert's loss in one such row.
    """
    least = math.inf
    for expert in range(len(losses)):
        if present[expert]:
            least = min(least, losses[expert])
    smoothing = least / max(row_count, 1.0)
    total = 0.0
    for expert in range(len(losses)):
        weights[expert] = 0.0
        if present[expert]:
            # The best expert's ratio would be 0/0 if it had no loss.
            is_best = losses[expert] == least
            weights[expert] = 1.0 if is_best else ((least + smoothing) / (losses[expert] + smoothing)) ** power
            total += weights[expert]
    for expert in range(len(losses)):
        weights[expert] /= total or 1.0


class _MlPolyState(NamedTuple):
    """The sums of one `MlPolyWeights`, as its kernel takes them."""

    sums: PolySums
    # (scopes, experts): the weights before they are scaled to the experts present, and this update's regrets so far.
    scores: Floats
    new_regrets: Floats
    # (scopes,): what `is_first_in_update` records.
    last_steps: Ints


class MlPolyWeights:
    """ml_poly with the gradient trick, in each scope. learners/kernels/ml_poly.py has the rule.

    All the rows of an update count as one round, so their regrets are summed before the rule sees them.
    """

    def __init__(self, scope: Ints, experts: int) -> None:
        count = scope_count(scope)
        shape = (count, experts)
        self._scope = scope
        self._state = _MlPolyState(
            sums=PolySums.blank(count, experts),
            scores=np.zeros(shape),
            new_regrets=np.zeros(shape),
            last_steps=np.zeros(count, dtype=np.int64),
        )

    def predict_and_update(self, chunk: StepChunk, present: Flags, errors: ScaledErrors) -> Floats:
        """`present` and the weights have the shape (the chunk's predicted rows, experts).

        The weights are NaN in a row where no expert that is present has a positive regret.
        """
        weights = np.empty(present.shape)
        _play_ml_poly(_ChunkInputs.of(chunk, self._scope, present, errors), self._state, weights)
        return weights


@kernel
def _play_ml_poly(inputs: _ChunkInputs, state: _MlPolyState, weights: Floats) -> None:
    """For one chunk: fills in `weights`, of shape (predicted rows, experts), and adds the learned rows to `state`."""
    steps, first_step, scopes, present, errors = inputs
    experts = weights.shape[1]
    for step in each_step(steps):
        for row in predicted_in(steps, step):
            scope = scopes.predicted[row]
            total = 0.0
            for expert in range(experts):
                total += state.scores[scope, expert] * present[row, expert]
            factor = 1 / total if total else np.nan
            for expert in range(experts):
                weights[row, expert] = state.scores[scope, expert] * present[row, expert] * factor
        due = learned_in(steps, step)
        for row in due:
            _add_regrets(state, scopes.learned[row], errors, row)
        for row in due:
            if is_first_in_update(state.last_steps, scopes.learned[row], first_step + step):
                _update_ml_poly(state, scopes.learned[row])


@inner
def _add_regrets(state: _MlPolyState, scope: int, errors: ScaledErrors, row: int) -> None:
    """Adds r_i = ℓ′(e) · (e − e_i) to `new_regrets`, where e_i is an expert's error and e is the blend's."""
    experts = state.scores.shape[1]
    weighted_sum = 0.0
    total_score = 0.0
    plain_sum = 0.0
    count = 0
    largest = 1.0
    for expert in range(experts):
        error = errors.errors[row, expert]
        weighted_sum += state.scores[scope, expert] * error
        total_score += state.scores[scope, expert] * errors.present[row, expert]
        plain_sum += error
        count += errors.present[row, expert]
        largest = max(largest, abs(error))
    blend_error = weighted_sum / total_score if total_score else plain_sum / count
    noise = _ROUNDING * largest
    loss = Gradient(errors.loss.kind, errors.loss.levels[row])
    gradient = gradient_at(loss, blend_error, 0.0) if abs(blend_error) > noise else 0.0
    for expert in range(experts):
        advantage = blend_error - errors.errors[row, expert]
        counts = errors.present[row, expert] & (abs(advantage) > noise)
        state.new_regrets[scope, expert] = _sum_or_zero(state.new_regrets[scope, expert], gradient * advantage * counts)


@inner
def _update_ml_poly(state: _MlPolyState, scope: int) -> None:
    """Gives ml_poly the update's summed `new_regrets` as one round, clears them, and refreshes the scope's scores."""
    ml_poly.update(state.sums, scope, state.new_regrets[scope], 1.0)
    regrets = state.sums.regrets
    for expert in range(regrets.shape[1]):
        # A total that has all but cancelled becomes 0, or its sign would be that of the rounding.
        regrets[scope, expert] *= abs(regrets[scope, expert]) >= _ROUNDING * abs(state.new_regrets[scope, expert])
        state.new_regrets[scope, expert] = 0.0
        state.scores[scope, expert] = ml_poly.score(state.sums, scope, expert)


@inner
def _sum_or_zero(total: float, term: float) -> float:
    """total + term, or exactly 0 if the two cancel to within rounding, as they often do in whole-number data."""
    return total + term if abs(total + term) > _ROUNDING * abs(term) else 0.0


@kernel
def _median_weights(forecasts: Floats, order: Ints, present: Flags, weights: Floats) -> Floats:
    """The weights whose weighted mean is the median under `weights`. All arrays have the shape (rows, experts).

    `order` sorts each row of `forecasts`. Each forecast has a position: its cumulative weight less half its own, where
    tied forecasts share their weight equally. The median is interpolated between the two positions around one half.
    """
    result = np.zeros(weights.shape)
    sorted_experts = np.empty(forecasts.shape[1], np.int64)
    for row in range(len(forecasts)):
        count = 0
        cumulative = 0.0
        previous = np.nan
        has_ties = False
        # The last forecast whose position is under one half, and the weight before it.
        start = 0
        weight_before = 0.0
        for expert in order[row]:
            if present[row, expert]:
                is_early = cumulative + weights[row, expert] / 2 < 0.5
                start = count if is_early else start
                weight_before = cumulative if is_early else weight_before
                has_ties |= forecasts[row, expert] == previous
                previous = forecasts[row, expert]
                cumulative += weights[row, expert]
                sorted_experts[count] = expert
                count += 1
        # Ties move the positions, so then the search cannot skip the early forecasts.
        if has_ties:
            start = 0
            weight_before = 0.0
        _interpolate_median(forecasts[row], weights[row], sorted_experts[start:count], weight_before, result[row])
    return result


@inner
def _interpolate_median(forecasts: Floats, weights: Floats, experts: Ints, below: float, result: Floats) -> None:
    """Writes into `result` the weights that give the median of one row. `forecasts` and `weights` are that row's.

    It goes through the runs of tied forecasts, finds the two whose positions lie around one half, and splits a total of
    1 between them. `experts` are in the order of their forecasts, and `below` is the weight of any before them.
    """
    start = 0
    previous_start = 0
    previous_position = 0.0
    while start < len(experts):
        end = start
        run_weight = 0.0
        while end < len(experts) and forecasts[experts[end]] == forecasts[experts[start]]:
            run_weight += weights[experts[end]]
            end += 1
        half_of_one = run_weight / (end - start) / 2
        first_position = below + half_of_one
        last_position = below + run_weight - half_of_one
        if last_position >= 0.5 or end == len(experts):
            share = 1.0
            if start and first_position > 0.5:
                share = (0.5 - previous_position) / (first_position - previous_position)
            for place in range(previous_start, start):
                result[experts[place]] = (1 - share) / (start - previous_start)
            for place in range(start, end):
                result[experts[place]] = share / (end - start)
            return
        previous_start = start
        previous_position = last_position
        below += run_weight
        start = end
