"""Sends frames to /v1/combine/table: as Parquet where pyarrow is installed, and else as JSON."""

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
from horizonless_client.shared.transport import TABLE_PATH, Transport, encoded
from horizonless_client.shared.values import InputError

_JSON = "application/json"
_PARQUET = "application/vnd.apache.parquet"


def ask(transport: Transport, frames: list[Frame], options: Options) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Send the table and any future, and return the route's report and its compact columns."""
    media_type = _PARQUET if _has_pyarrow() else _JSON
    files = [
        (name, (name, _bytes(frame, media_type), media_type))
        for name, frame in zip(("table", "future"), frames, strict=False)
    ]
    query = query_of(options | {"compact": True, "spelling": "keywords"})
    # In the form, since the names of many experts do not fit in a URL.
    data, content_type = encode_multipart_formdata([*query, *files])
    with refusing_tables():
        content = transport.send(TABLE_PATH, data, {"Content-Type": content_type, "Accept": media_type})
    if media_type == _JSON:
        report = transport.parsed(content)
        return report, required(report, "columns")
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # A thread of pyarrow's that still holds Python's bytes when the program ends would abort the process.
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        return json.loads(table.schema.metadata[b"horizonless"]), arrays_of(table)
    except (pa.ArrowException, OSError, KeyError, TypeError) as fault:
        raise TransportError(
            f"pyarrow {pa.__version__} could not read a result from {transport.host}: {fault}. "
            "Check that the URL is the service's, and upgrade pyarrow."
        ) from fault


@contextmanager
def refusing_tables() -> Iterator[None]:
    """Turn the service's refusal of a table into a `TableError`."""
    try:
        yield
    except ApiError as error:
        if error.status in (400, 422):
            raise TableError(*error.args) from None
        raise


def _has_pyarrow() -> bool:
    try:
        import numpy  # noqa: F401
        import pyarrow.parquet
    except ImportError:
        return False
    # That one release cannot read the Parquet that later ones write.
    return bool(pyarrow.__version__ != "19.0.0")


def _bytes(frame: Frame, media_type: str) -> bytes:
    if media_type == _JSON:
        return encoded(frame.as_lists())
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = frame.as_arrow()
    sink = io.BytesIO()
    # A dictionary of forecasts is slow to build, and saves nothing.
    coded = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    try:
        pq.write_table(table, sink, use_dictionary=coded)
    except pa.ArrowException as fault:
        raise InputError(f"A column cannot be sent as Parquet: {fault}. Drop it, or convert it to text.") from None
    return sink.getvalue()
