"""The endpoint of /v1/combine/table. Importing this imports pyarrow.

Unlike the JSON routes, it takes a file or a form, has its options in the query, and replies in the format that the
caller accepts. A request passes through two layers:

1. `TableEndpoint` is the WSGI application. It writes the body to disk, waits in the queue for tables, and sends the
   reply from disk too. So a worker holds in memory only the table that it is working on.
2. `answer_table` decodes the request, checks its cost, and has `forecasts/routes/combine_table.py` combine the table.
   The in-process client calls this layer directly.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import NamedTuple
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.datastructures import MIMEAccept
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.http import parse_accept_header, parse_options_header
from werkzeug.sansio.multipart import Data, Epilogue, Field, File, MultipartDecoder

from horizonless.common.costs import parsing_cost
from horizonless.common.errors import Refusal, quote
from horizonless.common.operation import Job
from horizonless.forecasts.routes.combine_table import SentTable, Written, least_job, plan
from horizonless.forecasts.table_api.formats import CSV, JSON, MULTIPART, PARQUET, TABLE_PATH, WARNINGS_HEADER
from horizonless.forecasts.table_api.query import read_query
from horizonless.server.endpoints.queues import JobQueue
from horizonless.server.http.authentication import check_key
from horizonless.server.http.problems import HttpResponse, error_response
from horizonless.server.http.request_body import BodyReader, close_if_body_is_unread, has_hung_up
from horizonless.server.http.responses import ResponseWriter, send_headers
from horizonless.server.http.spooled_body import DiskQuota, SpooledBody
from horizonless.server.monitoring import logs
from horizonless.server.monitoring.metrics import NO_ALGORITHM
from horizonless.server.process import trim_memory
from horizonless.server.settings import Settings
from horizonless.tables.files.limits import Limits, limit_threads
from horizonless.tables.files.raw_table import damaged
from horizonless.tables.files.read import decompressed
from horizonless.tables.spelling import as_keyword, as_query, spelling_options

# The tables and the replies on disk may together take this many times the size limit of one table.
_MAX_TABLES_ON_DISK = 8
# A caller that finds the server busy is asked to wait for about as long as one large table takes.
_RETRY_AFTER = (("Retry-After", "10"),)
# Each column is examined on its own, so many columns are slow to read, however few the rows are.
_MAX_COLUMNS = 10_000
_TABLE_TOO_LARGE = (
    "Split it by groups, or run it in-process with horizonless.combine or the command. HORIZONLESS_MAX_TABLE_BYTES and "
    "HORIZONLESS_MAX_TABLE_CELLS raise the limits on bytes and cells."
)

# If a table's estimated cost is over this, the memory freed after reading it is handed back before it is combined.
_TRIM_MEMORY_FROM_SECONDS = 2
_TABLE_PARTS = ("table", "future")
# The most parts of a form: one for each expert's prior, and some for the other parameters.
_MAX_PARTS = 11_000
# The most bytes of a part that is a parameter. It is enough for the names of all experts.
_MAX_PARAMETER_BYTES = 2**20
# Other media types that callers use for Parquet and CSV.
_ALIASES = {"application/x-parquet": PARQUET, "application/parquet": PARQUET, "application/csv": CSV}
# Browsers and curl guess these for an uploaded file. They are unreliable, so the file's first bytes decide.
_ALIASES_IN_A_FORM = _ALIASES | {"text/plain": "", "application/vnd.ms-excel": "", "application/x-gzip": ""}


class TableRequest(NamedTuple):
    """What `answer_table` needs of an HTTP request: the body, the query, and three headers."""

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


class TableEndpoint:
    """The WSGI application of the route. It has its own queue, so that tables never hold up the JSON routes."""

    def __init__(self, settings: Settings, writer: ResponseWriter) -> None:
        self._settings = settings
        self._writer = writer
        self._queue = JobQueue(settings.max_waiting)
        self._reader = BodyReader(settings, "max_table_bytes", _MAX_TABLES_ON_DISK)
        self._quota = DiskQuota(_MAX_TABLES_ON_DISK * settings.max_table_bytes)
        self._limits = Limits(settings.max_table_bytes, settings.max_table_cells, _MAX_COLUMNS, _TABLE_TOO_LARGE)
        limit_threads()
        warm_up()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Answer one request. A result is sent from a temporary file, and an error is sent as a problem document."""
        started = perf_counter()
        spooled_reply = SpooledBody(self._quota)
        try:
            response = self._respond(environ)
            spooled_reply.write(response.body)
            send_headers(response, environ, start_response)
            body: Iterable[bytes] = spooled_reply
        except Exception as error:
            spooled_reply.close()
            close_if_body_is_unread(environ, start_response)
            response = error_response(error)
            if response.status == 503:
                response = response._replace(headers=_RETRY_AFTER)
            body = self._writer.send(response, environ, start_response)
        logs.record(environ, TABLE_PATH, NO_ALGORITHM, response, started)
        return body

    def _respond(self, environ: WSGIEnvironment) -> HttpResponse:
        """Read the body to disk, and wait for the queue to combine it."""
        check_key(environ, self._settings)
        with closing(SpooledBody(self._quota)) as body:
            self._reader.stream(environ, body.write)
            work = partial(self._combine, TableRequest.of(body.read, environ))
            return self._queue.run(work, parsing_cost(body.size), partial(has_hung_up, environ))

    def _combine(self, request: TableRequest) -> HttpResponse:
        """Answer the request, in the queue's thread.

        The queue allows no exception, so each becomes a problem document.
        """
        settings = self._settings
        try:
            return answer_table(request, self._limits, settings.max_table_seconds, settings.max_table_memory)
        except Exception as error:
            return error_response(error)


def answer_table(request: TableRequest, limits: Limits, max_seconds: float, max_memory: float) -> HttpResponse:
    """Combine the request's table, and return the response in the format that the request accepts.

    It raises `Refusal` if the request is wrong, if the table is over the `limits` on its size, or if the estimated cost
    is over `max_seconds` or `max_memory`, which is in bytes.
    """
    reply_type = _reply_type(request.accept)
    # `check_work` is called as soon as the count of rows is known, so a table that is far too large is refused unread.
    limits = replace(limits, check_work=lambda rows: least_job(rows).check_cost(max_seconds, max_memory))
    job = _plan(request, reply_type, limits)
    job.check_cost(max_seconds, max_memory)
    if job.seconds > _TRIM_MEMORY_FROM_SECONDS:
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
    """Decode the options and the tables from the query and the body, and return the job that combines them."""
    media_type, attributes = _parse_content_type(request.content_type)
    body = _decompressed_body(request, limits)
    parameters = parse_qsl(request.query, keep_blank_values=True)
    if media_type == MULTIPART:
        tables, form_parameters = _split_form(body, attributes.get("boundary", ""))
        parameters += form_parameters
    else:
        tables = [SentTable(body, _ALIASES.get(media_type, media_type), attributes.get("charset", ""))]
    # The Python client asks for messages that write options as its own keywords.
    spelling = as_keyword if ("spelling", "keywords") in parameters else as_query
    with spelling_options(spelling):
        options = read_query(parameters)
    return plan(tables, options, reply_type, limits)


def _parse_content_type(header: str | None) -> tuple[str, dict[str, str]]:
    """The media type in lower case, and its attributes, such as `charset` and `boundary`."""
    media_type, attributes = parse_options_header(header)
    return media_type.lower(), attributes


def _decompressed_body(request: TableRequest, limits: Limits) -> bytes:
    """The body, with any gzip encoding undone. `limits` bounds its size once decompressed."""
    encoding = request.content_encoding.strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Refusal(
            "unsupported_media_type", f"A body cannot be compressed as {quote(encoding)}. Use gzip, or nothing."
        )
    return decompressed(request.read_body(), limits) if encoding.endswith("gzip") else request.read_body()


def _split_form(body: bytes, boundary: str) -> tuple[list[SentTable], list[tuple[str, str]]]:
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


def _form_parts(body: bytes, boundary: str) -> Iterator[tuple[str, SentTable]]:
    """Each part of a form with its name. The decoder gets the whole body, so a part's data is one event."""
    decoder = MultipartDecoder(boundary.encode("latin-1"), max_parts=_MAX_PARTS)
    decoder.receive_data(body)
    decoder.receive_data(None)
    name = ""
    media_type = ""
    charset = ""
    while not isinstance(event := decoder.next_event(), Epilogue):
        if isinstance(event, Field | File):
            name = event.name or ""
            media_type, attributes = _parse_content_type(event.headers.get("Content-Type"))
            charset = attributes.get("charset", "")
        elif isinstance(event, Data) and not event.more_data:
            yield name, SentTable(event.data, _ALIASES_IN_A_FORM.get(media_type, media_type), charset)
        elif isinstance(event, Data):
            raise ValueError("it ends inside a part")
