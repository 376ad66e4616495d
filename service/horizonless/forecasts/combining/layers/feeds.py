"""Finds the broken feeds of a table, before anything is blended.

First the rule in widespread_faults.py looks across the series. Then the rule in learners/kernels/feeds.py looks at each
series alone. That one takes a *submission* at a time: the forecasts of one series at one cutoff.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize
from horizonless.common.compiled import inner, kernel
from horizonless.common.threads import run_concurrently
from horizonless.forecasts.combining.layers.steps import (
    SeriesRange,
    each_step,
    is_first_in_update,
    is_in_range,
    learned_in,
    scope_count,
    share_series_among_threads,
)
from horizonless.forecasts.combining.layers.widespread_faults import widespread_verdicts
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.combining.timeline import Steps, Timeline
from horizonless.learners.kernels import feeds
from horizonless.learners.kernels.shared import PINBALL
from horizonless.learners.kernels.verdicts import FeedMemory, Verdicts

# With the latest outcome as the casting vote, one of two models can be told to be the broken one.
_FEWEST_EXPERTS = 2


class _FeedInputs(NamedTuple):
    """Each array has the rows, in the order of prediction, on its first axis."""

    series: Ints
    update: Ints
    forecasts: Floats
    medians: Floats
    outcomes: Floats
    # The kernel writes each row's consensus here as it judges the row, and reads it when the outcome comes.
    consensus: Floats
    # A low quantile, or a high one, may rightly lie outside all the outcomes.
    are_quantiles: bool
    # Whether the rule across the series has given any verdict. If not, the kernel need not look for them.
    has_widespread_faults: bool


class _SubmissionIndex(NamedTuple):
    """Finds the rows of each pair of cutoff and series. The pairs are numbered by group, cutoff and series.

    Pair k has the rows `rows[starts[k] : starts[k + 1]]`, in the order of their times.
    """

    rows: Ints
    starts: Ints


def feed_verdicts(panel: SortedPanel) -> Verdicts:
    """The verdict on each forecast, of shape (rows, blended experts). learners/kernels/verdicts.py has its bits."""
    timeline = panel.timeline
    cells = panel.forecasts.size
    steps = timeline.steps(panel.scored)
    verdicts, index = run_concurrently(
        partial(widespread_verdicts, panel, steps), partial(_index_submissions, timeline), cells
    )
    table = _FeedInputs(
        series=timeline.series,
        update=timeline.update,
        forecasts=panel.forecasts,
        medians=panel.medians,
        outcomes=panel.outcomes,
        consensus=np.full(len(verdicts), np.nan),
        are_quantiles=panel.loss.kind == PINBALL,
        has_widespread_faults=bool(verdicts.any()),
    )
    series_count = scope_count(timeline.series)
    memory = FeedMemory.blank(series_count, len(panel.blended))
    judge = partial(_judge_each_series, steps, table, index, memory, verdicts)
    share_series_among_threads(judge, series_count, cells)
    return verdicts


def _index_submissions(timeline: Timeline) -> _SubmissionIndex:
    submission = factorize(timeline.group, timeline.cutoff, timeline.series)
    starts = np.append(0, np.bincount(submission).cumsum())
    return _SubmissionIndex(_sort_by_submission(submission, starts), starts)


@kernel
def _judge_each_series(
    steps: Steps,
    table: _FeedInputs,
    index: _SubmissionIndex,
    memory: FeedMemory,
    verdicts: Verdicts,
    share: SeriesRange,
) -> None:
    """Applies the rule for one series to each series of the `share`, and adds to `verdicts`."""
    forecasts = table.forecasts
    workspace = feeds.new_workspace(forecasts.shape[1])
    submission_verdicts = np.empty(forecasts.shape[1], np.uint8)
    # For each series, the number of its latest submission, or −1.
    last_submissions = np.full(share.stop, -1)
    last_steps = np.zeros(share.stop, np.int64)
    submission = -1
    for step in each_step(steps):
        # The rows of a cutoff stand together and are predicted in one step. So `starts`, although it counts in
        # `index.rows`, also tells whether the next submission belongs to this step.
        while index.starts[submission + 1] < steps.schedule.predicted[step + 1]:
            submission += 1
            series = table.series[index.rows[index.starts[submission]]]
            if not is_in_range(series, share):
                continue
            rows = index.rows[index.starts[submission] : index.starts[submission + 1]]
            last = last_submissions[series]
            earlier_rows = index.rows[index.starts[last] : index.starts[last + 1]] if last >= 0 else rows[:0]
            submissions = feeds.Submissions(
                series=series,
                rows=rows,
                forecasts=forecasts,
                medians=table.medians,
                consensus=table.consensus,
                fewest_experts=_FEWEST_EXPERTS,
                earlier_rows=earlier_rows,
                earlier_forecasts=forecasts,
                overlap=_overlap(table.update, rows, earlier_rows),
                earlier_verdicts=verdicts[earlier_rows[-1] if len(earlier_rows) else rows[0]],
                may_be_an_event=table.update[rows[0]] == table.update[rows[-1]],
            )
            submission_verdicts[:] = 0
            if table.has_widespread_faults:
                _copy_widespread_faults(verdicts, rows, submission_verdicts)
            feeds.judge(memory, submissions, workspace, submission_verdicts)
            feeds.remember(memory, submissions, workspace, submission_verdicts)
            if table.has_widespread_faults or submission_verdicts.any():
                _copy_to_rows(submission_verdicts, rows, forecasts, verdicts)
            if not table.are_quantiles and feeds.judge_leads(memory, submissions, verdicts):
                for row in rows:
                    feeds.keep_one_forecast(forecasts[row], verdicts[row])
            last_submissions[series] = submission
        for row in learned_in(steps, step):
            series = table.series[row]
            if not is_in_range(series, share):
                continue
            outcome = table.outcomes[row]
            feeds.learn_errors(memory, series, forecasts[row], table.consensus[row], outcome, verdicts[row])
            if is_first_in_update(last_steps, series, step):
                feeds.learn_outcome(memory, series, outcome)


@kernel
def _sort_by_submission(submission: Ints, starts: Ints) -> Ints:
    """The rows, sorted by their submissions. A stable counting sort is several times quicker than `argsort`."""
    order = np.empty(len(submission), np.int64)
    places = starts.copy()
    for row, number in enumerate(submission):
        order[places[number]] = row
        places[number] += 1
    return order


@inner
def _overlap(update: Ints, rows: Ints, earlier_rows: Ints) -> int:
    """How many times this submission shares with the series' earlier one.

    With leads 1 to 7 and a cutoff one step later, the first 6 `rows` are about the times of the last 6 `earlier_rows`.
    It is 0 unless the shared times line up one for one in that way.
    """
    count = 0
    for row in earlier_rows:
        count += update[row] >= update[rows[0]]
    is_aligned = 0 < count <= len(rows) and update[rows[count - 1]] == update[earlier_rows[-1]]
    return count if is_aligned else 0


@inner
def _copy_widespread_faults(verdicts: Verdicts, rows: Ints, submission_verdicts: Verdicts) -> None:
    """Starts the submission's verdicts, (experts,), from the widespread faults that cover all its `rows`.

    A fault at only some of its times stays in those rows alone.
    """
    for expert in range(len(submission_verdicts)):
        submission_verdicts[expert] = verdicts[rows[0], expert]
        if submission_verdicts[expert]:
            for row in rows:
                if not verdicts[row, expert]:
                    submission_verdicts[expert] = 0


@inner
def _copy_to_rows(submission_verdicts: Verdicts, rows: Ints, forecasts: Floats, verdicts: Verdicts) -> None:
    """Gives the submission's verdicts to each of its rows that has none yet, and leaves every row a forecast to use."""
    for row in rows:
        any_verdict = 0
        for expert in range(len(submission_verdicts)):
            verdicts[row, expert] = verdicts[row, expert] or submission_verdicts[expert]
            any_verdict |= verdicts[row, expert]
        if any_verdict:
            feeds.keep_one_forecast(forecasts[row], verdicts[row])
