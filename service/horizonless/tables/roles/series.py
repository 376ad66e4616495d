"""Finds the columns of labels that tell apart the rows of one time, such as `store` and `item`.

Such labels name series, unless their rows share their outcomes, as those of models and leads do. A *panel* is a table
in which several series each have most of the times. With no times, series show only in the order of the rows.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, places_in_scope
from horizonless.tables.columns import keys, names
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.files import dates

# Two columns may name a series together. Only pairs among this many first candidates are tried.
_MOST_PAIRED = 6
# Times repeat by design if each has more than this many rows on average. With fewer, some rows were duplicated by
# mistake.
_ROWS_PER_REPEATED_KEY = 1.5
# In a table with no times, the median series must have this many rows. Shorter runs of a label occur by chance.
_SHORTEST_RUN = 3
# `outcome_shift` reads this many first rows. Over this share of the outcomes that it compares must be equal.
_TOP_ROWS = 100_000
_NEARLY_ALL = 0.95
# Outcomes that seldom change agree by chance. So they must change this many times, and in this share of the rows.
_FEWEST_CHANGES = 4
_CHANGING = 0.2
# `outcome_shift` tries at most this many shifts besides 0.
_MOST_SHIFTS = 5


def has_rows_enough_for_series(reader: ColumnReader, column: int) -> bool:
    """Whether each distinct cell stands in about two rows or more. One series may have a single row."""
    return 2 * (reader.count_distinct(column) - 1) < len(reader)


def could_be_labels(reader: ColumnReader, column: int) -> bool:
    """Whether the column holds words or whole numbers that repeat.

    A name alone does not show labels, since a model's forecasts may be called `store`.
    """
    is_words = reader.as_numbers(column) is None
    return (is_words or reader.is_whole(column)) and has_rows_enough_for_series(reader, column)


def named_series(reader: ColumnReader, free: Sequence[int]) -> list[int]:
    """The `free` columns that have the name of a series, and hold labels.

    If there is a `unique_id`, it is the only one. If every such column is empty, the first is returned all the same, so
    that its empty cells are refused later.
    """
    named = [column for column in free if names.is_series(reader.header[column])]
    usual = [column for column in named if names.is_usual(reader.header[column], names.USUAL_SERIES)]
    labels = usual or [
        column for column in named if could_be_labels(reader, column) or _holds_ids_with_gaps(reader, column)
    ]
    filled = [column for column in labels if reader.sample_cells(column)]
    if filled or usual:
        return filled or usual
    empty = [column for column in named if not reader.sample_cells(column)]
    return empty[:1]


def _holds_ids_with_gaps(reader: ColumnReader, column: int) -> bool:
    """Whether the column holds repeated whole numbers, perhaps with empty cells.

    Such a column is taken for ids, so that its empty cells are refused. It would otherwise pass for a forecast.
    """
    plain = reader.plain_numbers(column)
    if plain is None or (np.floor(plain) < plain).any():
        return False
    return reader.values_repeat(column)


def without_redundant(reader: ColumnReader, labels: Sequence[int], other_keys: Callable[[], Ints]) -> list[int]:
    """Drop the doubtful columns from `labels`, if the other keys tell just as many rows apart without them.

    A column is doubtful if it holds numbers that vary, which may be a forecast or a feature, or if it never repeats.
    `other_keys` returns the (rows,) key of every other role. It is slow, so it is called only if needed.
    """
    kept = list(labels)
    for column in labels:
        distinct = reader.count_distinct(column)
        is_usual = names.is_usual(reader.header[column], names.USUAL_SERIES)
        is_changing_number = reader.plain_numbers(column) is not None and distinct > 1 and not is_usual
        never_repeats = distinct == len(reader) > 1
        if is_changing_number or never_repeats:
            without_it = factorize(other_keys(), *(reader.codes(other) for other in kept if other != column))
            with_it = factorize(without_it, reader.codes(column))
            if keys.count_distinct(without_it) == keys.count_distinct(with_it):
                kept.remove(column)
    return kept


def distinguishing_columns(reader: ColumnReader, free: Sequence[int], key: Ints) -> list[int]:
    """Find `free` columns that tell apart the rows that share a `key`, (rows,). The key usually includes the time.

    First come all the columns that are named as a model or a series, and split the key further. If rows still share a
    key, one more column of any name is added if it makes a panel, or if it holds words that identify every row. Failing
    that, a pair of columns is added if together they make a panel.
    """
    labels = [column for column in free if could_be_labels(reader, column) and reader.count_distinct(column) > 1]
    chosen, key = _named_splitting_columns(reader, labels, key)
    if keys.count_distinct(key) == len(key):
        return chosen
    labels = [column for column in labels if column not in chosen]
    keys_repeat = len(key) > _ROWS_PER_REPEATED_KEY * keys.count_distinct(key)
    for column in labels:
        label = reader.codes(column)
        is_words = reader.plain_numbers(column) is None
        if is_panel(label, key) or (is_words and keys_repeat and _identify_rows(label, key)):
            return [*chosen, column]
    return chosen + _find_panel_pair(reader, labels, key)


def _named_splitting_columns(reader: ColumnReader, labels: list[int], key: Ints) -> tuple[list[int], Ints]:
    """The columns named as a model or a series that each split the key, (rows,); and the key with them added."""
    header = reader.header
    chosen = []
    models_first = sorted(labels, key=lambda column: not names.is_model(header[column]))
    for column in models_first:
        if not (names.is_model(header[column]) or names.may_be_series(header[column])):
            continue
        finer = factorize(key, reader.codes(column))
        # Numbers must split many rows, since a forecast of counts would split a few duplicates by chance.
        least_gain = 1 if reader.plain_numbers(column) is None else _ROWS_PER_REPEATED_KEY
        if keys.count_distinct(finer) > least_gain * keys.count_distinct(key):
            chosen.append(column)
            key = finer
    return chosen, key


def _identify_rows(label: Ints, time: Ints) -> bool:
    """Whether no two rows have the same label and time."""
    return keys.count_distinct(factorize(label, time)) == len(time)


def is_panel(label: Ints, time: Ints) -> bool:
    """Whether the labels are the series of a panel. `label` and `time` are (rows,) keys.

    There must be several labels, which have over half the times on average, and no label may have a time twice.
    """
    rows = len(label)
    labels = keys.count_distinct(label)
    times = keys.count_distinct(time)
    both_repeat = 1 < labels < rows and times < rows
    return both_repeat and rows > labels * times / 2 and _identify_rows(label, time)


def _find_panel_pair(reader: ColumnReader, labels: Sequence[int], time: Ints) -> list[int]:
    """The first two columns that together name the series of a panel, such as shop and article. Empty if none do."""
    if len(time) > 2 * keys.count_distinct(time):
        for pair in combinations(labels[:_MOST_PAIRED], 2):
            if is_panel(factorize(*map(reader.codes, pair)), time):
                return list(pair)
    return []


def stacked_series(reader: ColumnReader, free: Sequence[int], known_series: Ints) -> Iterator[int]:
    """In a table with no times: yield the `free` columns whose labels are arranged as series would be.

    The labels stand in one run each (aaabbb), or take turns (ababab). Numbers, dates and runs of unequal length also
    need the name of a series. `known_series`, (rows,), is the key of the series that were found before.
    """
    for column in free:
        name = reader.header[column]
        if not could_be_labels(reader, column) or names.divides_time(name):
            continue
        label = factorize(known_series, reader.codes(column))
        adds_nothing = keys.count_distinct(label) == keys.count_distinct(known_series)
        is_number_or_date = reader.plain_numbers(column) is not None or dates.is_date(reader.raw.cell(0, column))
        if adds_nothing or (is_number_or_date and not names.may_be_series(name)):
            continue
        sizes = np.bincount(label)
        period = len(sizes)
        take_turns = np.array_equal(label[period:], label[:-period])
        are_even = sizes.min() == sizes.max() or names.may_be_series(name)
        if (take_turns or (_stand_in_runs(label) and are_even)) and np.median(sizes) >= _SHORTEST_RUN:
            yield column


def _stand_in_runs(label: Ints) -> bool:
    """Whether all the rows of each label are consecutive."""
    runs = np.count_nonzero(np.diff(label)) + 1
    return bool(runs == keys.count_distinct(label))


def outcome_shift(label: Ints, known_series: Ints, outcomes: Floats) -> int | None:
    """In a table with no times: by how many rows each label's outcomes are ahead of the previous label's.

    Models have the same outcomes, and give 0. Overlapping windows give their step: the outcomes 5, 8, 6 under one label
    and 8, 6, 9 under the next give 1. Real series have outcomes of their own, and give None.

    All arrays are (rows,). `label` is the key of the column in question, and `known_series` that of the series found
    before.
    """
    known_series = known_series[:_TOP_ROWS]
    outcomes = outcomes[:_TOP_ROWS]
    label = factorize(known_series, label[:_TOP_ROWS])
    sizes = np.bincount(label)
    if len(sizes) == len(np.unique(known_series)) or np.median(sizes) < 2:
        return None
    # Labels that take turns are about equally common, unlike the values of a forecast.
    if not _stand_in_runs(label) and not keys.are_balanced(sizes):
        return None
    position = places_in_scope(label)
    # The candidates are the positions at which the first label has the second label's first outcome.
    second_start = outcomes[np.argmax(label == 1)]
    shifts = np.flatnonzero(outcomes[label == 0] == second_start)[:_MOST_SHIFTS]
    for shift in dict.fromkeys([0, *shifts.tolist()]):
        # If the shift is right, rows with equal values here are about the same time, and have the same outcome.
        implied_time = factorize(known_series, factorize(position + shift * label))
        is_repeat = keys.first_with_outcome(implied_time, outcomes) < np.arange(len(outcomes))
        repeated = outcomes[is_repeat]
        changes = np.count_nonzero(abs(np.diff(repeated)) > 0)
        rules_out_chance = changes >= max(_FEWEST_CHANGES, _CHANGING * len(repeated))
        if rules_out_chance and (keys.outcome_agreement(implied_time, outcomes) or 0) > _NEARLY_ALL:
            return int(shift)
    return None
