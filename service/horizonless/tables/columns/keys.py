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
    """For each row, the greatest value of the rows with its code."""
    return -least_in_scope(-values, scope)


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
    """The first row whose key an earlier row has, and that row."""
    if count_distinct(key) == len(key):
        return None
    first = first_rows(key)[key]
    row = int(np.argmax(first != np.arange(len(key))))
    return row, int(first[row])
