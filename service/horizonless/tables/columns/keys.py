"""Groups rows by keys, and measures whether the rows of one key agree on the outcome.

A *key* is a (rows,) array of the codes 0, 1, …, with no code unused. Rows have the same code if they agree in some
columns, such as series and time. Agreement shows what a column means: rows that differ only in their model or lead have
the same outcome, and rows of different series do not.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from horizonless.common.arrays import Flags, Floats, Ints, factorize, factorize_times, first_rows, least_in_scope

# The relative tolerance for equal outcomes. One row may hold an outcome in single precision, and another in double.
_SAME_WITHIN = 1e-6
# The tolerance is relative to an outcome's size, but that size is capped at this multiple of the outcomes' spread.
# Otherwise outcomes near 7e9 that move by a few units would all count as equal.
_MOST_SPREADS = 1000
# If `outcome_agreement` is above this, the rows share their outcomes, as models, leads and windows do. Separate series
# share only a few, by chance.
SHARED_OUTCOMES = 0.75
# The least number of rows that counts as evidence. A pattern in fewer rows may be chance.
FEWEST_ROWS = 5


def encode(values: NDArray[Any]) -> Ints:
    """Turn values, (rows,), into a key. Integers and dates get their ranks, and floats are coded by appearance."""
    if values.dtype.kind != "f":
        return factorize_times(values.view(np.int64))
    return pa.array(values).dictionary_encode().indices.to_numpy().astype(np.int64)


def combined_key(rows: int, *columns: Ints) -> Ints:
    """Join several keys into one, in which rows are equal only if they are equal in each. No keys give all zeros.

    The keys with the fewest codes are joined first, which keeps the codes small enough that `factorize` need not sort.
    """
    if len(columns) < 2:
        return columns[0] if columns else np.zeros(rows, dtype=np.int64)
    return factorize(*sorted(columns, key=count_distinct))


def count_distinct(key: Ints) -> int:
    """The number of distinct codes in a key."""
    return int(key.max()) + 1


def are_balanced(sizes: Ints) -> bool:
    """Whether the largest of the group sizes is at most twice the smallest.

    Labels such as leads are about equally common, and the values of a forecast are not.
    """
    return bool(sizes.max() <= 2 * sizes.min())


def greatest_in_scope(values: Ints, scope: Ints) -> Ints:
    """For each row, the greatest value among the rows that have its code in the key `scope`. All are (rows,)."""
    return -least_in_scope(-values, scope)


def extremes(values: Ints, key: Ints) -> tuple[Ints, Ints]:
    """The least and the greatest of the values, (rows,), for each code of the key. Both results are (codes,)."""
    examples = first_rows(key)
    return least_in_scope(values, key)[examples], greatest_in_scope(values, key)[examples]


def spans_and_counts(ranks: Ints, key: Ints) -> tuple[Ints, Ints]:
    """For each code of the key: how many ranks its rows span, and how many distinct ranks they have.

    The two are equal if the ranks are consecutive. The ranks 3, 4, 7 span 5, and are 3. `ranks` is (rows,), and both
    results are (codes,).
    """
    least, greatest = extremes(ranks, key)
    distinct_pairs = first_rows(factorize(key, ranks))
    return greatest - least + 1, np.bincount(key[distinct_pairs])


def is_repeat(key: Ints) -> Flags:
    """Which rows have the code of an earlier row, (rows,)."""
    return first_rows(key)[key] != np.arange(len(key))


def first_with_outcome(key: Ints, outcomes: Floats) -> Ints:
    """For each row, the index of the first row of its key that has an outcome, or its own index if none has."""
    known = np.flatnonzero(~np.isnan(outcomes))
    rows = np.arange(len(key))
    first = np.full(count_distinct(key), len(key))
    np.minimum.at(first, key[known], known)
    first_of_row = first[key]
    return np.where(first_of_row < len(key), first_of_row, rows)


def first_outcome_only(key: Ints, outcomes: Floats) -> Floats:
    """The outcomes, (rows,), with NaN in all but the first row of each key that has an outcome.

    This makes one forecast count once in `outcome_agreement`, however many models or quantile levels it has rows for.
    """
    return np.where(first_with_outcome(key, outcomes) == np.arange(len(key)), outcomes, np.nan)


def differ(one: Floats, other: Floats, spread: Floats | None = None) -> Flags:
    """Where two (rows,) arrays differ by more than rounding. False where either is missing.

    `spread` is how much the outcomes vary. By default it is the range of `one`.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        if spread is None:
            spread = np.fmax.reduce(one) - np.fmin.reduce(one)
        size = np.fmin(abs(one), _MOST_SPREADS * spread)
        return abs(one - other) > _SAME_WITHIN * size


def outcome_agreement(key: Ints, outcomes: Floats) -> float | None:
    """Among the rows that follow an earlier outcome of their key, the share that have that same outcome.

    Both arrays are (rows,). A pair of zeros does not count, since different series of rare sales are mostly both 0. The
    result is None if no row counts.
    """
    first = first_with_outcome(key, outcomes)
    earlier = outcomes[first]
    follows_an_outcome = first < np.arange(len(key))
    is_informative = follows_an_outcome & ~np.isnan(outcomes) & ((outcomes != 0) | (earlier != 0))
    if not is_informative.any():
        return None
    return float(1 - differ(outcomes, earlier)[is_informative].mean())


def first_repeat(key: Ints) -> tuple[int, int] | None:
    """The first row that has the code of an earlier row, and that earlier row. None if no code repeats."""
    if count_distinct(key) == len(key):
        return None
    row = int(np.argmax(is_repeat(key)))
    return row, int(np.argmax(key == key[row]))
