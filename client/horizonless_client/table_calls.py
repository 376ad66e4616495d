"""Sends frames to /v1/combine/table: as Parquet if pyarrow is installed, and otherwise as JSON."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from urllib3 import encode_multipart_formdata

from horizonless_client.errors import ApiError, TableError, TransportError
from horizonless_client.results import required
from horizonless_client.shared.conversions import arrays_of
from horizonless_client.shared.frames import Frame
from horizonless_client.shared.table_keywords import Options, query_of
from horizonless_client.shared.transport import TABLE_PATH, Transport, encode_json
from horizonless_client.shared.values import InputError

_JSON = "application/json"
_PARQUET = "application/vnd.apache.parquet"


def combine_tables(
    transport: Transport, frames: list[Frame], options: Options
) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Send the table and any future, and return the report and the compact columns that combining.py describes."""
    media_type = _PARQUET if _can_use_parquet() else _JSON
    files = [
        (name, (name, _encode_table(frame, media_type), media_type))
        for name, frame in zip(("table", "future"), frames, strict=False)
    ]
    # `spelling` makes the service's messages name options as Python keywords.
    query = query_of(options | {"compact": True, "spelling": "keywords"})
    # The options go in the form and not in the query, since the names of many experts do not fit in a URL.
    data, content_type = encode_multipart_formdata([*query, *files])
    with raising_table_errors():
        content = transport.send(TABLE_PATH, data, {"Content-Type": content_type, "Accept": media_type})
    if media_type == _JSON:
        report = transport.parse_reply(content)
        return report, required(report, "columns")
    return _read_parquet_reply(content, transport.host)


def _read_parquet_reply(content: bytes, host: str) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """The report, which is JSON in the file's metadata, and the file's columns as arrays."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # No threads are used, because one that still held Python's bytes at exit would abort the process.
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        return json.loads(table.schema.metadata[b"horizonless"]), arrays_of(table)
    except (pa.ArrowException, OSError, KeyError, TypeError) as fault:
        raise TransportError(
            f"pyarrow {pa.__version__} could not read a result from {host}: {fault}. "
            "Check that the URL is the service's, and upgrade pyarrow."
        ) from fault


@contextmanager
def raising_table_errors() -> Iterator[None]:
    """Turn the service's refusal of a table into a `TableError`, so that `except ValueError` catches it."""
    try:
        yield
    except ApiError as error:
        if error.status in (400, 422):
            raise TableError(*error.args) from None
        raise


def _can_use_parquet() -> bool:
    """Whether numpy and a pyarrow that can read the service's Parquet are installed."""
    try:
        import numpy  # noqa: F401
        import pyarrow.parquet
    except ImportError:
        return False
    # pyarrow 19.0.0 cannot read the Parquet that later releases write.
    return bool(pyarrow.__version__ != "19.0.0")


def _encode_table(frame: Frame, media_type: str) -> bytes:
    """A frame as the bytes of a JSON object of columns, or of a Parquet file."""
    if media_type == _JSON:
        return encode_json(frame.as_lists())
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = frame.as_arrow()
    sink = io.BytesIO()
    # Dictionary encoding is slow for floats, and saves nothing because forecasts seldom repeat.
    dictionary_columns = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    try:
        pq.write_table(table, sink, use_dictionary=dictionary_columns)
    except pa.ArrowException as fault:
        raise InputError(f"A column cannot be sent as Parquet: {fault}. Drop it, or convert it to text.") from None
    return sink.getvalue()
