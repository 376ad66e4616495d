"""The names of series, groups and models, through the table and its future."""

import difflib
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from horizonless.common.arrays import Flags, Ints, first_rows, first_true
from horizonless.common.errors import Refusal, quote
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.files.raw_table import Cells, is_numeric, is_text, text_of, without_zero_decimals
from horizonless.tables.forecast_table import ForecastTable

_NUMBER = r"^-?[0-9]{1,40}(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,2})?$"
# A slip of the hand stands in this many times fewer rows than the name that was meant.
_RARE = 10
# One wrong letter in five.
_ALIKE = 0.8
# These keep the search quick among very many names.
_MOST_RARE = 20
_MOST_COMMON = 2000
_MOST_NAMED = 5


class Labels(NamedTuple):
    name: str
    # Each row's place among `distinct`, which are in order of appearance.
    codes: Ints
    distinct: Cells
    # Only what was sent as text can be misspelt.
    is_text: bool


def read_labels(tables: TableAndFuture, name: str) -> Labels:
    """An id is a label, whatever its type: its text, which never passes through a float."""
    columns = [(reader, reader.raw.find(name)) for reader in tables.readers]
    parts = [_distinct(reader, column) for reader, column in columns]
    parts[1:] = [_as_in_the_table(each, parts[0]) for each in parts[1:]]
    merged = pa.concat_arrays(parts).dictionary_encode()
    starts = np.cumsum([0, *map(len, parts)])
    codes = [reader.codes(column) + start for (reader, column), start in zip(columns, starts, strict=False)]
    each_row = merged.indices.to_numpy().astype(np.int64)[np.concatenate(codes)]
    return Labels(name, each_row, merged.dictionary, is_text(tables.first.raw.columns[columns[0][1]]))


def _as_in_the_table(future: Cells, table: Cells) -> Cells:
    """A new label that has the value of a missing one is that one: 7 is 007, and 1e+05 is 100000."""
    new, missing = (
        one.filter(pc.and_not(pc.match_substring_regex(one, _NUMBER), pc.is_in(one, other)))
        for one, other in ((future, table), (table, future))
    )
    if not len(new):
        return future
    by_value = {Decimal(each): each for each in missing.to_pylist()}
    found = pa.array([by_value.get(Decimal(each)) for each in new.to_pylist()], future.type)
    return pc.coalesce(found.take(pc.index_in(future, new)), future)


def _distinct(reader: ColumnReader, column: int) -> Cells:
    cells = reader.raw.columns[column].unique()
    is_empty = pc.equal(cells, "") if is_text(cells) else cells.is_null(nan_is_null=is_numeric(cells))
    if (code := first_true(is_empty.to_numpy(zero_copy_only=False))) is not None:
        row = int(np.argmax(reader.codes(column) == code))
        remedy = "Fill it in, or drop the " + ("column." if len(cells) == 1 else "row.")
        detail = f"In {reader.place(row)}: the column {quote(reader.header[column])} is empty. {remedy}"
        raise Refusal("inconsistent_request", detail, row=row)
    if pa.types.is_temporal(cells.type):
        return pa.array(text_of(cells), pa.large_string())
    return without_zero_decimals(cells.cast(pa.large_string()))


def look_alikes(tables: TableAndFuture, columns: Sequence[Labels], table: ForecastTable) -> list[str]:
    """Names that may be one, with the first row of the rarer."""
    found = []
    for labels in columns:
        others = [each.codes for each in columns if each is not labels]
        others += [each.values for each in (table.times, table.cutoffs) if each is not None]
        for rare, common in islice(_pairs(labels, others), _MOST_NAMED):
            one, other = (quote(labels.distinct[code].as_py()) for code in (rare, common))
            place = tables.place(int(np.argmax(labels.codes == rare)))
            found.append(f"{one}, first in {place}, and {other} in {quote(labels.name)}")
    return found


def _fills_a_gap(rare: Flags, common: Flags, others: Sequence[Ints]) -> bool:
    """Whether the common name lacks the very rows that the rare one has."""
    theirs = set(zip(*(each[common].tolist() for each in others), strict=True))
    return theirs.isdisjoint(zip(*(each[rare].tolist() for each in others), strict=True))


def _pairs(labels: Labels, others: Sequence[Ints]) -> Iterator[tuple[int, int]]:
    """The codes of a name, and of a commoner one of which it may be a misspelling. `others` tell rows apart too."""
    if not labels.is_text or len(labels.distinct) == 1:
        return
    counts = np.bincount(labels.codes)
    by_count = np.argsort(-counts, kind="stable")
    bare = pc.utf8_lower(pc.utf8_normalize(labels.distinct.take(by_count), "NFKD"))
    for pattern, replacement in ((r"\pM", ""), (r"[\s_\-]+", " "), (r"(^|[^\d.])0+(\d)", r"\1\2")):
        bare = pc.replace_substring_regex(bare, pattern, replacement)
    spelling = bare.dictionary_encode().indices.to_numpy().astype(np.int64)
    first = first_rows(spelling)[spelling]
    is_another = first != np.arange(len(first))
    yield from zip(by_count[is_another].tolist(), by_count[first[is_another]].tolist(), strict=True)

    common = bare[: min(_MOST_COMMON, np.count_nonzero(counts >= _RARE))].to_pylist()
    for place in np.flatnonzero((_RARE * counts[by_count] <= counts.max()) & ~is_another)[-_MOST_RARE:]:
        code = by_count[place]
        text = bare[int(place)].as_py()[:100]
        # shop 13 is no slip for shop 12.
        same_digits = [each for each in common[:place] if re.findall(r"\d", each[:100]) == re.findall(r"\d", text)]
        for match in difflib.get_close_matches(text, same_digits, cutoff=_ALIKE):
            other = by_count[common.index(match)]
            is_rare = _RARE * counts[code] <= counts[other]
            if is_rare and _fills_a_gap(labels.codes == code, labels.codes == other, others):
                yield int(code), int(other)
                break
