"""/v1/combine/table as a WSGI application. Importing this imports pyarrow.

Tables wait on disk, on their way in and out, so that a worker holds in memory only the one that it works on.
"""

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
from horizonless.server.endpoints.queues import JobQueue
from horizonless.server.endpoints.table_request import TableRequest, answer_table, warm_up
from horizonless.server.http.authentication import check_key
from horizonless.server.http.problems import HttpResponse, error_response
from horizonless.server.http.request_body import BodyReader, close_if_body_is_unread, has_hung_up
from horizonless.server.http.responses import CHUNK_BYTES, ResponseWriter, send_headers
from horizonless.server.monitoring import logs
from horizonless.server.monitoring.metrics import NO_ALGORITHM
from horizonless.server.settings import Settings
from horizonless.tables.files.limits import Limits, limit_threads

# Tables and their replies may take as much disk as this many of the largest.
_MAX_TABLES_ON_DISK = 8
# A body up to this size stays in memory, and takes none of that room.
_MAX_BYTES_IN_MEMORY = 64 * 1024
# A caller that finds the server busy is asked to wait for about as long as one large table takes.
_RETRY_AFTER = (("Retry-After", "10"),)
# Each column is examined on its own, so many columns are slow to read, however few the rows are.
_MAX_COLUMNS = 10_000
_TABLE_TOO_LARGE = (
    "Split it by groups, or run it in-process with horizonless.combine or the command. HORIZONLESS_MAX_TABLE_BYTES and "
    "HORIZONLESS_MAX_TABLE_CELLS raise the limits on bytes and cells."
)


class TableEndpoint:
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
        """Runs in the queue's thread, and so must never raise."""
        settings = self._settings
        try:
            return answer_table(request, self._limits, settings.max_table_seconds, settings.max_table_memory)
        except Exception as error:
            return error_response(error)


class DiskQuota:
    """The bytes that one worker may still write to temporary files. Only the event loop uses it, so it has no lock."""

    def __init__(self, max_bytes: int) -> None:
        self._free_bytes = max_bytes

    def reserve(self, size: int) -> None:
        """Refuse only when nothing is free, so that a reply which is larger than the whole quota can still go out."""
        if self._free_bytes <= 0:
            raise Refusal("busy", "Too many large tables are waiting. Try again after Retry-After seconds.")
        self._free_bytes -= size

    def release(self, size: int) -> None:
        self._free_bytes += size


class SpooledBody:
    """A body in a temporary file. The file has no name, so it vanishes when it is closed or the worker ends."""

    def __init__(self, quota: DiskQuota) -> None:
        self.size = 0
        self._quota = quota
        self._reserved_bytes = 0
        self._file = SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)  # noqa: SIM115

    def write(self, data: bytes) -> None:
        if self.size + len(data) > _MAX_BYTES_IN_MEMORY:
            self._quota.reserve(len(data))
            self._reserved_bytes += len(data)
        try:
            if self._reserved_bytes > 0:
                # Move to disk before writing. The file would otherwise first copy all of `data` in memory.
                self._file.rollover()
            self._file.write(data)
            self._file.flush()
        except OSError as fault:
            detail = f"The server cannot keep a table on its disk: {fault.strerror}. Try again, or free its TMPDIR."
            raise Refusal("busy", detail) from None
        self.size += len(data)
        _yield_to_other_requests()

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        while chunk := self._file.read(CHUNK_BYTES):
            yield chunk
            _yield_to_other_requests()

    def close(self) -> None:
        """For a reply, the WSGI server calls this once it has been sent, or has failed."""
        self._quota.release(self._reserved_bytes)
        self._reserved_bytes = 0
        # Closing tries once more to write what a full disk refused, and may fail again.
        with suppress(OSError):
            self._file.close()


def _yield_to_other_requests() -> None:
    """A fast caller's socket never blocks, so it would otherwise hold the event loop until its table had passed."""
    gevent.sleep(0)
