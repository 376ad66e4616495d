"""From a stream of bytes to a sheet. The first bytes tell the format, so that standard input works too."""

import csv
import gzip
import io
import os
import zipfile
import zlib
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from bs4.dammit import UnicodeDammit

from horizonless.errors import quote
from horizonless.files.delimited import read_delimited
from horizonless.files.sheet import FileError, Sheet

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
_BLOCK, _PARQUET_ROWS = 2**24, 2**13


def read_sheet(file: BinaryIO, max_bytes: int, sheet: str | None = None, known: str | None = None) -> Sheet:
    """`known` is the name of one of its columns."""
    if file.seekable():
        _check_size(file.seek(0, os.SEEK_END), max_bytes)
        file.seek(0)
    data = _read(file, max_bytes)
    if data.startswith(_GZIP):
        data = _unpacked(data, max_bytes)
    if sheet is not None and not data.startswith(_ZIP):
        raise FileError("--sheet picks a sheet of an .xlsx file, and this is none. Leave it out.")
    if data.startswith(_ZIP):
        return _workbook(data, sheet, max_bytes, known)
    if data.startswith(_PARQUET) and data.endswith(_PARQUET):
        return _parquet(data, max_bytes)
    # A byte-order mark comes first, then these in order. A statistical guess garbles short UTF-8 files.
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise FileError("The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8, or as .xlsx.")
    return read_delimited(text, known)


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise FileError(f"The file, unpacked, holds over {max_bytes:,} bytes. Lift that limit with --max-bytes.")


def _read(file: BinaryIO, max_bytes: int) -> bytes:
    blocks, size = [], 0
    while block := file.read(_BLOCK):
        blocks.append(block)
        _check_size(size := size + len(block), max_bytes)
    return b"".join(blocks)


def _unpacked(data: bytes, max_bytes: int) -> bytes:
    try:
        # Measured first and not kept, so that a refusal takes no memory.
        with gzip.open(io.BytesIO(data)) as stream:
            _check_size(stream.seek(max_bytes + 1), max_bytes)
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as fault:
        raise FileError(f"The file cannot be unpacked: {fault}. Pack it again, or send it unpacked.") from None


def _workbook(data: bytes, name: str | None, max_bytes: int, known: str | None) -> Sheet:
    import openpyxl

    text = io.StringIO()
    try:
        _check_size(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()), max_bytes)
        sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
        chosen = [each for each in sheets if name in (None, each.title)]
        titles = ", ".join(quote(each.title) for each in sheets)
        if not chosen:
            raise FileError(f"There is no sheet {quote(str(name))}. The sheets are {titles}.")
        # Some writers state a wrong size, which would cut the rows short.
        chosen[0].reset_dimensions()
        rows = list(chosen[0].iter_rows(values_only=True))
    except FileError:
        raise
    except Exception as fault:  # openpyxl passes on whatever its zip and XML readers raise.
        raise FileError(
            f"The file is no .xlsx workbook that can be read ({fault}). Save it again, or as CSV."
        ) from None
    width = max(map(len, rows), default=0)
    _check_size(width * len(rows), max_bytes)
    csv.writer(text, quoting=csv.QUOTE_MINIMAL).writerows((*row, *[None] * (width - len(row))) for row in rows)
    try:
        sheet = read_delimited(text.getvalue(), known)
        if known is not None and len(chosen) > 1:
            sheet.find(known)
    except FileError as error:
        others = f" That is in the first sheet of {titles}. Pick another with --sheet." * (len(chosen) > 1)
        raise FileError(f"{error}{others}") from None
    return sheet


def _parquet(data: bytes, max_bytes: int) -> Sheet:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        encoded = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        _check_size(max(encoded, 8 * about.num_rows * about.num_columns), max_bytes)
        # Repeated text is stored once, so only reading shows its size.
        batches, size = [], 0
        for batch in file.iter_batches(_PARQUET_ROWS):
            batches.append(batch)
            _check_size(size := size + batch.nbytes, max_bytes)
        table = pa.Table.from_batches(batches, file.schema_arrow)
    except (pa.ArrowException, OSError) as fault:
        raise FileError(f"The file is not valid Parquet: {fault}. Write it again.") from None
    if not len(table):
        raise FileError("The file has no rows of data.")
    columns = [each.cast(each.type.value_type) if pa.types.is_dictionary(each.type) else each for each in table.columns]
    arrays = [each.combine_chunks() for each in columns]
    # pandas stores its periods as counts, in a type of its own.
    plain = [each.storage if isinstance(each, pa.ExtensionArray) else each for each in arrays]
    return Sheet(table.column_names, plain, np.arange(1, len(table) + 1))
