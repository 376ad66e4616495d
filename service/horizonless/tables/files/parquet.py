"""Reads a Parquet file as a raw table.

A small file can decode to gigabytes. So under limits, its size is worked out from its metadata and its dictionaries
first.
"""

import math
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from horizonless.common.errors import Refusal, quote
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.raw_table import RawTable, damaged, is_text
from horizonless.tables.files.typed import raw_table_of_arrow

_BATCH_ROWS = 2**13
# The least that a cell takes, once it is read as a number.
_CELL_BYTES = 8


def read_parquet(data: bytes, limits: Limits) -> RawTable:
    """Read the bytes of a Parquet file, or refuse them if they are damaged or pass the limits."""
    try:
        # Spark's INT96 timestamps are read as microseconds. As nanoseconds, the default, they overflow after the year
        # 2262.
        file = pq.ParquetFile(pa.BufferReader(data), coerce_int96_timestamp_unit="us", pre_buffer=True)
        table = _read_within_limits(limits, data, file) if math.isfinite(limits.bytes) else file.read()
        table.validate(full=True)
        return raw_table_of_arrow(table)
    except (Refusal, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError) as fault:
        cause = quote(str(fault), longest=100)
        raise damaged(f"The file is not valid Parquet, and may have been cut short: {cause}. Write it again.") from None


def _read_within_limits(limits: Limits, data: bytes, file: Any) -> Any:
    """Read the file, checking each limit before the memory is spent."""
    metadata = file.metadata
    limits.check_shape(metadata.num_rows * metadata.num_columns, metadata.num_columns)
    limits.check_rows(metadata.num_rows)
    # With a damaged footer, `row_group().column()` would abort the whole process. Reading zero rows first meets the
    # same fault, and raises an ordinary exception.
    next(file.reader.iter_batches(0, range(metadata.num_row_groups)), None)
    _check_chunks(file, limits)
    _check_dictionaries(data, file, limits)
    chunks = (chunk for column in range(metadata.num_columns) for chunk in _chunks(file, column))
    if not any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks):
        file.reader.set_batch_size(_BATCH_ROWS)
        return file.read()
    # In DELTA_BYTE_ARRAY, a cell can reuse the start of the cell before. Its decoded size shows only as it is read.
    batches = []
    size = 0
    for batch in file.iter_batches(_BATCH_ROWS):
        batches.append(batch)
        size += sum(map(_decoded_size, batch.columns))
        limits.check_size(size)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _chunks(file: Any, column: int) -> list[Any]:
    """The metadata of one column in each row group."""
    return [file.metadata.row_group(group).column(column) for group in range(file.metadata.num_row_groups)]


def _check_chunks(file: Any, limits: Limits) -> None:
    """Check the cells and bytes that the metadata declares. A column of lists has more cells than rows."""
    metadata = file.metadata
    cells = 0
    size = 0
    for column in range(metadata.num_columns):
        for chunk in _chunks(file, column):
            cells += chunk.num_values
            size += max(chunk.total_uncompressed_size, chunk.num_values * file.schema.column(column).length)
    limits.check_shape(cells, metadata.num_columns)
    limits.check_size(max(size, _CELL_BYTES * cells))


def _check_dictionaries(data: bytes, file: Any, limits: Limits) -> None:
    """Check the decoded size of dictionary-encoded text, in which a few bytes can stand for gigabytes."""
    columns = range(file.metadata.num_columns)
    paths = [file.schema.column(column).path for column in columns if _is_dictionary_text(file, column)]
    if not paths:
        return
    coded = pq.ParquetFile(pa.BufferReader(data), metadata=file.metadata, read_dictionary=paths)
    size = 0
    for group in range(file.metadata.num_row_groups):
        for column in coded.read_row_group(group, paths).columns:
            size += sum(map(_decoded_size, column.chunks))
            limits.check_size(size)


def _is_dictionary_text(file: Any, column: int) -> bool:
    """Whether the column is text or bytes with a dictionary, and has no delta encoding, which cannot be read as one."""
    if file.schema.column(column).physical_type != "BYTE_ARRAY":
        return False
    chunks = _chunks(file, column)
    has_deltas = any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings)
    return not has_deltas and any(chunk.has_dictionary_page for chunk in chunks)


def _decoded_size(cells: Any) -> int:
    """The bytes that an array takes once any dictionary is decoded.

    Text counts as it would in a CSV file, without the offsets that Arrow keeps. The limit on cells bounds those.
    """
    if is_text(cells):
        return int(pc.sum(pc.binary_length(cells)).as_py() or 0)
    if pa.types.is_dictionary(cells.type):
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    if pa.types.is_struct(cells.type):
        return sum(map(_decoded_size, cells.flatten()))
    return _decoded_size(cells.values) if pa.types.is_nested(cells.type) else int(cells.nbytes)
