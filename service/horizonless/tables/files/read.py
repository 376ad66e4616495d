"""Reads a file of any format as a raw table. The first bytes tell the format, so that standard input works too."""

import gzip
import io
import math
import os
import zlib
from typing import BinaryIO, Literal

from bs4.dammit import UnicodeDammit

from horizonless.common.messages import advice
from horizonless.tables.files.delimited import read_delimited
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.parquet import read_parquet
from horizonless.tables.files.raw_table import RawTable, damaged, unclear
from horizonless.tables.files.workbook import read_workbook

Format = Literal["gzip", "xlsx", "parquet", "csv"]

_FIRST_BYTES: dict[Format, bytes] = {"gzip": b"\x1f\x8b", "xlsx": b"PK\x03\x04", "parquet": b"PAR1"}
# A file is read this many bytes at a time.
_BLOCK = 2**24


def format_of(data: bytes) -> Format:
    """The format that the first bytes show. Anything else is taken for text."""
    for format, signature in _FIRST_BYTES.items():
        if data.startswith(signature):
            # A text file's first column may be called PAR1 too. Parquet goes on with a control character.
            is_a_name = format == "parquet" and data[4:5] >= b" "
            return "csv" if is_a_name else format
    return "csv"


def read_raw_table(file: BinaryIO, limits: Limits, sheet: str | None = None, known: str | None = None) -> RawTable:
    """Read a file of any format, which may be compressed with gzip.

    `sheet` picks a sheet of a workbook. `known` is the name of one of the columns, which helps to find the line of
    names.
    """
    data = _read(file, limits)
    if format_of(data) == "gzip":
        data = decompressed(data, limits)
    if format_of(data) == "xlsx":
        return read_workbook(data, limits, sheet, known)
    if sheet is not None:
        raise unclear(advice("{sheet} picks a sheet of an .xlsx file, and this is none. Leave it out."))
    return read_parquet(data, limits) if format_of(data) == "parquet" else read_text(data, limits, known)


def read_text(data: bytes, limits: Limits, known: str | None = None, charset: str = "") -> RawTable:
    """Decode and read a text file. `charset` is the encoding that the caller declared, if any."""
    # A byte-order mark decides first, and then these encodings are tried in order. A statistical guess of the encoding
    # would garble short UTF-8 files.
    encodings = [charset] if charset else ["utf-8", "windows-1252"]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise damaged("The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8, or as Parquet.")
    return read_delimited(text, limits, known)


def decompressed(data: bytes, limits: Limits) -> bytes:
    """Decompress gzip data, or refuse it if it is damaged or would pass the limit on bytes."""
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            if math.isfinite(limits.bytes):
                # Seeking decompresses the data without keeping it, so a file that is too large is refused at no cost in
                # memory.
                limits.check_size(stream.seek(int(limits.bytes) + 1))
                stream.seek(0)
            return stream.read()
    except (OSError, EOFError, zlib.error) as fault:
        raise damaged(
            f"The file cannot be decompressed: {fault}. Compress it again, or send it uncompressed."
        ) from None


def _read(file: BinaryIO, limits: Limits) -> bytes:
    """All of a file's bytes. A stream is refused as soon as it passes the limit."""
    if file.seekable():
        limits.check_size(file.seek(0, os.SEEK_END))
        file.seek(0)
    blocks = []
    size = 0
    while block := file.read(_BLOCK):
        blocks.append(block)
        size += len(block)
        limits.check_size(size)
    return b"".join(blocks)
