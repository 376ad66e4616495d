"""Reads the names of series, groups and models through the table and its future, and finds misspelt names."""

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
from horizonless.common.errors import quote
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.files.raw_table import Cells, is_numeric, is_text, text_of, without_zero_decimals
from horizonless.tables.forecast_table import ForecastTable

_NUMBER = r"^-?[0-9]{1,40}(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,2})?$"
# A misspelt name stands in at least this many times fewer rows than the name that was meant.
_RARE = 10
# The least similarity of a misspelling, by difflib's ratio: about one wrong letter in five.
_ALIKE = 0.8
# To stay quick among very many names, the search compares only this many of the rarest with this many of the commonest.
_MOST_RARE = 20
_MOST_COMMON = 2000
# The warning lists at most this many pairs for each column.
_MOST_NAMED = 5
# Only this many characters of a rare name are compared, since the comparison is slow on long text.
_COMPARED_CHARACTERS = 100


class Labels(NamedTuple):
    """One column of labels, dictionary-encoded."""

    name: str
    # (rows,): each row's index into `distinct`, which holds the labels as text in order of first appearance.
    codes: Ints
    distinct: Cells
    # Whether the column was sent as text. Typed numbers and dates are not checked for misspellings.
    is_text: bool


def read_labels(tables: TableAndFuture, name: str) -> Labels:
    """Read the named column of the table and its future as labels, with one set of codes for both.

    Labels are compared as text, so that a long id loses no digits in a float. An empty cell is refused.
    """
    columns = [(reader, reader.raw.find(name)) for reader in tables.readers]
    dictionaries = [_distinct(reader, column) for reader, column in columns]
    if len(dictionaries) > 1:
        dictionaries[1] = _as_in_the_table(future=dictionaries[1], table=dictionaries[0])
    merged = pa.concat_arrays(dictionaries).dictionary_encode()
    # Each row's index into the concatenated dictionaries. `merged` maps that index to the shared code.
    starts = np.cumsum([0, *map(len, dictionaries)])
    entries = [reader.codes(column) + start for (reader, column), start in zip(columns, starts, strict=False)]
    codes = merged.indices.to_numpy().astype(np.int64)[np.concatenate(entries)]
    cells = tables.first.raw.columns[tables.first.raw.find(name)]
    return Labels(name, codes, merged.dictionary, is_text(cells))


def _as_in_the_table(future: Cells, table: Cells) -> Cells:
    """Respell the future's numeric labels as the table's labels of equal value: 7 as 007, or 1e+05 as 100000.

    The two files may have passed through different programs, of which one took the ids for numbers.
    """
    new = _numbers_not_in(future, table)
    if not len(new):
        return future
    by_value = {Decimal(label): label for label in _numbers_not_in(table, future).to_pylist()}
    respelt = pa.array([by_value.get(Decimal(label)) for label in new.to_pylist()], future.type)
    return pc.coalesce(respelt.take(pc.index_in(future, new)), future)


def _numbers_not_in(labels: Cells, others: Cells) -> Cells:
    """The labels that are written as numbers, and are not among the `others`."""
    return labels.filter(pc.and_not(pc.match_substring_regex(labels, _NUMBER), pc.is_in(labels, others)))


def _distinct(reader: ColumnReader, column: int) -> Cells:
    """The column's distinct labels as text, in order of appearance. An empty cell is refused."""
    cells = reader.raw.columns[column].unique()
    is_empty = pc.equal(cells, "") if is_text(cells) else cells.is_null(nan_is_null=is_numeric(cells))
    if (code := first_true(is_empty.to_numpy(zero_copy_only=False))) is not None:
        row = int(np.argmax(reader.codes(column) == code))
        remedy = "Fill it in, or drop the " + ("column." if len(cells) == 1 else "row.")
        raise reader.refusal(row, f"the column {quote(reader.header[column])} is empty. {remedy}")
    if pa.types.is_temporal(cells.type):
        return pa.array(text_of(cells), pa.large_string())
    return without_zero_decimals(cells.cast(pa.large_string()))


def look_alikes(tables: TableAndFuture, columns: Sequence[Labels], table: ForecastTable) -> list[str]:
    """Describe, for a warning, each pair of labels in which the rarer may be a misspelling of the other.

    Such labels stay separate series or models, since only the caller can tell whether they are the same.
    """
    descriptions = []
    for labels in columns:
        other_keys = [other.codes for other in columns if other is not labels]
        other_keys += [instants.values for instants in (table.times, table.cutoffs) if instants is not None]
        for rare, common in islice(_similar_pairs(labels, other_keys), _MOST_NAMED):
            rare_name = quote(labels.distinct[rare].as_py())
            common_name = quote(labels.distinct[common].as_py())
            place = tables.place(int(np.argmax(labels.codes == rare)))
            descriptions.append(f"{rare_name}, first in {place}, and {common_name} in {quote(labels.name)}")
    return descriptions


def _fills_a_gap(is_rare: Flags, is_common: Flags, other_keys: Sequence[Ints]) -> bool:
    """Whether the common label has no row at any of the rare label's keys, such as its times.

    A misspelling takes a row away from the label that was meant, and so leaves a gap. All arrays are (rows,).
    """

    def key_tuples(is_wanted: Flags) -> set[tuple[int, ...]]:
        return set(zip(*(key[is_wanted].tolist() for key in other_keys), strict=True))

    return key_tuples(is_common).isdisjoint(key_tuples(is_rare))


def _normalised(labels: Cells) -> Cells:
    """The labels in lower case, with no accents or leading zeros, and with one space for each run of separators."""
    labels = pc.utf8_lower(pc.utf8_normalize(labels, "NFKD"))
    labels = pc.replace_substring_regex(labels, r"\pM", "")
    labels = pc.replace_substring_regex(labels, r"[\s_\-]+", " ")
    return pc.replace_substring_regex(labels, r"(^|[^\d.])0+(\d)", r"\1\2")


def _similar_pairs(labels: Labels, other_keys: Sequence[Ints]) -> Iterator[tuple[int, int]]:
    """Yield pairs of codes: a label, and a commoner label of which it may be a misspelling.

    `other_keys` are the table's other (rows,) columns that identify a row, such as its times.
    """
    if not labels.is_text or len(labels.distinct) == 1:
        return
    counts = np.bincount(labels.codes)
    # The codes from the commonest label to the rarest. A label's *rank* is its index here, and in the next arrays.
    by_count = np.argsort(-counts, kind="stable")
    normalised = _normalised(labels.distinct.take(by_count))

    # First, the labels that differ only in case, accents, separators or leading zeros.
    spelling = normalised.dictionary_encode().indices.to_numpy().astype(np.int64)
    commonest = first_rows(spelling)[spelling]
    is_variant = commonest != np.arange(len(commonest))
    yield from zip(by_count[is_variant].tolist(), by_count[commonest[is_variant]].tolist(), strict=True)

    # Then, the rare labels that are a letter or two from a common one.
    common = normalised[: min(_MOST_COMMON, np.count_nonzero(counts >= _RARE))].to_pylist()
    is_rare = (_RARE * counts[by_count] <= counts.max()) & ~is_variant
    for rank in np.flatnonzero(is_rare)[-_MOST_RARE:]:
        code = by_count[rank]
        for match in _close_matches(normalised[int(rank)].as_py(), common[:rank]):
            other = by_count[common.index(match)]
            is_far_rarer = _RARE * counts[code] <= counts[other]
            if is_far_rarer and _fills_a_gap(labels.codes == code, labels.codes == other, other_keys):
                yield int(code), int(other)
                break


def _close_matches(label: str, candidates: list[str]) -> list[str]:
    """The candidates that are spelt most like the label and have its digits, since "shop 13" is not "shop 12"."""

    def digits_of(text: str) -> list[str]:
        return re.findall(r"\d", text[:_COMPARED_CHARACTERS])

    digits = digits_of(label)
    with_same_digits = [candidate for candidate in candidates if digits_of(candidate) == digits]
    return difflib.get_close_matches(label[:_COMPARED_CHARACTERS], with_same_digits, cutoff=_ALIKE)
