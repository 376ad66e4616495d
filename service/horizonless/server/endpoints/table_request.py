"""One call of /v1/combine/table, from its HTTP to its answer. Importing this imports pyarrow."""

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
from horizonless.tables.files.opening import decompressed
from horizonless.tables.files.raw_table import damaged
from horizonless.tables.spelling import as_keyword, as_query, spelling_options

# Reading a table of this estimated cost leaves enough freed memory to be worth handing back before the work.
_LARGE_SECONDS = 2
_TABLES = ("table", "future")
# One for each expert's prior, and room for the other parameters.
_MOST_PARTS = 11_000
# Of a part that is a parameter: enough for the names of all experts.
_LONGEST_VALUE = 2**20
# Other names that the two formats go by. In a form, a text file says no more than that it is one.
_ALIASES = {"application/x-parquet": PARQUET, "application/parquet": PARQUET, "application/csv": CSV}
_ALIASES_IN_A_FORM = _ALIASES | {"text/plain": "", "application/vnd.ms-excel": "", "application/x-gzip": ""}


class TableRequest(NamedTuple):
    # Gives it, so that it need not stay in memory.
    body: Callable[[], bytes]
    content_type: str
    accept: str = ""
    query: str = ""
    content_encoding: str = ""

    @classmethod
    def of(cls, body: Callable[[], bytes], environ: WSGIEnvironment) -> "TableRequest":
        # WSGI hands bytes over as Latin-1, and curl sends a name such as Zürich as it is typed.
        query = environ.get("QUERY_STRING", "").encode("latin-1").decode(errors="replace")
        content_type = environ.get("CONTENT_TYPE", "")
        accept = environ.get("HTTP_ACCEPT", "")
        return cls(body, content_type, accept, query, environ.get("HTTP_CONTENT_ENCODING", ""))


def answer_table(request: TableRequest, limits: Limits, max_seconds: float, max_memory: float) -> HttpResponse:
    # A parameter, such as a charset, does not change which type is wanted.
    wanted = MIMEAccept((kind.partition(";")[0], weight) for kind, weight in parse_accept_header(request.accept))
    accept = wanted.best_match([JSON, PARQUET, CSV], JSON)
    limits = replace(limits, check_work=lambda rows: least_job(rows).check_cost(max_seconds, max_memory))
    job = _planned(request, accept, limits)
    job.check_cost(max_seconds, max_memory)
    if job.seconds > _LARGE_SECONDS:
        trim_memory()
    written = job.run()
    headers = (("Vary", "Accept"), *([(WARNINGS_HEADER, ", ".join(written.codes))] if written.codes else []))
    return HttpResponse(written.body, 200, f"{CSV}; charset=utf-8" if accept == CSV else accept, headers)


def warm_up() -> None:
    """Has pyarrow load all that it will, before the workers fork."""
    answer_table(TableRequest(lambda: b"y,a\n1,2\n", CSV, PARQUET), Limits(), math.inf, math.inf)


def _planned(request: TableRequest, accept: str, limits: Limits) -> Job[Written]:
    media_type, attributes = parse_options_header(request.content_type)
    body = _decoded(request, limits)
    media_type = media_type.lower()
    pairs = parse_qsl(request.query, keep_blank_values=True)
    if media_type == MULTIPART:
        parts, more = _form(body, attributes.get("boundary", ""))
    else:
        parts = [Part(body, _ALIASES.get(media_type, media_type), attributes.get("charset", ""))]
        more = []
    with spelling_options(as_keyword if ("spelling", "keywords") in pairs + more else as_query):
        options = read_query(pairs + more)
    return plan(parts, options, accept, limits)


def _decoded(request: TableRequest, limits: Limits) -> bytes:
    encoding = request.content_encoding.strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Refusal(
            "unsupported_media_type", f"A body cannot be compressed as {quote(encoding)}. Use gzip, or nothing."
        )
    return decompressed(request.body(), limits) if encoding.endswith("gzip") else request.body()


def _form(body: bytes, boundary: str) -> tuple[list[Part], list[tuple[str, str]]]:
    """The table and any future; and the other parts, which are parameters too long for a URL."""
    tables = {}
    pairs = []
    try:
        for name, part in _parts(body, boundary):
            if name in tables or (name not in _TABLES and len(part.data) > _LONGEST_VALUE):
                raise ValueError(f"the part {quote(name)} is repeated, or is neither the table nor the future")
            if name in _TABLES:
                tables[name] = part
            else:
                pairs.append((name, part.data.decode(errors="replace")))
    except (ValueError, RequestEntityTooLarge) as fault:
        cause = quote(str(fault), longest=100)
        raise damaged(f"The body is not valid {MULTIPART}: {cause}. Check its parts and its boundary.") from None
    if "table" not in tables:
        raise Refusal("invalid_request", "The form has no part named table. Send one, and any future apart.", "/table")
    return [tables[name] for name in _TABLES if name in tables], pairs


def _parts(body: bytes, boundary: str) -> Iterator[tuple[str, Part]]:
    decoder = MultipartDecoder(boundary.encode("latin-1"), max_parts=_MOST_PARTS)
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
