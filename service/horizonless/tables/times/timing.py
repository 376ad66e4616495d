"""Works out each row's time and cutoff, in the table and its future, once the roles of the columns are known.

`read_timing` takes these steps:

1. Parse the columns of times and cutoffs in one way, and convert dates with a zone to local time.
2. If a cutoff falls inside a period and there is no `delay`, date each period by its end, when its outcome is known.
3. If the table has leads and only one of the two columns, derive the other (`leads.py`).
4. Convert both columns to `Instants`, which are integers on one scale.
5. If the table has a backtest's windows, derive the cutoffs from those (`windows.py`).

The result is then held against the caller's options, by `look_ahead.py` for `combine` and by `replay_schedule.py` for a
replay.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Floats, Ints, factorize, first_true
from horizonless.common.errors import quote
from horizonless.common.messages import advice
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture, concatenated
from horizonless.tables.files import dates, numbers
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.forecast_table import LATEST, Calendar, Instants
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.times import leads, look_ahead, windows, zones
from horizonless.tables.times.parsing import OR_KEEP_ORDER, ParsedTimes, calendar_times, read_times, read_times_of_day
from horizonless.tables.times.updates import Updates
from horizonless.tables.times.zones import DAY, HOUR, since_midnight

# If under this share of the leads of one date agree on the outcome, that date is their cutoff and not their time.
_LEAST_AGREEMENT_AT_ONE_TIME = 0.5
# Times such as 2024.0833 are rounded to this many decimals. That removes floats' errors, and still tells days apart.
_TIME_DECIMALS = 7
# A sample of this many times shows quickly that most tables are not monthly.
_SAMPLE_TIMES = 50

# The parsed columns under the keys "time" and "cutoff", as far as the table has them. Each is a (rows,) array of dates
# with NaT for a missing one, or of numbers with NaN.
_ColumnsByRole = dict[str, NDArray[Any]]


class Timing(NamedTuple):
    """Each row's time and cutoff. Either is None if the table does not give it."""

    times: Instants | None
    cutoffs: Instants | None
    # The roles and the (rows,) series codes, which reading the times can change. The column that was guessed to be the
    # time may prove to be the cutoff, and each lead may have to become a series of its own.
    roles: Roles
    series: Ints


class _TimeColumn(NamedTuple):
    """The column of times or of cutoffs, in the table or in its future."""

    role: str
    reader: ColumnReader
    column: int


def read_timing(
    tables: TableAndFuture,
    roles: Roles,
    options: ReadingOptions,
    series: Ints,
    outcomes: Floats,
    groups: Ints | None = None,
) -> Timing:
    """Read the times and cutoffs, and derive whichever is missing from leads or from windows.

    All arrays are (rows,). `series` has codes, and so has `groups` if there are any.
    """
    readers = tables.readers
    if not roles.has_any("time", "cutoff"):
        look_ahead.check_undated(tables.first, roles, options, series)
        return Timing(None, None, roles, series)
    _check_order_is_known(readers, roles, options)
    columns, calendar = _read_times_and_cutoffs(readers, roles, options)
    if len(columns) == 2 and options.delay == 0:
        columns["time"] = _moved_to_period_ends(columns["time"], columns["cutoff"])
    if "lead" in roles.names and len(columns) == 1 and not roles.has_windows:
        columns, roles, series = _complete_from_leads(
            tables, columns, roles, options, series=series, outcomes=outcomes, groups=groups
        )
    instants = dict(zip(columns, _as_instants(list(columns.values()), calendar), strict=True))
    if roles.has_windows:
        (name,) = roles.names["cutoff"]
        instants["cutoff"] = windows.window_cutoffs(tables, name, instants["time"], series)
    return Timing(instants["time"], instants.get("cutoff"), roles, series)


def _complete_from_leads(
    tables: TableAndFuture,
    columns: _ColumnsByRole,
    roles: Roles,
    options: ReadingOptions,
    *,
    series: Ints,
    outcomes: Floats,
    groups: Ints | None,
) -> tuple[_ColumnsByRole, Roles, Ints]:
    """Use the leads to complete a table that has only times, or only cutoffs. Return the columns, roles and series.

    If the one column holds cutoffs, the times are derived. If it holds times, the cutoffs are derived, unless the
    caller's `delay` or `update_every` is already long enough for every lead. A table whose leads fit no unit is
    refused.
    """
    lead_name = roles.names["lead"][0]
    lead_values = np.concatenate([leads.leads_by_name(reader, lead_name) for reader in tables.readers])
    ((role, given),) = columns.items()
    agreement = _agreement_between_leads(given, lead_values, series, outcomes)
    # A lead that the caller named counts the table's own steps, unless the table shows another unit.
    is_named = bool(options.lead)

    if role == "cutoff" or (not options.time and _time_is_a_cutoff(roles, lead_values, agreement)):
        tables.require([lead_name])
        times = leads.times_from_leads(given, lead_values, series, outcomes, default_to_steps=is_named)
        if times is None:
            raise look_ahead.unusable_leads_refusal(lead_name, lacks_time=True)
        return {"cutoff": given, "time": times}, roles.with_time_as_cutoff(), series

    if not is_named and _options_make_leads_safe(given, lead_values, groups, options):
        if agreement is not None:
            # Some times have several leads, whose rows must be told apart. So each lead becomes a series.
            series = factorize(series, keys.encode(lead_values))
        return columns, roles, series

    # A column such as `run` or `version` may have been taken for the lead, and does not count steps.
    can_derive = options.update_every == 1 and (is_named or not names.is_backtest_run(lead_name))
    cutoffs = leads.cutoffs_from_leads(given, lead_values, default_to_steps=is_named) if can_derive else None
    if cutoffs is None:
        raise look_ahead.unusable_leads_refusal(lead_name, lacks_time=False)
    return {"time": given, "cutoff": cutoffs}, roles, series


def _options_make_leads_safe(
    times: NDArray[Any], lead_values: Floats, groups: Ints | None, options: ReadingOptions
) -> bool:
    """Whether `delay` and `update_every` hide every outcome that the leads say was unknown. Arrays are (rows,).

    A count is compared with the leads themselves. A duration is compared with the cutoffs that the leads give. If the
    table does not show the leads' unit, there are no such cutoffs, and the caller's duration is trusted. Each group
    counts its blocks from its own first time.
    """
    if options.delay_microseconds is None or times.dtype.kind != "M":
        ranks = ParsedTimes([], times).ranks
        if groups is not None:
            updates = Updates(groups, ranks)
            ranks = updates.of_row - updates.first
        return look_ahead.options_cover_leads(lead_values, ranks, options)
    cutoffs = leads.cutoffs_from_leads(times, lead_values, default_to_steps=False)
    if cutoffs is None:
        return True
    time_instants, cutoff_instants = _as_instants([times, cutoffs], "dates with no zone")
    return not look_ahead.options_see_past_cutoffs(time_instants, cutoff_instants, groups, options)


def _check_order_is_known(readers: list[ColumnReader], roles: Roles, options: ReadingOptions) -> None:
    """Refuse cyclic times, such as months with no year, and a column called `cutoff` that only the future has."""
    if roles.times is not None and roles.times.is_cyclic:
        raise unclear(
            f"The times in {quote(roles.names['time'][0])} have no year, or start again, so their order is not known. "
            "Add a column of dates. " + OR_KEEP_ORDER + " Each series must then start at one time."
        )
    has_cutoffs = [bool(reader.raw.columns_named(names.USUAL_CUTOFF)) for reader in readers]
    if has_cutoffs == [False, True] and not (options.no_cutoff or roles.has_any("cutoff", "lead")):
        raise unclear(
            advice("{future} has cutoffs and the table has none. Give the table its own, or say {no_cutoff}.")
        )


def _time_is_a_cutoff(roles: Roles, lead_values: Floats, agreement: float | None) -> bool:
    """Whether the column that was guessed to be the time really says when the forecasts were made.

    `agreement` comes from `_agreement_between_leads`, and decides if there is any. Otherwise the column needs a name
    such as `forecast_date`, and the leads, (rows,), must span several steps.
    """
    if agreement is not None:
        return agreement < _LEAST_AGREEMENT_AT_ONE_TIME
    return names.is_cutoff(roles.names["time"][0]) and leads.steps_spanned(lead_values) > 1


def _agreement_between_leads(
    row_dates: NDArray[Any], lead_values: Floats, series: Ints, outcomes: Floats
) -> float | None:
    """Among the rows of one series and date that differ in lead, the share that have the same outcome.

    It is near 1 if the dates are the times that the rows are about, and low if the dates are cutoffs. It is None if no
    date has outcomes for two leads. All arrays are (rows,).
    """
    date = factorize(series, keys.encode(row_dates))
    date_and_lead = factorize(date, keys.encode(lead_values))
    return keys.outcome_agreement(date, keys.first_outcome_only(date_and_lead, outcomes))


def with_blocks_for_cutoffs(timing: Timing, options: ReadingOptions, groups: Ints | None) -> Timing:
    """Drop a guessed column of cutoffs if the caller gave `update_every`, since an option outranks a guess.

    The blocks then say what each row knew. They are refused if they would show a row more than its cutoff allows.
    `groups`, (rows,), has the codes of the groups, if there are any.
    """
    times, cutoffs, roles, series = timing
    if times is None or cutoffs is None or not roles.update_every_replaces_cutoff(options):
        return timing
    look_ahead.check_blocks_respect_cutoffs(times, cutoffs, groups, options, cutoff_name=roles.names["cutoff"][0])
    return Timing(times, None, roles.without_cutoff(), series)


def _read_times_and_cutoffs(
    readers: Sequence[ColumnReader], roles: Roles, options: ReadingOptions
) -> tuple[_ColumnsByRole, Calendar]:
    """Parse the columns of times and cutoffs through the table and its future, and say what kind they are.

    Dates with a zone are converted to local time. A future may lack the column of cutoffs, which are then missing
    there. A column of windows holds no times, and is not read here.
    """
    time_names = roles.columns_of("time")
    titles = {role: roles.names[role][0] for role in ("time", "cutoff") if role in roles.names}
    if roles.has_windows:
        del titles["cutoff"]
    if _is_a_calendar(readers[0], roles):
        if "cutoff" in titles:
            raise unclear(
                advice("A cutoff needs one column of whole dates, or of counts. Add one, and name it with {time}.")
            )
        return {"time": np.concatenate(calendar_times(readers, time_names))}, "integers"
    sources = [
        _TimeColumn(role, reader, reader.raw.find(title))
        for role, title in titles.items()
        for reader in readers
        if reader.raw.columns_named(title)
    ]
    columns = [(source.reader, source.column) for source in sources]
    parsed = read_times(columns, options.dates, exact=isinstance(options.delay, str))
    for source, values in zip(sources, parsed, strict=True):
        # An empty cutoff is inferred later, but only if the row has a time of its own.
        may_be_empty = source.role == "cutoff" and "time" in titles
        _check_every_cell_parsed(source.reader, source.column, values, may_be_empty)
    are_dates = parsed[0].dtype.kind == "M"
    calendar: Calendar = "dates with no zone" if are_dates else "integers"
    if are_dates and (offsets := _utc_offsets(columns, parsed)):
        parsed = zones.local(parsed, offsets, len(readers), options.delay_microseconds)
        calendar = "dates with a zone"
    by_role = _joined_by_role(readers, sources, parsed)
    if len(time_names) > 1:
        by_role["time"] = by_role["time"] + _required_times_of_day(readers, time_names[1])
    return by_role, calendar


def _joined_by_role(
    readers: Sequence[ColumnReader], sources: list[_TimeColumn], parsed: list[NDArray[Any]]
) -> _ColumnsByRole:
    """Join the table's and the future's `parsed` values by role. They are missing where a table lacks the column."""
    by_source = {(source.role, source.reader): values for source, values in zip(sources, parsed, strict=True)}
    missing = np.datetime64("NaT", "us") if parsed[0].dtype.kind == "M" else np.nan
    by_role = {}
    for role in dict.fromkeys(source.role for source in sources):
        parts = [by_source.get((role, reader), np.broadcast_to(missing, len(reader))) for reader in readers]
        by_role[role] = concatenated(parts)
    return by_role


def _required_times_of_day(readers: Sequence[ColumnReader], name: str) -> NDArray[np.timedelta64]:
    """Read the column of hours or slots, (rows,). The table's cells were read before, so a fault is the future's."""
    hours = read_times_of_day(readers, name)
    if hours is None:
        raise unclear(f"{quote(name)} of future is not written as the table's times of day are. Correct it.")
    return hours


def _is_a_calendar(reader: ColumnReader, roles: Roles) -> bool:
    """Whether the times are parts of a calendar, such as year and month, that give only an order."""
    times = roles.times
    if times is None or times.are_dates:
        return False
    return len(roles.columns_of("time")) > 1 or reader.as_numbers(times.columns[0]) is None


def _utc_offsets(columns: list[tuple[ColumnReader, int]], parsed: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """The offsets from UTC of each column's dates, as (rows,) arrays. The list is empty if no date has a zone.

    A mix of dates with and without a zone is refused.
    """
    offsets = [dates.offsets(reader.raw.columns[column]) for reader, column in columns]
    if all(np.isnat(offset).all() for offset in offsets):
        return []
    if any((np.isnat(offset) & ~np.isnat(values)).any() for offset, values in zip(offsets, parsed, strict=True)):
        titles = " and ".join(dict.fromkeys(quote(reader.header[column]) for reader, column in columns))
        raise unclear(
            f"Some dates in {titles} have a zone and some have none, so their order is not known. "
            "Write them all one way."
        )
    return offsets


def _check_every_cell_parsed(reader: ColumnReader, column: int, times: NDArray[Any], may_be_empty: bool) -> None:
    """Refuse a cell that could not be parsed into `times`, (rows,). Unless `may_be_empty`, refuse an empty cell too."""
    unread = np.isnan(times)
    cells = reader.raw.columns[column]
    if unread.any() and (row := first_true(unread & ~numbers.missing(cells))) is not None:
        raise reader.bad_cell(row, column, "is not a date like the others. Correct it. " + OR_KEEP_ORDER)
    if not may_be_empty and (row := first_true(unread)) is not None:
        raise reader.refusal(row, f"there is no time in {quote(reader.header[column])}. Fill it in, or drop the row.")


def _as_instants(columns: list[NDArray[Any]], calendar: Calendar) -> list[Instants]:
    """Convert (rows,) columns of times and cutoffs to integers on one scale.

    Dates become microseconds, and whole numbers stay as they are. If any number has a fraction or is too large, all the
    numbers are replaced by their ranks among the values of all the columns.
    """
    given = [~np.isnan(column) for column in columns]
    if calendar != "integers":
        columns = [column.view(np.int64) for column in columns]
    elif not all(_fit_integers(column[is_given]) for column, is_given in zip(columns, given, strict=True)):
        with np.errstate(over="ignore"):
            ranks = factorize(np.concatenate(columns).round(_TIME_DECIMALS))
        columns = list(ranks.reshape(len(columns), -1))
    instants = []
    for column, is_given in zip(columns, given, strict=True):
        values = column if is_given.all() else np.where(is_given, column, 0)
        instants.append(Instants(values.astype(np.int64, copy=False), is_given, calendar))
    return instants


def _fit_integers(values: NDArray[Any]) -> bool:
    """Whether the numbers are all whole, and small enough for `Instants`."""
    return not (values % 1).any() and not (abs(values) > LATEST).any()


def _moved_to_period_ends(times: NDArray[Any], cutoffs: NDArray[Any]) -> NDArray[Any]:
    """Date each period by its last day or hour, if any cutoff falls inside a period. All arrays are (rows,).

    A month is often dated by its first day, and a day by its midnight, but neither has an outcome until it is over. If
    June stayed at 1 June, a forecast with the cutoff 5 June would seem to know June's outcome.
    """
    if times.dtype.kind != "M" or cutoffs.dtype.kind != "M":
        return times
    cutoffs = cutoffs[~np.isnat(cutoffs)]
    has_times_of_day = (times.view(np.int64) % DAY.astype("m8[us]").astype(np.int64)).any()
    if has_times_of_day or times.min() == times.max():
        return times
    sample = times[:: len(times) // _SAMPLE_TIMES + 1]
    if _are_month_starts(sample) and _are_month_starts(times):
        return _moved_to_last_days(times, cutoffs)
    # Any other dates, even weekly ones, are treated as days.
    # A cutoff at midnight, or in the last hour, stands for its whole day.
    cutoff_clock = since_midnight(cutoffs)
    is_inside_a_day = (cutoff_clock > 0 * HOUR) & (cutoff_clock < DAY - HOUR)
    return times + (DAY - HOUR) if is_inside_a_day.any() else times


def _moved_to_last_days(times: NDArray[Any], cutoffs: NDArray[Any]) -> NDArray[Any]:
    """Move the starts of months, quarters or years to their last days, if any cutoff falls inside such a period.

    A cutoff on the first or the last day of a period stands for the whole period, and is not inside it.
    """
    months = times.astype("M8[M]")
    months_per_period = np.gcd.reduce((months - months[0]).astype(np.int64))
    cutoff_period = (cutoffs.astype("M8[M]") - months[0]) // np.timedelta64(months_per_period, "M")
    period_start = months[0] + cutoff_period * months_per_period
    period_last_day = (period_start + months_per_period) - DAY
    is_inside = (cutoffs >= period_start + DAY) & (cutoffs < period_last_day)
    if not is_inside.any():
        return times
    return ((months + months_per_period) - DAY).astype(times.dtype)


def _are_month_starts(times: NDArray[Any]) -> bool:
    """Whether each time is the start of a month."""
    return bool((times.astype("M8[M]") == times).all())
