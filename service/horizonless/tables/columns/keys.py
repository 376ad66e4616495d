"""Keys, and whether the rows that share one agree on the outcome.

A *key* is a (rows,) array of codes 0, 1, …, which are equal where rows agree in some columns, such as series and time.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from horizonless.common.arrays import Flags, Floats, Ints, factorize, factorize_times, first_rows, least_in_scope

# An outcome may have been stored in single precision in one row, and in double in another.
_SAME_WITHIN = 1e-6
# That tolerance is relative to an outcome's size, but at most to this multiple of the outcomes' spread. Otherwise
# outcomes near 7e9 that move by a few units would all count as equal.
_MOST_SPREADS = 1000
# Above this agreement, labels share their outcomes, as models, leads and windows do. Series share only a few.
SHARED = 0.75
# Two columns agree on fewer rows than this by chance.
FEWEST_ROWS = 5


def encode(values: NDArray[Any]) -> Ints:
    """A key in which equal values have equal codes. Integers and dates get their ranks."""
    if values.dtype.kind != "f":
        return factorize_times(values.view(np.int64))
    return pa.array(values).dictionary_encode().indices.to_numpy().astype(np.int64)


def combined_key(rows: int, *columns: Ints) -> Ints:
    """One key for several. Those with the fewest values go first, so that `factorize` need not sort."""
    if len(columns) < 2:
        return columns[0] if columns else np.zeros(rows, dtype=np.int64)
    return factorize(*sorted(columns, key=count_distinct))


def count_distinct(key: Ints) -> int:
    return int(key.max()) + 1


def are_balanced(sizes: Ints) -> bool:
    """Whether groups of those sizes are about equally large, as labels' are and a forecast's values' are not."""
    return bool(sizes.max() <= 2 * sizes.min())


def greatest_in_scope(values: Ints, scope: Ints) -> Ints:
    """For each row, the greatest value of the rows with its code."""
    return -least_in_scope(-values, scope)


def first_with_outcome(key: Ints, outcomes: Floats) -> Ints:
    """For each row, the first of its key that has an outcome, or else the row itself."""
    known = np.flatnonzero(~np.isnan(outcomes))
    rows = np.arange(len(key))
    first = np.full(count_distinct(key), len(key))
    np.minimum.at(first, key[known], known)
    first_of_row = first[key]
    return np.where(first_of_row < len(key), first_of_row, rows)


def first_outcome_only(key: Ints, outcomes: Floats) -> Floats:
    """The outcomes, with NaN after the first of each key. A forecast's other models and levels then do not count."""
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
    """The share of rows whose outcome is that of an earlier row of their key. None if no row could show it.

    Two zeros show nothing, since different series of rare sales are mostly both 0.
    """
    first = first_with_outcome(key, outcomes)
    earlier = outcomes[first]
    is_repeat = first < np.arange(len(key))
    is_informative = is_repeat & ~np.isnan(outcomes) & ((outcomes != 0) | (earlier != 0))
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
