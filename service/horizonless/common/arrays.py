"""Array types, and helpers that keep intermediate arrays small."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from horizonless.common.threads import parallel_map

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = TypeVar("Array", bound=NDArray[Any])

# Half a megabyte of floats: stays in the processor's cache, and bounds memory.
CHUNK_CELLS = 1 << 16
# Up to this width, and from this many rows, comparing whole columns is quicker than sorting each row.
_NARROW = 8
_MANY_ROWS = 2000


def chunks(count: int, cells_each: float, cells: int = CHUNK_CELLS) -> Iterator[slice]:
    """Cut `count` items into runs of about `cells` cells, and of at least one item."""
    step = max(1, int(cells // cells_each))
    return (slice(start, start + step) for start in range(0, count, step))


def by_chunks(compute: Callable[[Floats, Floats], Floats], games: Floats, keys: Floats, cells_each: float) -> Floats:
    """`compute(games, keys)`, a chunk of rows at a time.

    Rows with like keys go together, since they need rules of like size.
    """
    if len(games) == 1 or len(games) * cells_each <= CHUNK_CELLS:
        return compute(games, keys)
    order = np.argsort(keys, kind="stable")
    result = np.empty_like(games)
    for chunk in chunks(len(games), cells_each):
        rows = order[chunk]
        result[rows] = compute(games[rows], keys[rows])
    return result


def rowwise(compute: Callable[..., Array], *arrays: NDArray[Any]) -> Array:
    """`compute(*arrays)`, a chunk of rows at a time. Fresh memory for large temporaries costs more than the sums."""
    first, *rest = chunks(len(arrays[0]), arrays[0][0].size)
    head = compute(*(array[first] for array in arrays))
    if not rest:
        return head
    result: Array = np.empty_like(head, shape=(len(arrays[0]), *head.shape[1:]))
    result[first] = head

    def fill(chunk: slice) -> None:
        result[chunk] = compute(*(array[chunk] for array in arrays))

    parallel_map(fill, rest, CHUNK_CELLS)
    return result


def distinct_or_one(values: Floats) -> Floats:
    """One value if all are equal, so that what depends on it is computed once and broadcast."""
    return values[:1] if len(values) > 1 and (values == values[0]).all() else values


def least(values: Floats) -> float:
    """The least value. A single request has only one, and numpy's `min` is slow on that."""
    return values.item() if len(values) == 1 else values.min()


def greatest(values: Floats) -> float:
    return values.item() if len(values) == 1 else values.max()


def gaps_to_leader(losses: Floats) -> Floats:
    """Each loss less the least of its row."""
    return losses - np.minimum.reduce(losses, axis=-1, keepdims=True)


def normalised(weights: Floats) -> Floats:
    """Each row divided by its sum."""
    return weights / np.add.reduce(weights, axis=-1, keepdims=True)


def safe_divide(values: Floats, divisors: Floats, otherwise: float, least: float = 0.0) -> Floats:
    """values / divisors, with `otherwise` where a divisor is not above `least`."""
    return np.divide(values, divisors, out=np.full_like(values, otherwise), where=divisors > least)


def first_true(flags: Flags) -> int | None:
    """The index of the first row that holds a true flag."""
    return int(np.nonzero(flags)[0][0]) if flags.any() else None


def or_null(values: Floats) -> list[float | None]:
    """The values as a list for JSON, with None for any that is not a finite number."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def running_sum(start: Floats | float, rows: Floats) -> Floats:
    """`start`, then the total after each row. Adding in order makes one long call equal many short ones."""
    return np.concatenate([np.asarray(start)[None], rows]).cumsum(axis=0)


def row_sums(values: Floats | Flags) -> Floats:
    """The sum of each row. Over short rows it is several times faster than `sum`."""
    return np.einsum("ij->i", values, dtype=float)


def row_medians(values: Floats) -> Floats:
    """The median of each row, leaving out NaNs. It is NaN for a row of them, and far faster than `np.nanmedian`."""
    if values.shape[1] <= _NARROW and len(values) >= _MANY_ROWS:
        return _narrow_medians(values)
    rising = np.sort(values, axis=1).ravel()
    counts = row_sums(~np.isnan(values)).astype(np.int64)
    starts = np.arange(0, values.size, values.shape[1])
    return (rising[starts + np.maximum(counts - 1, 0) // 2] + rising[starts + counts // 2]) / 2


def _narrow_medians(values: Floats) -> Floats:
    """`row_medians` by a bubble sort of whole columns, in which NaN sorts last."""
    rising = values.T.copy()
    width = values.shape[1]
    for end in range(width - 1, 0, -1):
        for low, high in pairwise(rising[: end + 1]):
            lower = np.fmin(low, high)
            np.maximum(low, high, out=high)
            low[:] = lower
    medians: Floats = (rising[(width - 1) // 2] + rising[width // 2]) / 2
    for count in range(width - 1, 0, -1):
        if not (is_short := np.isnan(rising[count])).any():
            break
        np.copyto(medians, (rising[(count - 1) // 2] + rising[count // 2]) / 2, where=is_short)
    return medians


def factorize(first: Ints | Floats, *more: Ints) -> Ints:
    """A code for each row: its rank, from 0, among the distinct rows of these columns.

    With `more` columns, no value may be negative. The result may be `first` itself, so do not change it in place.
    """
    for column in more:
        if not first.any():
            first = factorize(column)
            continue
        pairs = first * (column.max() + 1)
        pairs += column
        first = factorize(pairs)
    if more:
        return cast(Ints, first)
    if first.dtype.kind == "i" and 0 <= first.min() <= (most := first.max()) < 4 * len(first):
        # Counting is many times faster than sorting.
        codes = first.astype(np.int64, copy=False)
        is_used = np.zeros(int(most) + 1, dtype=bool)
        is_used[codes] = True
        return codes if is_used.all() else (np.cumsum(is_used) - 1)[codes]
    return np.unique(first, return_inverse=True)[1]


def factorize_times(times: Ints) -> Ints:
    """`factorize` for times, which are too large to be counted directly.

    Times mostly lie on a grid. Dividing by its step gives small numbers, which `factorize` need not sort.
    """
    if int(times.max()) - int(times.min()) >= 2**63:
        return factorize(times)
    least = times.min()
    steps = parallel_map(lambda some: np.gcd.reduce(times[some] - least), list(chunks(len(times), 1)), len(times))
    step = max(np.gcd.reduce(steps), 1)
    return factorize(rowwise(lambda some: (some - least) // step, times))


def first_rows(codes: Ints) -> Ints:
    """For each of the codes 0, 1, …, the first row that has it."""
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def least_in_scope(values: Ints, scope: Ints) -> Ints:
    """For each row, the least value of the rows with its code."""
    found = np.full(scope.max() + 1, values.max())
    np.minimum.at(found, scope, values)
    return found[scope]


def greatest_by_scope(values: Ints, scope: Ints, scope_count: int, otherwise: int = -1) -> Ints:
    """For each of the codes 0 to `scope_count` − 1, the greatest of its values and of `otherwise`."""
    greatest = np.full(scope_count, otherwise)
    np.maximum.at(greatest, scope, values)
    return greatest


def opens_a_run(*columns: Ints) -> Flags:
    """Whether each row differs from the one before it in any of the columns. The first row does."""
    differs = np.zeros(len(columns[0]), dtype=bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return differs


def places_in_scope(scope: Ints) -> Ints:
    """How many rows before each one have its code."""
    order = np.argsort(scope, kind="stable")
    places = np.empty_like(scope)
    places[order] = places_in_runs(scope[order])
    return places


def are_greatest(values: Ints, codes: Ints) -> Flags:
    """Whether each value is the greatest of those with its code. None may be negative."""
    return values == greatest_by_scope(values, codes, codes.max() + 1)[codes]


def by_appearance(codes: Ints) -> Ints:
    """The codes 0, 1, … renumbered in the order in which they first stand."""
    return factorize(first_rows(codes))[codes]


def places_in_runs(values: Ints) -> Ints:
    """How many entries before each one are in its run of equal values."""
    places = np.arange(len(values))
    return places - np.maximum.accumulate(places * opens_a_run(values))


def coded(labels: Sequence[Hashable]) -> tuple[Ints, list[Hashable]]:
    """A code for each label, from 0 in order of appearance, and the distinct labels in that order."""
    places: dict[Hashable, int] = {}
    return np.array([places.setdefault(label, len(places)) for label in labels], dtype=np.int64), list(places)
