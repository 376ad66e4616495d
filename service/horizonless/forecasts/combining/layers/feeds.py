"""Before the layers: broken feeds, found first across a table's series and then in each series."""

from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize
from horizonless.common.compiled import inner, kernel
from horizonless.forecasts.combining.layers.feed_levels import widespread_verdicts
from horizonless.forecasts.combining.layers.steps import each_step, is_first_in_update, learned_in, scope_count
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps
from horizonless.learners.kernels import feeds
from horizonless.learners.kernels.shared import PINBALL
from horizonless.learners.kernels.verdicts import FeedMemory, Verdicts

# With the latest outcome as the casting vote, one of two models can be told to be the broken one.
_FEWEST_EXPERTS = 2


class _Table(NamedTuple):
    """Each array has the rows, in the order of prediction, on its first axis."""

    # A number for each pair of cutoff and series, which rises with the cutoff.
    submission: Ints
    series: Ints
    update: Ints
    forecasts: Floats
    medians: Floats
    outcomes: Floats
    # A low quantile, or a high one, may rightly lie outside all the outcomes.
    are_quantiles: bool


def feed_verdicts(panel: SortedPanel) -> Verdicts:
    """Of shape (rows, blended experts)."""
    timeline = panel.timeline
    steps = timeline.steps(panel.scored)
    verdicts = widespread_verdicts(panel, steps)
    submission = factorize(timeline.group, timeline.cutoff, timeline.series)
    table = _Table(
        submission,
        timeline.series,
        timeline.update,
        panel.forecasts,
        panel.medians,
        panel.outcomes,
        panel.loss.kind == PINBALL,
    )
    starts = np.append(0, np.bincount(submission).cumsum())
    memory = FeedMemory.blank(scope_count(timeline.series), len(panel.blended))
    _judge_each_series(steps, table, starts, memory, verdicts)
    return verdicts


@kernel
def _judge_each_series(steps: Steps, table: _Table, starts: Ints, memory: FeedMemory, verdicts: Verdicts) -> None:
    """Adds to `verdicts`. Submission k has the rows `order[starts[k] : starts[k + 1]]`."""
    order = _by_submission(table.submission, starts)
    forecasts = table.forecasts
    consensus = np.full(len(order), np.nan)
    work = feeds.workspace(forecasts.shape[1])
    found = np.empty(forecasts.shape[1], np.uint8)
    last_submissions = np.full(len(memory.outcomes.counts), -1)
    last_steps = np.zeros(len(last_submissions), np.int64)
    has_widespread = verdicts.any()
    submission = 0
    for step in each_step(steps):
        while starts[submission] < steps.schedule.predicted[step + 1]:
            rows = order[starts[submission] : starts[submission + 1]]
            series = table.series[rows[0]]
            last = last_submissions[series]
            earlier_rows = order[starts[last] : starts[last + 1]] if last >= 0 else order[:0]
            given = feeds.Submissions(
                series=series,
                rows=rows,
                forecasts=forecasts,
                medians=table.medians,
                consensus=consensus,
                fewest_experts=_FEWEST_EXPERTS,
                earlier_rows=earlier_rows,
                earlier_forecasts=forecasts,
                overlap=_overlap(table.update, rows, earlier_rows),
                earlier_verdicts=verdicts[earlier_rows[-1] if len(earlier_rows) else 0],
                may_be_an_event=table.update[rows[0]] == table.update[rows[-1]],
            )
            found[:] = 0
            if has_widespread:
                _read_verdicts(verdicts, rows, found)
            feeds.judge(memory, given, work, found)
            feeds.remember(memory, given, work, found)
            if has_widespread or found.any():
                _write_verdicts(found, rows, forecasts, verdicts)
            if not table.are_quantiles and feeds.judge_leads(memory, given, verdicts):
                for row in rows:
                    feeds.keep_someone(forecasts[row], verdicts[row])
            last_submissions[series] = submission
            submission += 1
        for row in learned_in(steps, step):
            series = table.series[row]
            feeds.learn_errors(memory, series, forecasts[row], consensus[row], table.outcomes[row], verdicts[row])
            if is_first_in_update(last_steps, series, step):
                feeds.learn_outcome(memory, series, table.outcomes[row])


@kernel
def _by_submission(submission: Ints, starts: Ints) -> Ints:
    """A stable counting sort, which is several times quicker than `argsort`."""
    order = np.empty(len(submission), np.int64)
    places = starts.copy()
    for row, number in enumerate(submission):
        order[places[number]] = row
        places[number] += 1
    return order


@inner
def _overlap(update: Ints, rows: Ints, earlier_rows: Ints) -> int:
    """How many of the first rows are about the times of the last earlier ones, one for one."""
    count = 0
    for row in earlier_rows:
        count += update[row] >= update[rows[0]]
    is_aligned = 0 < count <= len(rows) and update[rows[count - 1]] == update[earlier_rows[-1]]
    return count if is_aligned else 0


@inner
def _read_verdicts(verdicts: Verdicts, rows: Ints, found: Verdicts) -> None:
    """Copies into `found` the widespread faults that cover a whole submission, and not only some of its times."""
    for expert in range(len(found)):
        found[expert] = verdicts[rows[0], expert]
        if found[expert]:
            for row in rows:
                if not verdicts[row, expert]:
                    found[expert] = 0


@inner
def _write_verdicts(found: Verdicts, rows: Ints, forecasts: Floats, verdicts: Verdicts) -> None:
    for row in rows:
        any_verdict = 0
        for expert in range(len(found)):
            verdicts[row, expert] = verdicts[row, expert] or found[expert]
            any_verdict |= verdicts[row, expert]
        if any_verdict:
            feeds.keep_someone(forecasts[row], verdicts[row])
