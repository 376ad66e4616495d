"""Refuses tables and options under which a row would use an outcome that was not known when it was forecast.

Such *look-ahead* makes the scores of a backtest better than they could be in real use. The table says what each row
knew through its cutoffs, leads or windows. The caller says it through `delay` and `update_every`. The checks here
compare the two, and each refusal suggests an option that would be safe.
"""

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, first_true, least_in_scope, places_in_scope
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
from horizonless.tables.times import leads, windows
from horizonless.tables.times.updates import Updates

# Enough of a table with no times to see whether a column counts its training rows.
_TOP_ROWS = 5000


def one_step_ahead_note(roles: Roles, options: ReadingOptions) -> list[Text]:
    """A note for the report, if neither the table nor the options say how far ahead the forecasts were made."""
    if roles.has_any("cutoff", "lead") or options.no_cutoff or options.delay != 0 or options.update_every > 1:
        return []
    return [
        advice(
            "There is no cutoff, so each row is taken as forecast one step ahead. If it was not, the scores are "
            "optimistic: see {cutoff}, {lead}, {delay} or {update_every}."
        )
    ]


def check_times_after_cutoffs(
    tables: TableAndFuture, times: Instants | None, cutoffs: Instants | None, options: ReadingOptions
) -> None:
    """Refuse a row whose time is not after its cutoff, since the row could learn from its own outcome.

    Forecast hubs have such rows, for recent weeks whose outcomes are not reported yet. The caller must then give a
    delay, and the message suggests the least delay that covers every row. With any delay, nothing is checked here, and
    `forecasts/combining/timeline.py` refuses one that is too short.
    """
    if times is None or cutoffs is None or options.delay != 0:
        return
    row = first_true(cutoffs.given & (cutoffs.values >= times.values))
    if row is None:
        return
    distinct_times = np.unique(times.values)
    # For each row: how many of the table's times lie between its own time and its cutoff, counting both ends.
    needed_delay = distinct_times.searchsorted(cutoffs.values, side="right") - distinct_times.searchsorted(times.values)
    raise tables.refusal(
        row,
        "the time is not after the cutoff, so the row could use its own outcome. A cutoff is the last time whose "
        "outcome was known. Correct it, or say how many times late outcomes come, which is at least "
        + option("delay", str(needed_delay[cutoffs.given].max()))
        + ".",
    )


def check_blocks_respect_cutoffs(
    times: Instants, cutoffs: Instants, groups: Ints | None, options: ReadingOptions, cutoff_name: str
) -> None:
    """Refuse blocks of `update_every` times that would show a row an outcome from after the row's cutoff.

    `groups`, (rows,), has the codes of the groups, if there are any.
    """
    if options_see_past_cutoffs(times, cutoffs, groups, options):
        raise unclear(
            f"By {quote(cutoff_name)}, blocks of {options.update_every} times would see the future. "
            + advice("Drop {update_every}, and that column says what each row knew. If it does not, say {no_cutoff}.")
        )


def options_see_past_cutoffs(times: Instants, cutoffs: Instants, groups: Ints | None, options: ReadingOptions) -> bool:
    """Whether `delay` and `update_every`, used in place of the cutoffs, would show a row an outcome after its cutoff.

    Each group counts its times from its own first time. `groups`, (rows,), has their codes, if there are any.
    """
    updates = Updates(np.zeros_like(times.values) if groups is None else groups, times.values)
    known = Schedule(options.update_every).revealed(updates.due_without_cutoffs(options))
    latest_time_shown = updates.times[updates.first + known - 1]
    return bool((cutoffs.given & (known > 0) & (latest_time_shown > cutoffs.values)).any())


def options_cover_leads(lead_values: Floats, time_ranks: Ints, options: ReadingOptions) -> bool:
    """Whether `delay` and `update_every` hold the outcomes back so long that no lead sees the future.

    For example, a delay of 2 covers leads of up to 3 steps. A delay that is a duration cannot be compared with steps,
    and passes here. `timing.py` holds it against the cutoffs that the leads give. Both arrays are (rows,).
    """
    if isinstance(options.delay, str):
        return True
    longest = leads.steps_spanned(lead_values)
    if options.delay + options.update_every < longest:
        return False
    # Blocks that are long enough must also start where the leads start again. Leads that start at 0 or below are first
    # renumbered from 1.
    steps_ahead = lead_values + longest - np.nanmax(lead_values)
    truly_known = np.maximum(time_ranks + 1 - steps_ahead, 0)
    return not (_known_by_options(time_ranks, options) > truly_known).any()


def _known_by_options(time_ranks: Ints, options: ReadingOptions) -> Ints:
    """For each row, how many times' outcomes the options reveal before it is forecast. Both arrays are (rows,).

    A delay that is a duration is not applied here, since it needs the dates.
    """
    delay = options.delay if isinstance(options.delay, int) else 0
    return Schedule(options.update_every).revealed(time_ranks - delay)


def unusable_leads_refusal(lead: str, lacks_time: bool) -> Refusal:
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


def check_undated(reader: ColumnReader, roles: Roles, options: ReadingOptions, series: Ints) -> None:
    """Refuse a table with no times if it shows that several rows were forecast together.

    The sign is a column of leads, cutoffs, windows or training sizes. With no times, a row's position in its series
    serves as its time. The table is accepted if `delay` or `update_every` hides the outcomes that each row did not
    know. `series`, (rows,), has codes.
    """
    lead = roles.one("lead")
    candidates = [] if options.no_cutoff else range(len(reader.header))
    block_columns = [column for column in candidates if _marks_rows_forecast_together(reader, column, roles, series)]
    if lead is None and not block_columns:
        return
    levels = [reader.codes(reader.raw.find(name)) for name in roles.names.get("level", ())]
    sequence = keys.combined_key(len(reader), series[: len(reader)], *levels)
    position = places_in_scope(sequence)
    if lead is not None and not options_cover_leads(leads.leads_by_name(reader, lead), position, options):
        raise unusable_leads_refusal(lead, lacks_time=True)
    for column in block_columns:
        # A row knew only the outcomes of the rows before the first row of its block.
        known = least_in_scope(position, factorize(sequence, reader.codes(column)))
        if (_known_by_options(position, options) > known).any():
            raise unclear(
                f"Several rows were forecast at each {quote(reader.header[column])}, and would see each other's "
                "outcomes. "
                + lateness_advice(position, known)
                + advice(" Or name the times with {time}. If each row was forecast one step ahead, say {no_cutoff}.")
            )


def _marks_rows_forecast_together(reader: ColumnReader, column: int, roles: Roles, series: Ints) -> bool:
    """In a table with no times: whether rows that share a value of the column were forecast together.

    That is so if the column holds named windows, or the sizes of a training set. It is also so if its name is exactly
    `cutoff`. Other names of cutoffs, such as `origin`, are not recognised here.
    """
    name = reader.header[column]
    if name == names.USUAL_CUTOFF or windows.is_named_window_column(reader, column):
        return True
    values = reader.plain_numbers(column)
    if values is None or name in roles.taken or not reader.is_whole(column):
        return False
    top = series[: min(len(reader), _TOP_ROWS)]
    return counters.counts_training_rows(values[: len(top)], top, places_in_scope(top), any_multiple=True)


def lateness_advice(time_ranks: Ints, known: Ints) -> Text:
    """Suggest a value of `update_every`, or else of `delay`, under which no row sees the future.

    Both arrays are (rows,). `time_ranks` is each row's position in time, and `known` is how many outcomes it really
    knew.
    """
    longest_lead = int((time_ranks - known).max()) + 1
    if (Schedule(longest_lead).revealed(time_ranks) <= known).all():
        return "Say how many come at once, with " + option("update_every", str(longest_lead)) + "."
    delay = option("delay", str(longest_lead - 1))
    return "They form no even blocks, so say how late outcomes come, with " + delay + "."
