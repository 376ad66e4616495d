"""Works out each row's time and cutoff, in the table and its future, and refuses any that would see the future."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from horizonless.common.arrays import Floats, Ints, factorize, first_rows, first_true, least_in_scope, places_in_scope
from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text, advice, option
from horizonless.common.schedule import Schedule
from horizonless.tables.columns import counters, keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.files.raw_table import unclear
from horizonless.tables.forecast_table import Instants
from horizonless.tables.options import ReadingOptions
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.rows.instants import as_instants, moved_to_period_ends, read_times_and_cutoffs
from horizonless.tables.times import leads, windows
from horizonless.tables.times.parsing import OR_KEEP_ORDER, ParsedTimes

# If fewer than this share of a date's rows agree on the outcome, the date is the cutoff and not the time.
_ONE_TIME = 0.5
# Enough of a table with no times to see whether a column counts its training rows.
_TOP_ROWS = 5000


class Timing(NamedTuple):
    times: Instants | None
    cutoffs: Instants | None
    # The roles and the series may have changed: the guessed time may prove to be the cutoff, and each lead may have
    # to be a series of its own.
    roles: Roles
    series: Ints


def read_timing(
    tables: TableAndFuture, roles: Roles, options: ReadingOptions, series: Ints, outcomes: Floats
) -> Timing:
    """Read the times and cutoffs, and derive whichever is missing from a lead or from windows. Arrays are (rows,)."""
    readers = tables.readers
    if not roles.has_any("time", "cutoff"):
        _check_undated(tables.first, roles, options, series)
        return Timing(None, None, roles, series)
    _check_readable(readers, roles, options)
    columns, calendar = read_times_and_cutoffs(readers, roles, options)
    if len(columns) == 2 and options.delay == 0:
        columns["time"] = moved_to_period_ends(columns["time"], columns["cutoff"])
    lead = roles.one("lead")
    if lead is not None and len(columns) == 1 and not roles.has_windows:
        ahead = np.concatenate([_leads(reader, lead) for reader in readers])
        ((role, dated),) = columns.items()
        agreement = _agreement_between_leads(dated, ahead, series, outcomes)
        # A lead that the caller named counts the table's times, unless the table shows another unit.
        in_steps = bool(options.lead)
        if role == "cutoff" or (not options.time and _time_is_a_cutoff(roles, ahead, agreement)):
            tables.require([lead])
            roles = roles.with_time_as_cutoff()
            columns = {"cutoff": dated, "time": leads.times_from_leads(dated, ahead, series, outcomes, in_steps)}
        elif options.lead or not _is_covered(ahead, ParsedTimes([], dated).ranks, options):
            can_derive = options.update_every == 1 and (in_steps or not names.is_a_run(lead))
            columns["cutoff"] = leads.cutoffs_from_leads(dated, ahead, in_steps) if can_derive else None
        elif agreement is not None:
            # The caller's delay makes every lead safe, but the rows of one time still need telling apart.
            series = factorize(series, keys.encode(ahead))
        if any(values is None for values in columns.values()):
            raise _unusable_leads(lead, lacks_time="time" not in roles.names)
    instants = dict(zip(columns, as_instants(list(columns.values()), calendar), strict=True))
    if roles.has_windows:
        (name,) = roles.names["cutoff"]
        numbers = np.concatenate([windows.window_numbers(reader, name) for reader in readers])
        instants["cutoff"] = windows.window_cutoffs(tables, name, numbers, instants["time"], series)
    return Timing(instants["time"], instants.get("cutoff"), roles, series)


def _check_readable(readers: list[ColumnReader], roles: Roles, options: ReadingOptions) -> None:
    """Refuse times whose order is not known, and cutoffs that only the future has."""
    if roles.times is not None and roles.times.is_cyclic:
        raise unclear(
            f"The times in {quote(roles.names['time'][0])} have no year, or start again, so their order is not known. "
            "Add a column of dates. " + OR_KEEP_ORDER + " Each series must then start at one time."
        )
    has_cutoffs = [bool(reader.raw.named(names.USUAL_CUTOFF)) for reader in readers]
    if has_cutoffs == [False, True] and not (options.no_cutoff or roles.has_any("cutoff", "lead")):
        raise unclear(
            advice("{future} has cutoffs and the table has none. Give the table its own, or say {no_cutoff}.")
        )


def _time_is_a_cutoff(roles: Roles, ahead: Floats, agreement: float | None) -> bool:
    """Whether the guessed time says when the forecasts were made: by the outcomes if they show it, or else by name."""
    if agreement is not None:
        return agreement < _ONE_TIME
    return names.is_cutoff(roles.names["time"][0]) and leads.steps_spanned(ahead) > 1


def one_step_ahead_note(roles: Roles, options: ReadingOptions) -> list[Text]:
    """A note, if nothing says how far ahead the forecasts were made."""
    if roles.has_any("cutoff", "lead") or options.no_cutoff or options.delay != 0 or options.update_every > 1:
        return []
    return [
        advice(
            "There is no cutoff, so each row is taken as forecast one step ahead. If it was not, the scores are "
            "optimistic: see {cutoff}, {lead}, {delay} or {update_every}."
        )
    ]


def _leads(reader: ColumnReader, name: str) -> Floats:
    """The leads in that column, (rows,), or NaN if this table lacks it."""
    columns = reader.raw.named(name)
    return leads.read_leads(reader, columns[0]) if columns else np.full(len(reader), np.nan)


def _agreement_between_leads(dated: NDArray[Any], ahead: Floats, series: Ints, outcomes: Floats) -> float | None:
    """The share of a date's leads that agree on the outcome. They all do if the date is the time they are about."""
    date = factorize(series, keys.encode(dated))
    date_and_lead = factorize(date, keys.encode(ahead))
    return keys.outcome_agreement(date, keys.first_outcome_only(date_and_lead, outcomes))


def _is_covered(ahead: Floats, place: Ints, options: ReadingOptions) -> bool:
    """Whether outcomes were said to come so late that no lead sees the future. `place` is the rank of a row's time."""
    if isinstance(options.delay, str):
        return True
    longest = leads.steps_spanned(ahead)
    if options.delay + options.update_every < longest:
        return False
    # Blocks that are long enough must also start where the leads do.
    steps_ahead = ahead + longest - np.nanmax(ahead)
    truly_known = np.maximum(place + 1 - steps_ahead, 0)
    return not (_known_in_blocks(place, options) > truly_known).any()


def _known_in_blocks(place: Ints, options: ReadingOptions) -> Ints:
    """How many times' outcomes were known, by the options, when the time of each rank was forecast."""
    delay = options.delay if isinstance(options.delay, int) else 0
    return Schedule(options.update_every).revealed(place - delay)


def _unusable_leads(lead: str, lacks_time: bool) -> Refusal:
    """The refusal for leads from which the missing time or cutoff cannot be derived."""
    about = "what time each row is about" if lacks_time else "when the forecasts were made"
    return unclear(
        f"The column {quote(lead)} shows forecasts of different leads or made well ahead, and no column says {about}, "
        "so rows would see the future. "
        + advice(
            "If each time has one row, say how late outcomes come with {delay} or {update_every}. Otherwise name "
            "columns for both, with {cutoff} and {time}. Or if it counts the table's times from 1, name it with "
            "{lead}; and if it is no lead, say {no_cutoff}."
        )
    )


def _check_undated(reader: ColumnReader, roles: Roles, options: ReadingOptions, series: Ints) -> None:
    """Refuse a table with no times whose rows were forecast together, unless the options declare late outcomes."""
    lead = roles.one("lead")
    candidates = [] if options.no_cutoff else range(len(reader.header))
    blocks = [column for column in candidates if _labels_blocks(reader, column, roles, series)]
    if lead is None and not blocks:
        return
    levels = [reader.codes(reader.raw.find(name)) for name in roles.names.get("level", ())]
    scope = keys.combined_key(len(reader), series[: len(reader)], *levels)
    place = places_in_scope(scope)
    if lead is not None and not _is_covered(_leads(reader, lead), place, options):
        raise _unusable_leads(lead, lacks_time=True)
    for column in blocks:
        known = least_in_scope(place, factorize(scope, reader.codes(column)))
        if (_known_in_blocks(place, options) > known).any():
            raise unclear(
                f"Several rows were forecast at each {quote(reader.header[column])}, and would see each other's "
                "outcomes. "
                + lateness_advice(place, known)
                + advice(" Or name the times with {time}. If each row was forecast one step ahead, say {no_cutoff}.")
            )


def _labels_blocks(reader: ColumnReader, column: int, roles: Roles, series: Ints) -> bool:
    """In a table with no times: whether the column is a cutoff, a window or a training size."""
    name = reader.header[column]
    if name == names.USUAL_CUTOFF or windows.numbers_windows(reader, column):
        return True
    values = reader.plain(column)
    if values is None or name in roles.taken or not reader.is_whole(column):
        return False
    top = series[: min(len(reader), _TOP_ROWS)]
    return counters.counts_training_rows(values[: len(top)], top, places_in_scope(top), any_multiple=True)


def lateness_advice(place: Ints, known: Ints) -> Text:
    """Advice on an option under which the row at each place uses no more outcomes than were `known`."""
    size = int((place - known).max()) + 1
    if (Schedule(size).revealed(place) <= known).all():
        return "Say how many come at once, with " + option("update_every", str(size)) + "."
    return "They form no even blocks, so say how late outcomes come, with " + option("delay", str(size - 1)) + "."


def in_blocks(timing: Timing, options: ReadingOptions, groups: Ints | None) -> Timing:
    """Blocks that were declared take the place of cutoffs that were guessed, unless they would see the future."""
    times, cutoffs, roles, series = timing
    if times is None or cutoffs is None or not roles.gives_way_to_blocks(options):
        return timing
    time = keys.encode(times.values)
    group = np.zeros_like(time) if groups is None else groups
    # The rank of each row's (group, time) pair, and the first such rank of its group.
    update = factorize(group, time)
    first = least_in_scope(update, group)
    known = _known_in_blocks(update - first, options)
    # The latest time whose outcome the blocks would show to each row. It must not be after the row's cutoff.
    latest = times.values[first_rows(update)][first + known - 1]
    if not isinstance(options.delay, str) and (cutoffs.given & (known > 0) & (latest > cutoffs.values)).any():
        raise unclear(
            f"By {quote(roles.names['cutoff'][0])}, blocks of {options.update_every} times would see the future. "
            + advice("Drop {update_every}, and that column says what each row knew. If it does not, say {no_cutoff}.")
        )
    return Timing(times, None, roles.without_cutoff(), series)


def check_timing(tables: TableAndFuture, timing: Timing, options: ReadingOptions) -> None:
    """Refuse rows whose time is not after their cutoff, as some of a hub's are, unless there is a delay."""
    times, cutoffs, *_ = timing
    if times is None or cutoffs is None or options.delay != 0:
        return
    if (row := first_true(cutoffs.given & (cutoffs.values >= times.values))) is not None:
        known = np.unique(times.values)
        behind = known.searchsorted(cutoffs.values, side="right") - known.searchsorted(times.values)
        raise tables.refusal(
            row,
            "the time is not after the cutoff, so the row could use its own outcome. A cutoff is the last time whose "
            "outcome was known. Correct it, or say how many times late outcomes come, which is at least "
            + option("delay", str(behind[cutoffs.given].max()))
            + ".",
        )
