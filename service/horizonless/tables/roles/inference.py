"""Infers each column's role, where the options do not give it, from the column's name and its values.

`find_roles` shows the order of the steps. The guiding rule is that the series, time, cutoff, lead, level, model and
group together identify each row. While some rows still agree in all of those, another column must tell them apart, and
its outcomes and times show which role it has.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Ints
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import advice
from horizonless.common.threads import parallel_map
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles import series
from horizonless.tables.roles.assignment import ROLES, Roles, given_columns
from horizonless.tables.rows import hubs
from horizonless.tables.times import cutoff_detection, leads, window_detection, windows
from horizonless.tables.times.parsing import ParsedTimes, go_one_way, holds_dates, parse_time_column
from horizonless.tables.times.time_detection import find_times, with_time_of_day

# Together, the columns with these roles must identify a row.
_KEY_ROLES = ("series", "time", "cutoff", "lead", "level", "model", "group")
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
    inference = _RoleInference(reader, options, needs_outcome)
    inference.assign_by_name(hub_kind)
    if not options.keep_order:
        inference.find_time_and_cutoff()
    inference.find_series_and_leads()
    inference.check()
    return inference.result()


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


class _RoleInference:
    """The roles found so far, and the steps that find more.

    Columns are given by their indexes, and a column with no role yet is *free*. `_given` holds the roles that the
    caller named, and `_columns` holds those and the guessed ones.
    """

    def __init__(self, reader: ColumnReader, options: ReadingOptions, needs_outcome: bool) -> None:
        self._reader = reader
        self._header = reader.header
        self._options = options
        self._given = given_columns(reader, options)
        # The time is left out here, and gets its role once it has been parsed.
        self._columns = {role: list(columns) for role, columns in self._given.items() if role != "time"}
        self._times: ParsedTimes | None = None
        self._has_windows = False
        self._named_experts = {column for name in options.experts for column in reader.raw.columns_named(name)}
        self._key_cache: dict[tuple[int, ...], Ints] = {}
        self._sample_cache: dict[tuple[int, ...], window_detection.SampledRows] = {}
        if needs_outcome:
            self._find_outcome()
        if "outcome" in self._columns:
            self._outcomes = reader.lenient_column(self._columns["outcome"][0])
        else:
            self._outcomes = np.full(len(reader), np.nan)

    # The steps, in the order in which `find_roles` takes them.

    def assign_by_name(self, hub_kind: str | None) -> None:
        """Assign the roles that names show: the level, the series, and the long form's model and value.

        The model is taken by name here only in a hub's table, or if the caller named the value. A hub's `target`, such
        as cases or deaths, is part of the series.
        """
        header = self._header

        def is_level(column: int) -> bool:
            return names.is_level(header[column]) and (bool(hub_kind) or self._holds_levels(column))

        if hub_kind in (None, hubs.QUANTILE):
            self._guess("level", is_level)
        if hub_kind or "value" in self._given:
            self._guess("model", lambda column: names.is_model(header[column]))
        if "model" in self._columns:
            self._guess("value", lambda column: names.is_value(header[column]))
        if "series" in self._given or self._options.no_series:
            return
        self._columns["series"] = series.named_series(self._reader, self._free())
        if hub_kind:
            targets = [column for column in self._reader.raw.columns_named(hubs.TARGET) if column in self._free()]
            self._add_series([column for column in targets if self._varies(column)])

    def find_time_and_cutoff(self) -> None:
        """Find and parse the time, and then any column that says when the forecasts were made."""
        reader = self._reader
        options = self._options
        taken = self._taken()
        times = find_times(reader, self._given.get("time", []), options.dates, taken)
        if times is None:
            return
        self._set_times(times)
        if "cutoff" in self._given:
            self._has_windows = self._given_cutoff_labels_windows(times)
            return
        if options.no_cutoff or "lead" in self._given:
            return
        later = (
            None
            if "time" in self._given
            else cutoff_detection.find_later_time_column(reader, times, taken, self._outcomes)
        )
        if later is not None:
            times = parse_time_column(reader, later, options.dates)
            self._set_times(times)
        cutoff = cutoff_detection.find_cutoff(reader, times, taken, self._key("series"), self._outcomes)
        if cutoff is None:
            return
        self._columns["cutoff"] = [cutoff]
        # A column such as `train_end` may hold the size of the training set, which labels windows and is no time.
        runs = self._runs(cutoff, times) if self._holds_labels_not_times(cutoff, times) else None
        if runs is not None:
            self._has_windows = window_detection.are_training_sizes(runs, times, any_multiple=True)

    def find_series_and_leads(self) -> None:
        """Find what tells apart the rows of one time: series, leads, windows, models or a time of day."""
        self._find_lead_by_name()
        if self._times is None and "cutoff" not in self._columns:
            self._find_series_without_times()
            return
        self._find_windows_by_name()
        self._drop_redundant_series()
        self._add_time_of_day()
        self._find_windows_by_values()
        self._add_distinguishing_series()
        self._review_guessed_series()
        if self._lacks_cutoff():
            self._guess("lead", self._counts_in_blocks)
        if self._times is not None and self._times.is_cyclic:
            self._settle_cyclic_times(self._times)

    def check(self) -> None:
        """Refuse roles that do not fit together."""
        header = self._header
        columns = self._columns
        if ("model" in columns) != ("value" in columns):
            raise unclear(advice("The long form needs both {model} and {value}. Name the other column too."))
        if self._times is None and "cutoff" in columns and "lead" not in columns:
            raise unclear(
                f"{quote(header[columns['cutoff'][0]])} says when the forecasts were made, and nothing says what time "
                "they are about. " + advice("Name that column with {time}, or one of steps ahead with {lead}.")
            )
        if "model" in columns and self._times is None and "cutoff" not in columns:
            (model,) = columns["model"]
            # If the caller adds only a time, numbered models will be taken for leads. So the message asks for their
            # names too.
            is_numbered = self._reader.plain_numbers(model) is not None and "model" not in self._given
            raise unclear(
                f"This is the long form, with a model for each {quote(header[model])}. It needs a time, "
                + advice("to tell which rows belong together. " + _ADD_A_TIME)
                + advice(" Name the {model} and the {value} too." if is_numbered else "")
            )
        used = self._columns_of(*_EXCLUSIVE_ROLES)
        for column in used:
            if used.count(column) > 1:
                raise unclear(f"The column {quote(header[column])} is given two roles. Name another for one of them.")

    def result(self) -> Roles:
        """The roles by the names of their columns. A role counts as guessed unless it has just the caller's columns."""
        assigned = {role: self._columns[role] for role in ROLES if self._columns.get(role)}
        guessed = [role for role, columns in assigned.items() if columns != self._given.get(role)]
        titles = {role: [self._header[column] for column in columns] for role, columns in assigned.items()}
        return Roles(titles, guessed, self._times, self._has_windows)

    # The outcome, the level and the time.

    def _find_outcome(self) -> None:
        """Unless the caller named the outcome, take `y`, or else a name such as `actual`. Refuse if there is none."""
        header = self._header
        every_column = list(range(len(header)))
        self._guess("outcome", lambda column: names.is_usual(header[column], names.USUAL_OUTCOME), every_column)
        self._guess("outcome", lambda column: names.is_outcome(header[column]))
        if "outcome" not in self._columns:
            raise unclear(advice("Name the column of what happened, with {outcome}. ") + self._reader.raw.listing())

    def _holds_levels(self, column: int) -> bool:
        """Whether the column could hold quantile levels: its values repeat, and all lie strictly between 0 and 1."""
        levels = self._reader.lenient_column(column)
        return bool(((levels > 0) & (levels < 1)).all()) and self._reader.values_repeat(column)

    def _set_times(self, times: ParsedTimes) -> None:
        self._times = times
        self._columns["time"] = times.columns

    def _add_time_of_day(self) -> None:
        """Where dates do not identify the rows, join a column of hours or slots to them."""
        if self._times is None or self._rows_are_identified():
            return
        finer = with_time_of_day(self._reader, self._times, self._taken())
        if finer is None:
            return
        # A column called `period` may label a backtest's windows, and not the parts of a day.
        evidence = self._window_evidence(finer.columns[-1], self._times)
        if evidence is None or evidence.verdict != "windows":
            self._set_times(finer)

    def _settle_cyclic_times(self, times: ParsedTimes) -> None:
        """Decide what to do with times that may start again, such as fiscal years, or months with no year.

        There are three results. A single series that runs forwards through its cycles loses its times, and is taken in
        the order of its rows. Numbers are trusted as ordinary times if they include a year, are shuffled, or never
        start again. Any other times stay cyclic, and `combine` refuses them later.
        """
        sequence = self._key_without_role("time")
        order = np.argsort(sequence, kind="stable")
        # The change in the time's rank from each row to the next row that has the same series, lead and other keys.
        steps = np.diff(times.ranks[order])[np.diff(sequence[order]) == 0]
        is_one_sequence = not sequence.any()
        if is_one_sequence and times.direction > 0 and ((steps < 0).any() or times.are_dates):
            # The table's own order is the better guide.
            self._times = None
            self._columns["time"] = []
            return
        has_year = names.calendar_part(self._header[times.columns[0]]) == names.YEAR
        is_shuffled = times.direction == 0
        is_monotonic = go_one_way(steps)
        if not times.are_dates and (has_year or is_shuffled or is_monotonic):
            self._times = replace(times, is_cyclic=False)

    # Series and models.

    def _drop_redundant_series(self) -> None:
        """Drop the columns that were taken for series by their names, and prove to tell no rows apart."""
        if "series" not in self._given and self._columns.get("series"):
            other_keys = partial(self._key_without_role, "series")
            self._columns["series"] = series.without_redundant(self._reader, self._columns["series"], other_keys)

    def _add_distinguishing_series(self) -> None:
        """If some rows still share all their keys, take the free columns that tell them apart as series."""
        if self._rows_are_identified():
            return
        labels = series.distinguishing_columns(self._reader, self._free(), self._key(*_KEY_ROLES))
        if labels:
            self._add_series(labels)
            # Each series may have windows of its own, which show only now.
            self._find_windows_by_values()

    def _review_guessed_series(self) -> None:
        """Give another role to each guessed series column that holds models or leads.

        If the caller named the series, or said that there are none, the remaining guesses are then dropped. They were
        made only to find the models, leads and windows.
        """
        given_series = self._given.get("series", [])
        guessed_series = self._columns.get("series", [])[len(given_series) :]
        for column in reversed(guessed_series):
            self._reassign_if_not_series(column)
        if self._options.no_series or given_series:
            self._columns["series"] = given_series

    def _find_series_without_times(self) -> None:
        """Find the series, or the long form's models, in a table with no times.

        Only the order of the rows can show series here: their labels stand in runs, or take turns. If such a column
        does not have the name of a series, the table is refused, so that the caller decides.
        """
        reader = self._reader
        header = self._header
        has_value = any(names.is_value(header[column]) for column in self._free())
        if has_value and len(self._value_candidates()) == 1:
            self._guess("model", lambda column: names.is_model(header[column]) and self._varies(column))
        if "model" in self._columns:
            self._guess("value", lambda column: names.is_value(header[column]))
        elif not self._options.no_series:
            self._check_repeated_outcomes()
        if "series" in self._given or self._options.no_series or "model" in self._columns:
            return
        self._columns["series"] = [
            column for column in self._columns["series"] if series.has_rows_enough_for_series(reader, column)
        ]
        if self._options.keep_order and self._options.update_every > 1:
            # The caller has explained the runs: they are blocks of one series.
            return
        for column in series.stacked_series(reader, self._free(), self._key("series", "level")):
            if not names.may_be_series(header[column]):
                raise unclear(
                    f"There are no times, and the values of {quote(header[column])} stand in runs or take turns, as "
                    "series do. "
                    + advice("If they are series, name it with {series}. If the table is one series, say {no_series}.")
                )
            self._add_series([column])

    def _check_repeated_outcomes(self) -> None:
        """In a table with no times: deal with labels that repeat each other's outcomes, and so are no series.

        Labels with the very same outcomes are the models of the long form. Labels whose outcomes are shifted by some
        rows are overlapping windows, which are refused, since their cutoffs cannot be derived without times.
        """
        reader = self._reader
        for column in self._columns_of("series") + self._free():
            if names.is_usual(self._header[column], names.USUAL_SERIES) or not series.could_be_labels(reader, column):
                continue
            known_series = self._key("series", "level", but=column)
            shift = series.outcome_shift(reader.codes(column), known_series, self._outcomes)
            value_columns = [other for other in self._value_candidates() if other != column]
            if shift == 0 and len(value_columns) == 1 and not self._named_experts:
                self._columns |= {"model": [column], "value": value_columns}
                return
            if shift and not self._options.no_cutoff:
                raise unclear(
                    f"Each {quote(self._header[column])} repeats outcomes of the one before, as a backtest's windows "
                    "do when they overlap, so rows would see the future. "
                    + advice("Drop {keep_order}, so that the times count." if self._options.keep_order else _ADD_A_TIME)
                )

    def _reassign_if_not_series(self, column: int) -> None:
        """Make a guessed series column the model or the lead, if its outcomes show that it holds no series.

        Different series have different outcomes at one time. If all the column's values have the same outcomes, and
        there is one column of forecasts, they are the models of the long form. Otherwise they are leads, if the
        column's name suggests nothing else and the table has no cutoff.
        """
        name = self._header[column]
        if names.is_usual(name, names.USUAL_SERIES) or not self._varies(column):
            return
        is_named_as_model = names.is_model(name)
        is_unknown_name = not (names.may_be_series(name) or is_named_as_model)
        value_columns = self._value_candidates()
        if not (is_unknown_name or is_named_as_model or len(value_columns) == 1):
            return
        agreement = keys.outcome_agreement(self._key(*_KEY_ROLES, but=column), self._outcomes)
        shares_outcomes = is_named_as_model if agreement is None else agreement > keys.SHARED_OUTCOMES
        may_be_model = is_named_as_model or self._reader.plain_numbers(column) is None
        if shares_outcomes and may_be_model and "model" not in self._columns and not self._named_experts:
            if len(value_columns) == 1:
                self._columns["series"].remove(column)
                self._columns |= {"model": [column], "value": value_columns}
                return
            if is_named_as_model:
                raise unclear(
                    f"Each {quote(name)} has the same outcomes, as in the long form. "
                    + advice("Name its column of forecasts with {value}.")
                )
        if is_unknown_name and self._lacks_cutoff() and (shares_outcomes or self._is_lead_from_the_time(column)):
            self._columns["series"].remove(column)
            self._columns["lead"] = [column]

    def _value_candidates(self) -> list[int]:
        """The columns that could hold the long form's forecasts.

        That is the caller's `value`, or else the first numeric column with a name such as `yhat`, or else every free
        numeric column but an index.
        """
        if "value" in self._given:
            return self._given["value"]
        unindexed = [column for column in self._free() if not names.is_index(self._header[column])]
        numeric = [column for column in unindexed if self._reader.holds_numbers(column)]
        named = [column for column in numeric if names.is_value(self._header[column])]
        return named[:1] or numeric

    # Leads and windows.

    def _lacks_cutoff(self) -> bool:
        """Whether a cutoff is still to be found: there is no cutoff or lead yet, and no option `no_cutoff`."""
        return not ("cutoff" in self._columns or "lead" in self._columns or self._options.no_cutoff)

    def _find_lead_by_name(self) -> None:
        """Find a column such as `horizon`, unless the table has both a time and a cutoff, and so needs no lead.

        A column that the caller named as a series may be the lead too.
        """
        has_time_and_cutoff = self._times is not None and "cutoff" in self._columns
        if self._options.no_cutoff or has_time_and_cutoff:
            return
        given_series = [column for column in self._given.get("series", []) if self._varies(column)]
        self._guess("lead", self._is_named_lead, self._free() + given_series)

    def _find_windows_by_name(self) -> None:
        """Give a column such as `fold` the role of the cutoff, if nothing else says when the forecasts were made."""
        if self._lacks_cutoff():
            self._guess("cutoff", partial(windows.is_named_window_column, self._reader))
            self._has_windows = "cutoff" in self._columns

    def _is_named_lead(self, column: int) -> bool:
        """Whether the column is a lead by its name and values. A vague name, such as `step`, must not label windows."""
        if not leads.is_lead_column(self._reader, column):
            return False
        if self._times is None or names.is_lead(self._header[column]):
            return True
        evidence = self._window_evidence(column, self._times)
        return evidence is None or evidence.verdict == "leads"

    def _counts_in_blocks(self, column: int) -> bool:
        """Whether the column runs 1, 2, …, n over and over through each series, which shows a lead under any name."""
        if self._times is None:
            return False
        return leads.counts_in_blocks(self._reader, column, self._key("series"), self._times.values)

    def _is_lead_from_the_time(self, column: int) -> bool:
        """Whether the column is a lead, and the guessed time is really the cutoff.

        That is so if the rows with equal time + lead have the same outcome.
        """
        if self._times is None:
            return False
        lead_values = leads.read_leads(self._reader, column)
        if np.isnan(lead_values).any():
            return False
        other_series = self._key("series", but=column)
        return (
            leads.times_from_leads(
                self._times.values, lead_values, other_series, self._outcomes, default_to_steps=False
            )
            is not None
        )

    def _given_cutoff_labels_windows(self, times: ParsedTimes) -> bool:
        """Whether the column that the caller named as the cutoff holds the labels of windows, and no times."""
        (column,) = self._given["cutoff"]
        if (
            times.are_dates
            and windows.is_named_window_column(self._reader, column)
            and not holds_dates(self._reader, column)
        ):
            return True
        return self._holds_labels_not_times(column, times)

    def _holds_labels_not_times(self, column: int, times: ParsedTimes) -> bool:
        is_late = self._options.delay != 0
        return cutoff_detection.holds_labels_not_times(self._reader, column, times, self._outcomes, is_late)

    def _find_windows_by_values(self) -> None:
        """Find a column of windows or leads by its values, among the free columns and the series.

        A guessed series column loses that role. A column that the caller named as a series keeps both roles.
        """
        times = self._times
        if times is None or not self._lacks_cutoff():
            return
        candidates = {}
        for column in self._free() + self._columns_of("series"):
            if evidence := self._window_evidence(column, times):
                candidates[column] = evidence
        if not candidates:
            return
        # Overlapping runs come first, since shared outcomes are stronger evidence than regular numbers.
        column = min(candidates, key=lambda label: candidates[label].verdict == "separate windows")
        verdict, more_series = candidates[column]
        if verdict == "either":
            raise _windows_or_leads_refusal(self._header[column], times)
        self._add_series(more_series)
        if column not in self._given.get("series", ()):
            self._columns["series"] = [label for label in self._columns["series"] if label != column]
        self._has_windows = verdict != "leads"
        self._columns["cutoff" if self._has_windows else "lead"] = [column]

    def _window_evidence(self, column: int, times: ParsedTimes) -> _WindowEvidence | None:
        """Judge whether the column labels windows or leads. The result is None if it labels neither."""
        reader = self._reader
        runs = self._runs(column, times) if window_detection.could_label_windows(reader, column) else None
        if runs is None:
            return None
        others = [other for other in self._free() if other != column]
        judge = partial(window_detection.verdict, reader, column, times=times, outcomes=self._outcomes, others=others)
        if verdict := judge(runs):
            return _WindowEvidence(verdict, [])
        # Outcomes must be compared within a series, and the series may not be known yet. So look for more series, first
        # with this column as a key and then without it. Only overlapping runs are judged now, because separate windows
        # can be found once the series are known.
        without_it = self._key(*_KEY_ROLES, but=column)
        with_it = keys.combined_key(len(reader), without_it, reader.codes(column))
        for key in (with_it, without_it):
            if keys.count_distinct(key) == len(reader):
                continue
            labels = series.distinguishing_columns(reader, others, key)
            runs = self._runs(column, times, labels) if labels else None
            if runs is not None and runs.overlap:
                verdict = judge(runs)
                return None if verdict is None else _WindowEvidence(verdict, labels)
        return None

    def _runs(self, column: int, times: ParsedTimes, more_series: Sequence[int] = ()) -> window_detection.Runs | None:
        """The runs of times that the column's values cover, within the known series and `more_series`."""
        known = [label for label in self._columns_of("series", "group") if label != column]
        sample_columns = (*times.columns, *known, *more_series)
        if sample_columns not in self._sample_cache:
            parts = [self._key("series", "group", but=column), *map(self._reader.codes, more_series)]
            series_key = keys.combined_key(len(self._reader), *parts)
            self._sample_cache[sample_columns] = window_detection.SampledRows(series_key, times.ranks)
        return window_detection.runs_of(self._reader, column, self._sample_cache[sample_columns])

    # Bookkeeping.

    def _columns_of(self, *roles: str) -> list[int]:
        return [column for role in roles for column in self._columns.get(role, ())]

    def _add_series(self, columns: list[int]) -> None:
        self._columns["series"] = self._columns_of("series") + columns

    def _varies(self, column: int) -> bool:
        return self._reader.count_distinct(column) > 1

    def _taken(self) -> set[int]:
        """The columns that have a role, or that the caller named as experts."""
        return self._named_experts.union(*self._columns.values(), self._given.get("time", ()))

    def _free(self) -> list[int]:
        taken = self._taken()
        return [column for column in range(len(self._header)) if column not in taken]

    def _guess(self, role: str, fits: Callable[[int], bool], among: list[int] | None = None) -> None:
        """Unless the role is filled, give it to the first column that fits. By default the free columns are tried."""
        if role in self._columns:
            return
        for column in self._free() if among is None else among:
            if fits(column):
                self._columns[role] = [column]
                return

    def _key(self, *roles: str, but: int | None = None) -> Ints:
        """The (rows,) key whose codes are equal where rows agree in all the columns of those roles, except `but`."""
        columns = tuple(column for column in self._columns_of(*roles) if column != but)
        if columns not in self._key_cache:
            rows = len(self._reader)
            times = self._times if "time" in roles else None
            # Times are compared as parsed, since one time can be spelt in several ways.
            labels = [column for column in columns if times is None or column not in times.columns]
            codes = parallel_map(self._reader.codes, labels, rows)
            if times is not None:
                codes.append(times.ranks)
            self._key_cache[columns] = keys.combined_key(rows, *codes)
        return self._key_cache[columns]

    def _key_without_role(self, left_out: str) -> Ints:
        """The (rows,) key of every role that identifies a row, except one role."""
        return self._key(*(role for role in _KEY_ROLES if role != left_out))

    def _rows_are_identified(self) -> bool:
        """Whether no two rows share all their keys."""
        return keys.count_distinct(self._key(*_KEY_ROLES)) == len(self._reader)
