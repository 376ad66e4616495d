"""Decodes a request to /v1/combine/table, runs it, and makes its response. Importing this imports pyarrow.

It is apart from table_route.py because the in-process client uses it too, where gunicorn may not even import.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import parse_qsl
from wsgiref.types import WSGIEnvironment

from werkzeug.datastructures import MIMEAccept
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.http import parse_accept_header, parse_options_header
from werkzeug.sansio.multipart import Data, Epilogue, Field, File, MultipartDecoder

from horizonless.common.errors import Refusal, quote
from horizonless.common.operation import Job
from horizonless.forecasts.routes.combine_table import Part, Written, least_job, plan
from horizonless.forecasts.table_api.formats import CSV, JSON, MULTIPART, PARQUET, WARNINGS_HEADER
from horizonless.forecasts.table_api.query import read_query
from horizonless.server.http.problems import HttpResponse
from horizonless.server.process import trim_memory
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.raw_table import damaged
from horizonless.tables.files.read import decompressed
from horizonless.tables.spelling import as_keyword, as_query, spelling_options

# Reading a table of this estimated cost frees enough memory to be worth handing back before the table is combined.
_LARGE_SECONDS = 2
_TABLE_PARTS = ("table", "future")
# The most parts of a form: one for each expert's prior, and some for the other parameters.
_MAX_PARTS = 11_000
# The most bytes of a part that is a parameter. It is enough for the names of all experts.
_MAX_PARAMETER_BYTES = 2**20
# Other media types that callers use for Parquet and CSV.
_ALIASES = {"application/x-parquet": PARQUET, "application/parquet": PARQUET, "application/csv": CSV}
# Browsers and curl guess these for an uploaded file. They say nothing sure, so the bytes decide.
_ALIASES_IN_A_FORM = _ALIASES | {"text/plain": "", "application/vnd.ms-excel": "", "application/x-gzip": ""}


class TableRequest(NamedTuple):
    # A function, so that the body can stay on disk until it is needed, and be freed once it is parsed.
    read_body: Callable[[], bytes]
    content_type: str
    accept: str = ""
    query: str = ""
    content_encoding: str = ""

    @classmethod
    def of(cls, read_body: Callable[[], bytes], environ: WSGIEnvironment) -> "TableRequest":
        # WSGI hands bytes over as Latin-1, and curl sends a name such as Zürich as it is typed.
        query = environ.get("QUERY_STRING", "").encode("latin-1").decode(errors="replace")
        content_type = environ.get("CONTENT_TYPE", "")
        accept = environ.get("HTTP_ACCEPT", "")
        return cls(read_body, content_type, accept, query, environ.get("HTTP_CONTENT_ENCODING", ""))


def answer_table(request: TableRequest, limits: Limits, max_seconds: float, max_memory: float) -> HttpResponse:
    """The response, or a `Refusal` if the request is wrong, or its estimated seconds or bytes are over the limits."""
    reply_type = _reply_type(request.accept)
    # The reader calls this once it knows the count of rows, so a table that is far too large is refused unread.
    limits = replace(limits, check_work=lambda rows: least_job(rows).check_cost(max_seconds, max_memory))
    job = _plan(request, reply_type, limits)
    job.check_cost(max_seconds, max_memory)
    if job.seconds > _LARGE_SECONDS:
        trim_memory()
    written = job.run()
    headers = [("Vary", "Accept")]
    if written.codes:
        headers.append((WARNINGS_HEADER, ", ".join(written.codes)))
    content_type = f"{CSV}; charset=utf-8" if reply_type == CSV else reply_type
    return HttpResponse(written.body, content_type=content_type, headers=tuple(headers))


def warm_up() -> None:
    """Combine a tiny table, so that pyarrow loads all its modules before the workers fork."""
    answer_table(TableRequest(lambda: b"y,a\n1,2\n", CSV, PARQUET), Limits(), math.inf, math.inf)


def _reply_type(accept: str) -> str:
    """The media type that best fits an Accept header. A parameter in it, such as a charset, is ignored."""
    wanted = MIMEAccept((media_type.partition(";")[0], weight) for media_type, weight in parse_accept_header(accept))
    return wanted.best_match([JSON, PARQUET, CSV], default=JSON)


def _plan(request: TableRequest, reply_type: str, limits: Limits) -> Job[Written]:
    """Read the options, and the table with any future."""
    media_type, attributes = parse_options_header(request.content_type)
    media_type = media_type.lower()
    body = _decompressed_body(request, limits)
    parameters = parse_qsl(request.query, keep_blank_values=True)
    if media_type == MULTIPART:
        tables, form_parameters = _split_form(body, attributes.get("boundary", ""))
        parameters += form_parameters
    else:
        tables = [Part(body, _ALIASES.get(media_type, media_type), attributes.get("charset", ""))]
    # The Python client asks for messages that write options as its own keywords.
    spelling = as_keyword if ("spelling", "keywords") in parameters else as_query
    with spelling_options(spelling):
        options = read_query(parameters)
    return plan(tables, options, reply_type, limits)


def _decompressed_body(request: TableRequest, limits: Limits) -> bytes:
    encoding = request.content_encoding.strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Refusal(
            "unsupported_media_type", f"A body cannot be compressed as {quote(encoding)}. Use gzip, or nothing."
        )
    return decompressed(request.read_body(), limits) if encoding.endswith("gzip") else request.read_body()


def _split_form(body: bytes, boundary: str) -> tuple[list[Part], list[tuple[str, str]]]:
    """Split a form into its tables, and the names and values of its other parts, which are parameters."""
    tables = {}
    parameters = []
    try:
        for name, part in _form_parts(body, boundary):
            if name in tables or (name not in _TABLE_PARTS and len(part.data) > _MAX_PARAMETER_BYTES):
                raise ValueError(f"the part {quote(name)} is repeated, or is neither the table nor the future")
            if name in _TABLE_PARTS:
                tables[name] = part
            else:
                parameters.append((name, part.data.decode(errors="replace")))
    except (ValueError, RequestEntityTooLarge) as fault:
        cause = quote(str(fault), longest=100)
        raise damaged(f"The body is not valid {MULTIPART}: {cause}. Check its parts and its boundary.") from None
    if "table" not in tables:
        raise Refusal("invalid_request", "The form has no part named table. Send one, and any future apart.", "/table")
    return [tables[name] for name in _TABLE_PARTS if name in tables], parameters


def _form_parts(body: bytes, boundary: str) -> Iterator[tuple[str, Part]]:
    """Each part of a form with its name. The decoder is given the whole body, so a part comes as one event."""
    decoder = MultipartDecoder(boundary.encode("latin-1"), max_parts=_MAX_PARTS)
    decoder.receive_data(body)
    decoder.receive_data(None)
    name = ""
    media_type = ""
    charset = ""
    while not isinstance(event := decoder.next_event(), Epilogue):
        if isinstance(event, Field | File):
            media_type, attributes = parse_options_header(event.headers.get("Content-Type"))
            name = event.name or ""
            media_type = media_type.lower()
            charset = attributes.get("charset", "")
        elif isinstance(event, Data) and not event.more_data:
            yield name, Part(event.data, _ALIASES_IN_A_FORM.get(media_type, media_type), charset)
        elif isinstance(event, Data):
            raise ValueError("it ends inside a part")
