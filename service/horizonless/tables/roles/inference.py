"""What each column of a table of forecasts is: as the options say, or else as its name and its cells suggest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from horizonless.common.arrays import Ints
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import advice
from horizonless.common.threads import parallel_map
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles import cutoff_columns, series, window_detection
from horizonless.tables.roles.assignment import ROLES, Roles, given_columns
from horizonless.tables.roles.time_columns import find_times, with_time_of_day
from horizonless.tables.rows import hubs
from horizonless.tables.times import leads, windows
from horizonless.tables.times.parsing import ParsedTimes, holds_dates, read_times

# The roles in which two rows must differ.
_KEYS = ("series", "time", "cutoff", "lead", "level", "model", "group")
_ADD_A_TIME = "Add a column of dates or counts, and name it with {time}."


def find_roles(
    reader: ColumnReader, options: ReadingOptions, hub_kind: str | None = None, needs_outcome: bool = True
) -> Roles:
    inference = _RoleInference(reader, options, needs_outcome)
    inference.by_names(hub_kind)
    if not options.keep_order:
        inference.when()
    inference.which_series()
    inference.check()
    found = {role: each for role in ROLES if (each := inference.columns.get(role))}
    guessed = [role for role, each in found.items() if each != inference.given.get(role)]
    named = {role: [reader.header[x] for x in each] for role, each in found.items()}
    return Roles(named, guessed, inference.times, inference.has_windows)


def _windows_or_leads(name: str, times: ParsedTimes) -> Refusal:
    # Among counts, a column of numbers that is named as the cutoff would be read as times.
    remedy = advice("name it with {cutoff}") if times.are_dates else "rename it 'fold'"
    return unclear(
        f"The values of {quote(name)} have the same outcomes, and could be a backtest's windows or leads. Under the "
        "wrong one, rows would see the future. If they are windows, "
        + remedy
        + advice(". If they count steps ahead, name it with {lead}.")
    )


class _RoleInference:
    def __init__(self, reader: ColumnReader, options: ReadingOptions, needs_outcome: bool) -> None:
        self._reader = reader
        self._options = options
        self.given = given_columns(reader, options)
        self.columns = {role: list(each) for role, each in self.given.items() if role != "time"}
        self.times: ParsedTimes | None = None
        self.has_windows = False
        self._keys: dict[tuple[int, ...], Ints] = {}
        self._samples: dict[tuple[int, ...], window_detection.SampledRows] = {}
        self._experts = {column for name in options.experts for column in reader.raw.named(name)}
        if needs_outcome:
            self._guess("outcome", lambda each: names.is_usual(reader.header[each], names.USUAL_OUTCOME), self._all())
            self._guess("outcome", lambda each: names.is_outcome(reader.header[each]))
        if needs_outcome and "outcome" not in self.columns:
            raise unclear(advice("Name the column of what happened, with {outcome}. ") + reader.raw.listing())
        found = reader.lenient_numbers(self.columns.get("outcome", []))
        self._outcomes = next(iter(found.values())) if found else np.full(len(reader), np.nan)

    def by_names(self, hub_kind: str | None) -> None:
        reader = self._reader
        header = self._reader.header
        if hub_kind in (None, hubs.QUANTILE):
            self._guess(
                "level", lambda each: names.is_level(header[each]) and (bool(hub_kind) or self._are_levels(each))
            )
        if hub_kind or "value" in self.given:
            self._guess("model", lambda column: names.is_model(header[column]))
        if "model" in self.columns:
            self._guess("value", lambda column: names.is_value(header[column]))
        if "series" not in self.given and not self._options.no_series:
            self.columns["series"] = series.named_series(reader, self._free())
            targets = [each for each in reader.raw.named(hubs.TARGET) if hub_kind and each in self._free()]
            self.columns["series"] += [each for each in targets if reader.count_distinct(each) > 1]

    def when(self) -> None:
        reader = self._reader
        options = self._options
        others = self._taken()
        self.times = find_times(reader, self.given.get("time", []), options.dates, others)
        if self.times is None:
            return
        self.columns["time"] = self.times.columns
        for column in self.given.get("cutoff", ()):
            is_named = self.times.are_dates and windows.numbers_windows(reader, column)
            self.has_windows = (is_named and not holds_dates(reader, column)) or self._holds_no_times(
                column, self.times
            )
        if options.no_cutoff or "cutoff" in self.given or "lead" in self.given:
            return
        later = None if "time" in self.given else cutoff_columns.later_times(reader, self.times, others, self._outcomes)
        if later is not None:
            self.times = ParsedTimes([later], read_times([(reader, later)], options.dates)[0])
            self.columns["time"] = [later]
        cutoff = cutoff_columns.find_cutoff(reader, self.times, others, self._key("series"), self._outcomes)
        if cutoff is not None:
            self.columns["cutoff"] = [cutoff]
            if self._holds_no_times(cutoff, self.times) and (runs := self._runs(cutoff, self.times)) is not None:
                self.has_windows = window_detection.counts_training_rows(runs, self.times, any_multiple=True)

    def which_series(self) -> None:
        reader = self._reader
        if not self._options.no_cutoff and (self.times is None or "cutoff" not in self.columns):
            named = self._free() + [each for each in self.given.get("series", ()) if reader.count_distinct(each) > 1]
            self._guess("lead", self._is_a_lead, named)
        if self.times is None and "cutoff" not in self.columns:
            self._series_with_no_times()
            return
        if self._is_open():
            self._guess("cutoff", lambda column: windows.numbers_windows(reader, column))
            self.has_windows = "cutoff" in self.columns
        if "series" not in self.given and self.columns.get("series"):
            self.columns["series"] = series.without_redundant(
                reader, self.columns["series"], lambda: self._key(*_KEYS[1:])
            )
        is_coarse = self.times is not None and not self._are_distinct()
        if self.times is not None and is_coarse and (finer := with_time_of_day(reader, self.times, self._taken())):
            # Windows may be called periods, as the parts of a day are.
            verdict = self._verdict(finer.columns[-1], self.times)
            if verdict is None or verdict[0] != "windows":
                self.times = finer
                self.columns["time"] = finer.columns
        self._find_windows()
        if not self._are_distinct() and (
            labels := series.distinguishing_columns(reader, self._free(), self._key(*_KEYS))
        ):
            self.columns["series"] = self.columns.get("series", []) + labels
            # Each series may have windows of its own.
            self._find_windows()
        for label in reversed(self.columns.get("series", [])[len(self.given.get("series", ())) :]):
            self._judge(label)
        if self._options.no_series or "series" in self.given:
            self.columns["series"] = self.given.get("series", [])
        if (times := self.times) is not None and self._is_open():
            self._guess("lead", lambda each: leads.counts_in_blocks(reader, each, self._key("series"), times.values))
        if self.times is not None and self.times.is_cyclic:
            self._settle_the_order(self.times)

    def check(self) -> None:
        header = self._reader.header
        columns = self.columns
        if ("model" in columns) != ("value" in columns):
            raise unclear(advice("The long form needs both {model} and {value}. Name the other column too."))
        if self.times is None and "cutoff" in columns and "lead" not in columns:
            raise unclear(
                f"{quote(header[columns['cutoff'][0]])} says when the forecasts were made, and nothing says what time "
                "they are about. " + advice("Name that column with {time}, or one of steps ahead with {lead}.")
            )
        if "model" in columns and self.times is None and "cutoff" not in columns:
            (model,) = columns["model"]
            # Beside a time, numbers that share their outcomes are taken for leads.
            is_numbered = self._reader.plain(model) is not None and "model" not in self.given
            raise unclear(
                f"This is the long form, with a model for each {quote(header[model])}. It needs a time, "
                + advice("to tell which rows belong together. " + _ADD_A_TIME)
                + advice(" Name the {model} and the {value} too." if is_numbered else "")
            )
        used = [
            each for role in ("outcome", "time", "cutoff", "level", "model", "value") for each in columns.get(role, ())
        ]
        if twice := [each for each in used if used.count(each) > 1]:
            raise unclear(f"The column {quote(header[twice[0]])} is given two roles. Name another for one of them.")

    def _series_with_no_times(self) -> None:
        reader = self._reader
        header = self._reader.header
        if any(names.is_value(header[each]) for each in self._free()) and len(self._values()) == 1:
            self._guess("model", lambda each: names.is_model(header[each]) and reader.count_distinct(each) > 1)
        if "model" in self.columns:
            self._guess("value", lambda each: names.is_value(header[each]))
        elif not self._options.no_series:
            self._check_repeated_outcomes()
        if "series" in self.given or self._options.no_series or "model" in self.columns:
            return
        self.columns["series"] = [x for x in self.columns["series"] if 2 * (reader.count_distinct(x) - 1) < len(reader)]
        is_in_blocks = self._options.keep_order and self._options.update_every > 1
        for column in () if is_in_blocks else series.stacked_series(reader, self._free(), self._key("series", "level")):
            if not names.may_be_series(header[column]):
                raise unclear(
                    f"There are no times, and the values of {quote(header[column])} stand in runs or take turns, as "
                    "series do. "
                    + advice("If they are series, name it with {series}. If the table is one series, say {no_series}.")
                )
            self.columns["series"].append(column)

    def _check_repeated_outcomes(self) -> None:
        """With no times, labels that repeat each other's outcomes are no series: they are models, or windows."""
        reader = self._reader
        for column in [*self.columns.get("series", ()), *self._free()]:
            if names.is_usual(reader.header[column], names.USUAL_SERIES) or not series.could_be_labels(reader, column):
                continue
            shift = series.outcome_shift(reader.codes(column), self._key("series", "level", but=column), self._outcomes)
            values = [other for other in self._values() if other != column]
            if shift == 0 and len(values) == 1 and not self._experts:
                self.columns |= {"model": [column], "value": values}
                return
            if shift and not self._options.no_cutoff:
                raise unclear(
                    f"Each {quote(reader.header[column])} repeats outcomes of the one before, as a backtest's windows "
                    "do when they overlap, so rows would see the future. "
                    + advice("Drop {keep_order}, so that the times count." if self._options.keep_order else _ADD_A_TIME)
                )

    def _is_a_lead(self, column: int) -> bool:
        """A `step` may also be that of a backtest, from one window to the next."""
        if not leads.is_a_lead(self._reader, column):
            return False
        if self.times is None or names.is_lead(self._reader.header[column]):
            return True
        verdict = self._verdict(column, self.times)
        return verdict is None or verdict[0] == "leads"

    def _find_windows(self) -> None:
        """By their values. A column that was named as a series stays one, and still says what its rows knew."""
        reader = self._reader
        times = self.times
        if times is None or not self._is_open():
            return
        labels = [*self._free(), *self.columns.get("series", ())]
        verdicts = {column: found for column in labels if (found := self._verdict(column, times))}
        if not verdicts:
            return
        # Shared outcomes show more than regular numbers do.
        column = min(verdicts, key=lambda label: verdicts[label][0] == "separate windows")
        verdict, more_series = verdicts[column]
        if verdict == "either":
            raise _windows_or_leads(reader.header[column], times)
        self.columns["series"] = self.columns.get("series", []) + more_series
        if column not in self.given.get("series", ()):
            self.columns["series"] = [label for label in self.columns["series"] if label != column]
        self.has_windows = verdict != "leads"
        self.columns["cutoff" if self.has_windows else "lead"] = [column]

    def _verdict(self, column: int, times: ParsedTimes) -> tuple[window_detection.WindowVerdict, list[int]] | None:
        """With the other labels that it took for series."""
        reader = self._reader
        if not window_detection.could_label_windows(reader, column) or (runs := self._runs(column, times)) is None:
            return None
        others = [other for other in self._free() if other != column]
        if found := window_detection.verdict(reader, column, runs, times, self._outcomes, others):
            return found, []
        # Outcomes must be compared within series, which may not be known yet. Separate windows can wait for them.
        key = self._key(*_KEYS, but=column)
        for apart in (keys.combined_key(len(reader), key, reader.codes(column)), key):
            labels = (
                series.distinguishing_columns(reader, others, apart) if keys.count_distinct(apart) < len(reader) else []
            )
            runs = self._runs(column, times, labels) if labels else None
            if runs is not None and runs.overlap:
                found = window_detection.verdict(reader, column, runs, times, self._outcomes, others)
                return None if found is None else (found, labels)
        return None

    def _runs(self, column: int, times: ParsedTimes, labels: Sequence[int] = ()) -> window_detection.Runs | None:
        """`labels` are taken as series too."""
        known = [label for role in ("series", "group") for label in self.columns.get(role, ()) if label != column]
        if (wanted := (*times.columns, *known, *labels)) not in self._samples:
            parts = [self._key("series", "group", but=column), *map(self._reader.codes, labels)]
            self._samples[wanted] = window_detection.SampledRows(
                keys.combined_key(len(self._reader), *parts), times.ranks
            )
        return window_detection.runs_of(self._reader, column, self._samples[wanted])

    def _holds_no_times(self, column: int, times: ParsedTimes) -> bool:
        return cutoff_columns.holds_no_times(self._reader, column, times, self._outcomes, self._options.delay != 0)

    def _judge(self, label: int) -> None:
        """Values that all have the same outcomes are no series: they are models, or else leads."""
        reader = self._reader
        name = self._reader.header[label]
        if names.is_usual(name, names.USUAL_SERIES) or reader.count_distinct(label) == 1:
            return
        is_unknown = not (names.may_be_series(name) or names.is_model(name))
        values = self._values()
        if not (is_unknown or names.is_model(name) or len(values) == 1):
            return
        shared = keys.outcome_agreement(self._key(*_KEYS, but=label), self._outcomes)
        is_shared = names.is_model(name) if shared is None else shared > keys.SHARED
        if is_shared and "model" not in self.columns and (names.is_model(name) or reader.plain(label) is None):
            if len(values) == 1 and not self._experts:
                self.columns["series"].remove(label)
                self.columns |= {"model": [label], "value": values}
                return
            if names.is_model(name) and not self._experts:
                raise unclear(
                    f"Each {quote(name)} has the same outcomes, as in the long form. "
                    + advice("Name its column of forecasts with {value}.")
                )
        if is_unknown and self._is_open() and (is_shared or self._counts_from_the_time(label)):
            self.columns["series"].remove(label)
            self.columns["lead"] = [label]

    def _is_open(self) -> bool:
        """Whether nothing says yet when the forecasts were made."""
        return not ("cutoff" in self.columns or "lead" in self.columns or self._options.no_cutoff)

    def _counts_from_the_time(self, label: int) -> bool:
        """Whether each value has the outcomes of the one before, a step later."""
        if self.times is None or np.isnan(ahead := leads.read_leads(self._reader, label)).any():
            return False
        return (
            leads.times_from_leads(self.times.values, ahead, self._key("series", but=label), self._outcomes, False)
            is not None
        )

    def _settle_the_order(self, times: ParsedTimes) -> None:
        """Of a calendar that may start again, as fiscal years do, or months with no year."""
        runs = self._key(*(role for role in _KEYS if role != "time"))
        order = np.argsort(runs, kind="stable")
        steps = np.diff(times.ranks[order])[np.diff(runs[order]) == 0]
        is_shuffled = not times.direction or names.calendar_part(self._reader.header[times.columns[0]]) == 0
        if not runs.any() and times.direction > 0 and ((steps < 0).any() or times.are_dates):
            # The table's own order is the better guide.
            self.times = None
            self.columns["time"] = []
        elif not times.are_dates and (is_shuffled or (steps >= 0).all() or (steps <= 0).all()):
            self.times = replace(times, is_cyclic=False)

    def _are_levels(self, column: int) -> bool:
        (levels,) = self._reader.lenient_numbers([column]).values()
        return bool(((levels > 0) & (levels < 1)).all()) and len(levels) >= 2 * self._reader.count_distinct(column)

    def _values(self) -> list[int]:
        """The columns that could hold the long form's forecasts."""
        reader = self._reader
        numeric = [x for x in self._free() if reader.holds_numbers(x) and not names.is_index(reader.header[x])]
        return (
            self.given.get("value") or [each for each in numeric if names.is_value(reader.header[each])][:1] or numeric
        )

    def _all(self) -> list[int]:
        return list(range(len(self._reader.header)))

    def _taken(self) -> set[int]:
        return self._experts.union(*self.columns.values(), self.given.get("time", ()))

    def _free(self) -> list[int]:
        taken = self._taken()
        return [column for column in self._all() if column not in taken]

    def _guess(self, role: str, fits: Callable[[int], bool], among: list[int] | None = None) -> None:
        if (
            role not in self.columns
            and (found := next(filter(fits, self._free() if among is None else among), None)) is not None
        ):
            self.columns[role] = [found]

    def _key(self, *roles: str, but: int | None = None) -> Ints:
        columns = tuple(each for role in roles for each in self.columns.get(role, ()) if each != but)
        if columns not in self._keys:
            rows = len(self._reader)
            times = self.times if "time" in roles else None
            labels = [each for each in columns if times is None or each not in times.columns]
            codes = parallel_map(self._reader.codes, labels, rows)
            self._keys[columns] = keys.combined_key(rows, *codes, *([] if times is None else [times.ranks]))
        return self._keys[columns]

    def _are_distinct(self) -> bool:
        return keys.count_distinct(self._key(*_KEYS)) == len(self._reader)
