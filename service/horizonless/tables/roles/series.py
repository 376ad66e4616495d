"""Which columns tell apart the rows of one time. Their values are series, unless they all have the same outcomes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, places_in_scope
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files import dates

# A series may be named in two columns, which stand among the first.
_MOST_PAIRED = 6
# With fewer rows than this to a time, a few rows came twice. With more, times repeat by design.
_REPEATED = 1.5
# Shorter runs of one word come by chance.
_SHORTEST_RUN = 3
# Labels that repeat each other's outcomes show it in nearly all of the top rows.
_TOP_ROWS = 100_000
_NEARLY_ALL = 0.95
# Outcomes agree by chance unless they change this often, and in this share of the rows.
_FEWEST_CHANGES = 4
_CHANGING = 0.2
# Bounds the search for the step from one window to the next.
_MOST_SHIFTS = 5


def could_be_labels(reader: ColumnReader, column: int) -> bool:
    """Words or whole numbers that repeat. A model may be called store or region too."""
    is_coded = reader.is_whole(column) or (reader.plain(column) is None and reader.numeric(column) is None)
    return is_coded and 2 * (reader.count_distinct(column) - 1) < len(reader)


def named_series(reader: ColumnReader, free: Sequence[int]) -> list[int]:
    """`unique_id` says it all. One that is empty stays, to be refused, unless another names the series."""
    named = [each for each in free if names.is_series(reader.header[each])]
    usual = [each for each in named if names.is_usual(reader.header[each], names.USUAL_SERIES)]
    labels = usual or [each for each in named if could_be_labels(reader, each) or _has_gaps(reader, each)]
    return (
        [each for each in labels if reader.sample_cells(each)]
        or usual
        or [x for x in named if not reader.sample_cells(x)][:1]
    )


def _has_gaps(reader: ColumnReader, column: int) -> bool:
    """Codes with an empty cell among them, which must be refused and not taken for forecasts."""
    plain = reader.plain(column)
    return (
        plain is not None and not (np.floor(plain) < plain).any() and 2 * reader.count_distinct(column) <= len(reader)
    )


def without_redundant(reader: ColumnReader, labels: Sequence[int], others: Callable[[], Ints]) -> list[int]:
    """Less those that tell no rows apart, and are numbers that change or words that never repeat."""
    kept = list(labels)
    for column in labels:
        is_usual = names.is_usual(reader.header[column], names.USUAL_SERIES)
        is_doubtful = reader.plain(column) is not None and reader.count_distinct(column) > 1 and not is_usual
        if is_doubtful or reader.count_distinct(column) == len(reader) > 1:
            rest = factorize(others(), *(reader.codes(each) for each in kept if each != column))
            if keys.count_distinct(rest) == keys.count_distinct(factorize(rest, reader.codes(column))):
                kept.remove(column)
    return kept


def distinguishing_columns(reader: ColumnReader, free: Sequence[int], key: Ints) -> list[int]:
    """More columns for rows that share a key: first any whose name allows it, and then any that make a panel."""
    found = list[int]()
    labels = [each for each in free if could_be_labels(reader, each) and reader.count_distinct(each) > 1]
    for column in sorted(labels, key=lambda each: not names.is_model(reader.header[each])):
        if names.is_model(reader.header[column]) or names.may_be_series(reader.header[column]):
            finer = factorize(key, reader.codes(column))
            # Numbers that are forecasts of counts would tell a few slips apart by chance.
            if keys.count_distinct(finer) > keys.count_distinct(key) * (
                1 if reader.plain(column) is None else _REPEATED
            ):
                found = [*found, column]
                key = finer
    if keys.count_distinct(key) == len(key):
        return found
    labels = [each for each in labels if each not in found]
    for column in labels:
        label = reader.codes(column)
        is_words = reader.plain(column) is None and len(key) > _REPEATED * keys.count_distinct(key)
        if is_panel(label, key) or (is_words and keys.count_distinct(factorize(label, key)) == len(key)):
            return [*found, column]
    return [*found, *next(paired(reader, labels, key), ())]


def is_panel(label: Ints, time: Ints) -> bool:
    """Whether each label has most of the times, and none twice."""
    labels = keys.count_distinct(label)
    times = keys.count_distinct(time)
    return (
        1 < labels < len(label) > times
        and keys.count_distinct(factorize(label, time)) == len(time) > labels * times / 2
    )


def paired(reader: ColumnReader, labels: Sequence[int], time: Ints) -> Iterator[tuple[int, int]]:
    """Pairs of columns that together name the series of a panel, such as shop and article."""
    for pair in combinations(labels[:_MOST_PAIRED], 2) if len(time) > 2 * keys.count_distinct(time) else ():
        if is_panel(factorize(*map(reader.codes, pair)), time):
            yield pair


def stacked_series(reader: ColumnReader, free: Sequence[int], within: Ints) -> Iterator[int]:
    """With no times: labels whose values stand in one run each, or take turns. `within` are the known series."""
    for column in (
        each for each in free if could_be_labels(reader, each) and not names.divides_time(reader.header[each])
    ):
        name = reader.header[column]
        label = factorize(within, reader.codes(column))
        is_no_name = reader.plain(column) is not None or dates.is_date(reader.raw.cell(0, column))
        if keys.count_distinct(label) == keys.count_distinct(within) or (is_no_name and not names.may_be_series(name)):
            continue
        counts = np.bincount(label)
        runs = np.count_nonzero(np.diff(label)) + 1
        take_turns = np.array_equal(label[len(counts) :], label[: -len(counts)])
        is_even = counts.min() == counts.max() or names.may_be_series(name)
        if (take_turns or (runs == len(counts) and is_even)) and np.median(counts) >= _SHORTEST_RUN:
            yield column


def outcome_shift(label: Ints, within: Ints, outcomes: Floats) -> int | None:
    """With no times: by how many rows each label's outcomes are ahead of those of the one before, if it repeats them.

    Models give 0, and windows that overlap give their step. `within` are the known series.
    """
    within = within[:_TOP_ROWS]
    outcomes = outcomes[:_TOP_ROWS]
    own = factorize(within, label[:_TOP_ROWS])
    sizes = np.bincount(own)
    in_runs = np.count_nonzero(np.diff(own)) + 1 == len(sizes)
    # Otherwise the labels take turns, and so are about equally common, unlike the values of a forecast.
    if len(sizes) == len(np.unique(within)) or np.median(sizes) < 2 or not (in_runs or sizes.max() <= 2 * sizes.min()):
        return None
    place = places_in_scope(own)
    # Where the second label's first outcome stands among those of the first.
    shifts = np.flatnonzero(outcomes[own == 0] == outcomes[np.argmax(own == 1)])[:_MOST_SHIFTS]
    for shift in dict.fromkeys([0, *shifts.tolist()]):
        key = factorize(within, factorize(place + shift * own))
        repeated = outcomes[keys.first_with_outcome(key, outcomes) < np.arange(len(key))]
        changes = np.count_nonzero(abs(np.diff(repeated)) > 0)
        is_telling = changes >= max(_FEWEST_CHANGES, _CHANGING * len(repeated))
        if is_telling and (keys.outcome_agreement(key, outcomes) or 0) > _NEARLY_ALL:
            return int(shift)
    return None
