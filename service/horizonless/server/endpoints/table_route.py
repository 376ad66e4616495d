"""/v1/combine/table as a WSGI application. Importing this imports pyarrow."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from tempfile import SpooledTemporaryFile
from time import perf_counter
from wsgiref.types import StartResponse, WSGIEnvironment

import gevent

from horizonless.common.costs import parsing_cost
from horizonless.common.errors import Refusal
from horizonless.forecasts.table_api.formats import TABLE_PATH
from horizonless.server.endpoints.json_routes import NO_ALGORITHM, error_response, failed
from horizonless.server.endpoints.queues import JobQueue
from horizonless.server.endpoints.table_request import TableRequest, answer_table, warm_up
from horizonless.server.http.problems import HttpResponse
from horizonless.server.http.request_body import BodyReader, check_key, has_hung_up
from horizonless.server.http.responses import PIECE_BYTES, ResponseWriter, send_headers
from horizonless.server.monitoring import logs
from horizonless.server.settings import Settings
from horizonless.tables.files.limits import Limits, limit_threads

# Tables and their replies may hold as much disk as this many of the largest.
_ROOM_FOR_TABLES = 8
# About the time of one large table.
_COME_BACK = (("Retry-After", "10"),)
# Each column is judged on its own, so the time of reading grows with them however few the rows.
_MOST_COLUMNS = 10_000
_TABLE_TOO_LARGE = (
    "Split it by groups, or run it in-process with horizonless.combine or the command. HORIZONLESS_MAX_TABLE_BYTES and "
    "HORIZONLESS_MAX_TABLE_CELLS raise the limits on bytes and cells."
)


class TableEndpoint:
    def __init__(self, settings: Settings, writer: ResponseWriter) -> None:
        self._settings = settings
        self._writer = writer
        self._queue = JobQueue(settings.max_waiting)
        self._reader = BodyReader(settings, "max_table_bytes", _ROOM_FOR_TABLES)
        self._spool = DiskQuota(_ROOM_FOR_TABLES * settings.max_table_bytes)
        self._limits = Limits(settings.max_table_bytes, settings.max_table_cells, _MOST_COLUMNS, _TABLE_TOO_LARGE)
        limit_threads()
        warm_up()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = perf_counter()
        spooled = SpooledBody(self._spool)
        try:
            answer = self._answer(environ)
            spooled.add(answer.body)
            send_headers(answer, spooled.size, environ, start_response)
            body: Iterable[bytes] = spooled
        except Exception as error:
            spooled.close()
            answer = failed(error, environ, start_response)
            answer = answer._replace(headers=_COME_BACK) if answer.status == 503 else answer
            body = self._writer.send(answer, environ, start_response)
        logs.record(environ, TABLE_PATH, NO_ALGORITHM, answer, started)
        return body

    def _answer(self, environ: WSGIEnvironment) -> HttpResponse:
        check_key(environ, self._settings)
        with closing(SpooledBody(self._spool)) as body:
            self._reader.stream(environ, body.add)
            work = partial(self._guarded, TableRequest.of(body.read, environ))
            return self._queue.run(work, parsing_cost(body.size), partial(has_hung_up, environ))

    def _guarded(self, request: TableRequest) -> HttpResponse:
        settings = self._settings
        try:
            return answer_table(request, self._limits, settings.max_table_seconds, settings.max_table_memory)
        except Exception as error:
            return error_response(error)


_SMALL_BYTES = 64 * 1024


class DiskQuota:
    """Room on disk. Only the event loop takes it and gives it back."""

    def __init__(self, room: int) -> None:
        self._free = room

    def take(self, size: int) -> None:
        if self._free <= 0:
            raise Refusal("busy", "Too many large tables are waiting. Try again after Retry-After seconds.")
        self._free -= size

    def give_back(self, size: int) -> None:
        self._free += size


class SpooledBody:
    """Bytes in a temporary file, which has no name, and goes when it is closed or the worker ends."""

    def __init__(self, spool: DiskQuota) -> None:
        self._spool = spool
        self.size = 0
        self._taken = 0
        self._file = SpooledTemporaryFile(_SMALL_BYTES)  # noqa: SIM115

    def add(self, data: bytes) -> None:
        if self.size + len(data) > _SMALL_BYTES:
            self._spool.take(len(data))
            self._taken += len(data)
        try:
            if self._taken:
                # Or else a large piece is first copied in memory.
                self._file.rollover()
            self._file.write(data)
            self._file.flush()
        except OSError as fault:
            detail = f"The server cannot keep a table on its disk: {fault.strerror}. Try again, or free its TMPDIR."
            raise Refusal("busy", detail) from None
        self.size += len(data)
        _let_others_in()

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        while piece := self._file.read(PIECE_BYTES):
            yield piece
            _let_others_in()

    def close(self) -> None:
        """The WSGI server calls this once a reply has gone, or has failed."""
        self._spool.give_back(self._taken)
        self._taken = 0
        # It tries once more to write what a full disk refused.
        with suppress(OSError):
            self._file.close()


def _let_others_in() -> None:
    """A fast caller's socket never waits, and would keep the event loop until its table had passed."""
    gevent.sleep(0)
