"""Infers each column's role, where the options do not give it, from the column's name and its values.

`find_roles` shows the order of the steps. The guiding rule is that the series, time, cutoff, lead, level, model and
group together identify each row. While some rows still agree in all of those, another column must tell them apart, and
its outcomes and times show which role it has.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import advice
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles import series
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.roles.draft import KEY_ROLES, RoleDraft
from horizonless.tables.rows import hubs
from horizonless.tables.times import cutoff_detection, leads, window_detection, windows
from horizonless.tables.times.parsing import ParsedTimes, go_one_way, holds_dates, parse_time_column
from horizonless.tables.times.time_detection import find_times, with_time_of_day

_ADD_A_TIME = "Add a column of dates or counts, and name it with {time}."
# A column can have only one of these roles.
_EXCLUSIVE_ROLES = ("outcome", "time", "cutoff", "level", "model", "value")


class _WindowEvidence(NamedTuple):
    """Whether a column whose values cover runs of times labels windows or leads."""

    verdict: window_detection.WindowVerdict
    # The other columns that had to be taken as series to reach the verdict.
    more_series: list[int]


def find_roles(
    reader: ColumnReader, options: ReadingOptions, hub_kind: str | None = None, needs_outcome: bool = True
) -> Roles:
    """Find the roles of a table's columns, or refuse a table that leaves them unclear.

    `hub_kind` is the output type that is being read, if the table is a forecast hub's. `needs_outcome` is false for a
    replay, which never guesses an outcome, since its columns may be losses.
    """
    draft = RoleDraft(reader, options)
    if needs_outcome:
        _find_outcome(draft)
    if "outcome" in draft.columns:
        draft.outcomes = reader.lenient_column(draft.columns["outcome"][0])
    _assign_by_name(draft, hub_kind)
    if not options.keep_order:
        _find_time_and_cutoff(draft)
    _find_series_and_leads(draft)
    _check_roles_fit_together(draft)
    return draft.result()


def _assign_by_name(draft: RoleDraft, hub_kind: str | None) -> None:
    """Assign the roles that names show: the level, the series, and the long form's model and value.

    The model is taken by name here only in a hub's table, or if the caller named the value. A hub's `target`, such
    as cases or deaths, is part of the series.
    """
    header = draft.header

    def is_level(column: int) -> bool:
        return names.is_level(header[column]) and (bool(hub_kind) or _holds_levels(draft, column))

    if hub_kind in (None, hubs.QUANTILE):
        draft.guess("level", is_level)
    if hub_kind or "value" in draft.given:
        draft.guess("model", lambda column: names.is_model(header[column]))
    if "model" in draft.columns:
        draft.guess("value", lambda column: names.is_value(header[column]))
    if "series" in draft.given or draft.options.no_series:
        return
    draft.columns["series"] = series.named_series(draft.reader, draft.free())
    if hub_kind:
        targets = [column for column in draft.reader.raw.columns_named(hubs.TARGET) if column in draft.free()]
        draft.add_series([column for column in targets if draft.varies(column)])


def _find_time_and_cutoff(draft: RoleDraft) -> None:
    """Find and parse the time, and then any column that says when the forecasts were made."""
    reader = draft.reader
    options = draft.options
    taken = draft.taken()
    times = find_times(reader, draft.given.get("time", []), options.dates, taken)
    if times is None:
        return
    draft.set_times(times)
    if "cutoff" in draft.given:
        draft.has_windows = _given_cutoff_labels_windows(draft, times)
        return
    if options.no_cutoff or "lead" in draft.given:
        return
    if "time" not in draft.given:
        later = cutoff_detection.find_later_time_column(reader, times, taken, draft.outcomes)
        if later is not None:
            times = parse_time_column(reader, later, options.dates)
            draft.set_times(times)
    cutoff = cutoff_detection.find_cutoff(reader, times, taken, draft.key("series"), draft.outcomes)
    if cutoff is None:
        return
    draft.columns["cutoff"] = [cutoff]
    # A column such as `train_end` may hold the size of the training set, which labels windows and is no time.
    runs = draft.runs_of(cutoff, times) if _holds_labels_not_times(draft, cutoff, times) else None
    if runs is not None:
        draft.has_windows = window_detection.are_training_sizes(runs, times, any_multiple=True)


def _find_series_and_leads(draft: RoleDraft) -> None:
    """Find what tells apart the rows of one time: series, leads, windows, models or a time of day."""
    _find_lead_by_name(draft)
    if draft.times is None and "cutoff" not in draft.columns:
        _find_series_without_times(draft)
        return
    _find_windows_by_name(draft)
    _drop_redundant_series(draft)
    _add_time_of_day(draft)
    _find_windows_by_values(draft)
    _add_distinguishing_series(draft)
    _review_guessed_series(draft)
    if draft.lacks_cutoff():
        draft.guess("lead", partial(_counts_in_blocks, draft))
    if draft.times is not None and draft.times.is_cyclic:
        _settle_cyclic_times(draft, draft.times)


def _check_roles_fit_together(draft: RoleDraft) -> None:
    """Refuse roles that do not fit together."""
    header = draft.header
    columns = draft.columns
    if ("model" in columns) != ("value" in columns):
        raise unclear(advice("The long form needs both {model} and {value}. Name the other column too."))
    if draft.times is None and "cutoff" in columns and "lead" not in columns:
        raise unclear(
            f"{quote(header[columns['cutoff'][0]])} says when the forecasts were made, and nothing says what time "
            "they are about. " + advice("Name that column with {time}, or one of steps ahead with {lead}.")
        )
    if "model" in columns and draft.times is None and "cutoff" not in columns:
        (model,) = columns["model"]
        # If the caller adds only a time, numbered models will be taken for leads. So the message asks for their
        # names too.
        is_numbered = draft.reader.plain_numbers(model) is not None and "model" not in draft.given
        raise unclear(
            f"This is the long form, with a model for each {quote(header[model])}. It needs a time, "
            + advice("to tell which rows belong together. " + _ADD_A_TIME)
            + advice(" Name the {model} and the {value} too." if is_numbered else "")
        )
    used = draft.columns_of(*_EXCLUSIVE_ROLES)
    for column in used:
        if used.count(column) > 1:
            raise unclear(f"The column {quote(header[column])} is given two roles. Name another for one of them.")


# The outcome, the level and the time.


def _find_outcome(draft: RoleDraft) -> None:
    """Unless the caller named the outcome, take `y`, or else a name such as `actual`. Refuse if there is none."""
    header = draft.header
    every_column = list(range(len(header)))
    draft.guess("outcome", lambda column: names.is_usual(header[column], names.USUAL_OUTCOME), every_column)
    draft.guess("outcome", lambda column: names.is_outcome(header[column]))
    if "outcome" not in draft.columns:
        raise unclear(advice("Name the column of what happened, with {outcome}. ") + draft.reader.raw.listing())


def _holds_levels(draft: RoleDraft, column: int) -> bool:
    """Whether the column could hold quantile levels: its values repeat, and all lie strictly between 0 and 1."""
    levels = draft.reader.lenient_column(column)
    return bool(((levels > 0) & (levels < 1)).all()) and draft.reader.values_repeat(column)


def _add_time_of_day(draft: RoleDraft) -> None:
    """Where dates do not identify the rows, join a column of hours or slots to them."""
    if draft.times is None or draft.rows_are_identified():
        return
    finer = with_time_of_day(draft.reader, draft.times, draft.taken())
    if finer is None:
        return
    # A column called `period` may label a backtest's windows, and not the parts of a day.
    evidence = _window_evidence(draft, finer.columns[-1], draft.times)
    if evidence is None or evidence.verdict != "windows":
        draft.set_times(finer)


def _settle_cyclic_times(draft: RoleDraft, times: ParsedTimes) -> None:
    """Decide what to do with times that may start again, such as fiscal years, or months with no year.

    There are three results. A single series that runs forwards through its cycles loses its times, and is taken in
    the order of its rows. Numbers are trusted as ordinary times if they include a year, are shuffled, or never
    start again. Any other times stay cyclic, and `combine` refuses them later.
    """
    sequence = draft.key_without_role("time")
    order = np.argsort(sequence, kind="stable")
    # The change in the time's rank from each row to the next row that has the same series, lead and other keys.
    steps = np.diff(times.ranks[order])[np.diff(sequence[order]) == 0]
    is_one_sequence = not sequence.any()
    if is_one_sequence and times.direction > 0 and ((steps < 0).any() or times.are_dates):
        # The table's own order is the better guide.
        draft.times = None
        draft.columns["time"] = []
        return
    has_year = names.calendar_part(draft.header[times.columns[0]]) == names.YEAR
    # Shuffled rows cannot show a cycle, so their values are the only order that there is.
    is_shuffled = times.direction == 0
    is_monotonic = go_one_way(steps)
    if not times.are_dates and (has_year or is_shuffled or is_monotonic):
        draft.times = replace(times, is_cyclic=False)


# Series and models.


def _drop_redundant_series(draft: RoleDraft) -> None:
    """Drop the columns that were taken for series by their names, and prove to tell no rows apart."""
    if "series" not in draft.given and draft.columns.get("series"):
        other_keys = partial(draft.key_without_role, "series")
        draft.columns["series"] = series.without_redundant(draft.reader, draft.columns["series"], other_keys)


def _add_distinguishing_series(draft: RoleDraft) -> None:
    """If some rows still share all their keys, take the free columns that tell them apart as series."""
    if draft.rows_are_identified():
        return
    labels = series.distinguishing_columns(draft.reader, draft.free(), draft.key(*KEY_ROLES))
    if labels:
        draft.add_series(labels)
        # Each series may have windows of its own, which show only now.
        _find_windows_by_values(draft)


def _review_guessed_series(draft: RoleDraft) -> None:
    """Give another role to each guessed series column that holds models or leads.

    If the caller named the series, or said that there are none, the remaining guesses are then dropped. They were
    made only to find the models, leads and windows.
    """
    given_series = draft.given.get("series", [])
    guessed_series = draft.columns.get("series", [])[len(given_series) :]
    for column in reversed(guessed_series):
        _reassign_if_not_series(draft, column)
    if draft.options.no_series or given_series:
        draft.columns["series"] = given_series


def _find_series_without_times(draft: RoleDraft) -> None:
    """Find the series, or the long form's models, in a table with no times.

    Only the order of the rows can show series here: their labels stand in runs, or take turns. If such a column
    does not have the name of a series, the table is refused, so that the caller decides.
    """
    reader = draft.reader
    header = draft.header
    has_value = any(names.is_value(header[column]) for column in draft.free())
    if has_value and len(_value_candidates(draft)) == 1:
        draft.guess("model", lambda column: names.is_model(header[column]) and draft.varies(column))
    if "model" in draft.columns:
        draft.guess("value", lambda column: names.is_value(header[column]))
    elif not draft.options.no_series:
        _check_repeated_outcomes(draft)
    if "series" in draft.given or draft.options.no_series or "model" in draft.columns:
        return
    named = draft.columns["series"]
    draft.columns["series"] = [column for column in named if series.has_rows_enough_for_series(reader, column)]
    if draft.options.keep_order and draft.options.update_every > 1:
        # The caller has explained the runs: they are blocks of one series.
        return
    for column in series.stacked_series(reader, draft.free(), draft.key("series", "level")):
        if not names.may_be_series(header[column]):
            raise unclear(
                f"There are no times, and the values of {quote(header[column])} stand in runs or take turns, as "
                "series do. "
                + advice("If they are series, name it with {series}. If the table is one series, say {no_series}.")
            )
        draft.add_series([column])


def _check_repeated_outcomes(draft: RoleDraft) -> None:
    """In a table with no times: deal with labels that repeat each other's outcomes, and so are no series.

    Labels with the very same outcomes are the models of the long form. Labels whose outcomes are shifted by some
    rows are overlapping windows, which are refused, since their cutoffs cannot be derived without times.
    """
    reader = draft.reader
    for column in draft.columns_of("series") + draft.free():
        if names.is_usual(draft.header[column], names.USUAL_SERIES) or not series.could_be_labels(reader, column):
            continue
        known_series = draft.key("series", "level", but=column)
        shift = series.outcome_shift(reader.codes(column), known_series, draft.outcomes)
        value_columns = [other for other in _value_candidates(draft) if other != column]
        if shift == 0 and len(value_columns) == 1 and not draft.named_experts:
            draft.columns |= {"model": [column], "value": value_columns}
            return
        if shift and not draft.options.no_cutoff:
            raise unclear(
                f"Each {quote(draft.header[column])} repeats outcomes of the one before, as a backtest's windows "
                "do when they overlap, so rows would see the future. "
                + advice("Drop {keep_order}, so that the times count." if draft.options.keep_order else _ADD_A_TIME)
            )


def _reassign_if_not_series(draft: RoleDraft, column: int) -> None:
    """Make a guessed series column the model or the lead, if its outcomes show that it holds no series.

    Different series have different outcomes at one time. So suppose that all the column's values share their outcomes:

    - With one column of forecasts, they are the models of the long form. With several, a column that is named as the
      model is refused, since the caller must say which holds the forecasts.
    - Failing that, they are leads, if the column's name suggests nothing else and the table has no cutoff. They also
      are if `_is_lead_from_the_time` finds that the guessed time is their cutoff.
    """
    name = draft.header[column]
    if names.is_usual(name, names.USUAL_SERIES) or not draft.varies(column):
        return
    is_named_as_model = names.is_model(name)
    is_unknown_name = not (names.may_be_series(name) or is_named_as_model)
    value_columns = _value_candidates(draft)
    if not (is_unknown_name or is_named_as_model or len(value_columns) == 1):
        return
    agreement = keys.outcome_agreement(draft.key(*KEY_ROLES, but=column), draft.outcomes)
    shares_outcomes = is_named_as_model if agreement is None else agreement > keys.SHARED_OUTCOMES
    may_be_model = is_named_as_model or draft.reader.plain_numbers(column) is None
    if shares_outcomes and may_be_model and "model" not in draft.columns and not draft.named_experts:
        if len(value_columns) == 1:
            draft.columns["series"].remove(column)
            draft.columns |= {"model": [column], "value": value_columns}
            return
        if is_named_as_model:
            raise unclear(
                f"Each {quote(name)} has the same outcomes, as in the long form. "
                + advice("Name its column of forecasts with {value}.")
            )
    if is_unknown_name and draft.lacks_cutoff() and (shares_outcomes or _is_lead_from_the_time(draft, column)):
        draft.columns["series"].remove(column)
        draft.columns["lead"] = [column]


def _value_candidates(draft: RoleDraft) -> list[int]:
    """The columns that could hold the long form's forecasts.

    That is the caller's `value`, or else the first numeric column with a name such as `yhat`, or else every free
    numeric column but an index.
    """
    if "value" in draft.given:
        return draft.given["value"]
    unindexed = [column for column in draft.free() if not names.is_index(draft.header[column])]
    numeric = [column for column in unindexed if draft.reader.holds_numbers(column)]
    named = [column for column in numeric if names.is_value(draft.header[column])]
    return named[:1] or numeric


# Leads and windows.


def _find_lead_by_name(draft: RoleDraft) -> None:
    """Find a column such as `horizon`, unless the table has both a time and a cutoff, and so needs no lead.

    A column that the caller named as a series may be the lead too.
    """
    has_time_and_cutoff = draft.times is not None and "cutoff" in draft.columns
    if draft.options.no_cutoff or has_time_and_cutoff:
        return
    given_series = [column for column in draft.given.get("series", []) if draft.varies(column)]
    draft.guess("lead", partial(_is_named_lead, draft), draft.free() + given_series)


def _find_windows_by_name(draft: RoleDraft) -> None:
    """Give a column such as `fold` the role of the cutoff, if nothing else says when the forecasts were made."""
    if draft.lacks_cutoff():
        draft.guess("cutoff", partial(windows.is_named_window_column, draft.reader))
        draft.has_windows = "cutoff" in draft.columns


def _is_named_lead(draft: RoleDraft, column: int) -> bool:
    """Whether the column is a lead by its name and values. A vague name, such as `step`, must not label windows."""
    if not leads.is_lead_column(draft.reader, column):
        return False
    if draft.times is None or names.is_lead(draft.header[column]):
        return True
    evidence = _window_evidence(draft, column, draft.times)
    return evidence is None or evidence.verdict == "leads"


def _counts_in_blocks(draft: RoleDraft, column: int) -> bool:
    """Whether the column runs 1, 2, …, n over and over through each series, which shows a lead under any name."""
    if draft.times is None:
        return False
    return leads.counts_in_blocks(draft.reader, column, draft.key("series"), draft.times.values)


def _is_lead_from_the_time(draft: RoleDraft, column: int) -> bool:
    """Whether the column is a lead, and the guessed time is really the cutoff.

    That is so if the rows with equal time + lead have the same outcome.
    """
    if draft.times is None:
        return False
    lead_values = leads.read_leads(draft.reader, column)
    if np.isnan(lead_values).any():
        return False
    cutoffs = draft.times.values
    other_series = draft.key("series", but=column)
    times = leads.times_from_leads(cutoffs, lead_values, other_series, draft.outcomes, default_to_steps=False)
    return times is not None


def _given_cutoff_labels_windows(draft: RoleDraft, times: ParsedTimes) -> bool:
    """Whether the column that the caller named as the cutoff holds the labels of windows, and no times."""
    (column,) = draft.given["cutoff"]
    if (
        times.are_dates
        and windows.is_named_window_column(draft.reader, column)
        and not holds_dates(draft.reader, column)
    ):
        return True
    return _holds_labels_not_times(draft, column, times)


def _holds_labels_not_times(draft: RoleDraft, column: int, times: ParsedTimes) -> bool:
    """Whether the cutoff's column holds repeated labels, such as 1, 2, 3, that are not on the scale of the times."""
    is_late = draft.options.delay != 0
    return cutoff_detection.holds_labels_not_times(draft.reader, column, times, draft.outcomes, is_late)


def _find_windows_by_values(draft: RoleDraft) -> None:
    """Find a column of windows or leads by its values, among the free columns and the series.

    A guessed series column loses that role. A column that the caller named as a series keeps both roles.
    """
    times = draft.times
    if times is None or not draft.lacks_cutoff():
        return
    candidates = {}
    for column in draft.free() + draft.columns_of("series"):
        if evidence := _window_evidence(draft, column, times):
            candidates[column] = evidence
    if not candidates:
        return
    # Overlapping runs come first, since shared outcomes are stronger evidence than regular numbers.
    column = min(candidates, key=lambda label: candidates[label].verdict == "separate windows")
    verdict, more_series = candidates[column]
    if verdict == "either":
        raise _windows_or_leads_refusal(draft.header[column], times)
    draft.add_series(more_series)
    if column not in draft.given.get("series", ()):
        draft.columns["series"] = [label for label in draft.columns["series"] if label != column]
    draft.has_windows = verdict != "leads"
    draft.columns["cutoff" if draft.has_windows else "lead"] = [column]


def _window_evidence(draft: RoleDraft, column: int, times: ParsedTimes) -> _WindowEvidence | None:
    """Judge whether the column labels windows or leads. The result is None if it labels neither."""
    reader = draft.reader
    runs = draft.runs_of(column, times) if window_detection.could_label_windows(reader, column) else None
    if runs is None:
        return None
    others = [other for other in draft.free() if other != column]
    judge = partial(window_detection.verdict, reader, column, times=times, outcomes=draft.outcomes, others=others)
    if verdict := judge(runs):
        return _WindowEvidence(verdict, [])
    # Outcomes must be compared within a series, and the series may not be known yet. So look for more series, first
    # with this column as a key and then without it. Only overlapping runs are judged now, because separate windows
    # can be found once the series are known.
    # With the column as a key, a label is found if the windows still repeat a time, as with several shops in each.
    # If they do not, as when each shop has windows numbered its own way, it is found only without the column.
    without_it = draft.key(*KEY_ROLES, but=column)
    with_it = keys.combined_key(len(reader), without_it, reader.codes(column))
    for key in (with_it, without_it):
        if keys.count_distinct(key) == len(reader):
            continue
        labels = series.distinguishing_columns(reader, others, key)
        runs = draft.runs_of(column, times, labels) if labels else None
        if runs is not None and runs.overlap:
            verdict = judge(runs)
            return None if verdict is None else _WindowEvidence(verdict, labels)
    return None


def _windows_or_leads_refusal(name: str, times: ParsedTimes) -> Refusal:
    """The refusal for a column that could label windows as well as leads."""
    # Where the times are counts, a column of numbers that is named as the cutoff would be read as times.
    remedy = advice("name it with {cutoff}") if times.are_dates else "rename it 'fold'"
    return unclear(
        f"The values of {quote(name)} have the same outcomes, and could be a backtest's windows or leads. Under the "
        "wrong one, rows would see the future. If they are windows, "
        + remedy
        + advice(". If they count steps ahead, name it with {lead}.")
    )
