"""Rows that share a key, such as a series and a time, and whether their outcomes agree."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from horizonless.common.arrays import Flags, Floats, Ints, factorize, factorize_times, first_rows

# An outcome may have been stored in single precision in one row, and in double in another.
_SAME_WITHIN = 1e-6
# Outcomes near 7e9 that move by a few units were not, so their size counts as at most this many times their spread.
_MOST_SPREADS = 1000
# Models, leads and windows share their outcomes, but for a slip. Series share only a few.
SHARED = 0.75
# Two columns agree on fewer rows than this by chance.
FEWEST_ROWS = 5


def encode(values: NDArray[Any]) -> Ints:
    """Equal values get equal codes."""
    if values.dtype.kind != "f":
        return factorize_times(values.view(np.int64))
    return pa.array(values).dictionary_encode().indices.to_numpy().astype(np.int64)


def combined_key(rows: int, *columns: Ints) -> Ints:
    """A code for each distinct row. Those with the fewest values go first, so that `factorize` need not sort."""
    if len(columns) < 2:
        return columns[0] if columns else np.zeros(rows, dtype=np.int64)
    return factorize(*sorted(columns, key=count_distinct))


def count_distinct(key: Ints) -> int:
    return int(key.max()) + 1


def first_with_outcome(key: Ints, outcomes: Floats) -> Ints:
    """For each row, the first of its key that has an outcome, or else the row itself."""
    known = np.flatnonzero(~np.isnan(outcomes))
    rows = np.arange(len(key))
    first = np.full(count_distinct(key), len(key))
    np.minimum.at(first, key[known], known)
    return np.where((each := first[key]) < len(key), each, rows)


def first_outcome_only(key: Ints, outcomes: Floats) -> Floats:
    """With NaN for all but the first of each key, such as a forecast's other models and levels."""
    return np.where(first_with_outcome(key, outcomes) == np.arange(len(key)), outcomes, np.nan)


def differ(one: Floats, other: Floats, spread: Floats | None = None) -> Flags:
    """By more than rounding does, for outcomes of that spread. False where either is missing."""
    with np.errstate(over="ignore", invalid="ignore"):
        size = np.fmin(
            abs(one), _MOST_SPREADS * (np.fmax.reduce(one) - np.fmin.reduce(one) if spread is None else spread)
        )
        apart: Flags = abs(one - other) > _SAME_WITHIN * size
    return apart


def outcome_agreement(key: Ints, outcomes: Floats) -> float | None:
    """The share of rows whose outcome is that of an earlier row of their key. None if no row could show it.

    Two zeros show nothing, since different series of rare sales are mostly both 0.
    """
    first = first_with_outcome(key, outcomes)
    earlier = outcomes[first]
    telling = (first < np.arange(len(key))) & ~np.isnan(outcomes) & ((outcomes != 0) | (earlier != 0))
    return float(1 - differ(outcomes, earlier)[telling].mean()) if telling.any() else None


def first_repeat(key: Ints) -> tuple[int, int] | None:
    """The first row whose key an earlier row has, and that row."""
    if count_distinct(key) == len(key):
        return None
    first = first_rows(key)[key]
    row = int(np.argmax(first != np.arange(len(key))))
    return row, int(first[row])
