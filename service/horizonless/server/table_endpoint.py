"""/v1/combine/table as a WSGI application. Importing this imports pyarrow."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from time import perf_counter
from wsgiref.types import StartResponse, WSGIEnvironment

from horizonless.common.costs import parsing_cost
from horizonless.forecasts.table_api.formats import TABLE_PATH
from horizonless.server import logs
from horizonless.server.calls import NO_ALGORITHM, failure
from horizonless.server.endpoints import failed
from horizonless.server.intake import Inbox, check_key, has_hung_up
from horizonless.server.outbox import Outbox, begin
from horizonless.server.problems import Answer
from horizonless.server.queues import JobQueue
from horizonless.server.settings import Settings
from horizonless.server.spool import Spool, SpooledBody
from horizonless.server.table_calls import TableRequest, answer_table, warm_up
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
    def __init__(self, settings: Settings, outbox: Outbox) -> None:
        self._settings = settings
        self._outbox = outbox
        self._queue = JobQueue(settings.max_waiting)
        self._inbox = Inbox(settings, "max_table_bytes", _ROOM_FOR_TABLES)
        self._spool = Spool(_ROOM_FOR_TABLES * settings.max_table_bytes)
        self._limits = Limits(settings.max_table_bytes, settings.max_table_cells, _MOST_COLUMNS, _TABLE_TOO_LARGE)
        limit_threads()
        warm_up()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = perf_counter()
        spooled = SpooledBody(self._spool)
        try:
            answer = self._answer(environ)
            spooled.add(answer.body)
            begin(answer, spooled.size, environ, start_response)
            body: Iterable[bytes] = spooled
        except Exception as error:
            spooled.close()
            answer = failed(error, environ, start_response)
            answer = answer._replace(headers=_COME_BACK) if answer.status == 503 else answer
            body = self._outbox.send(answer, environ, start_response)
        logs.record(environ, TABLE_PATH, NO_ALGORITHM, answer, started)
        return body

    def _answer(self, environ: WSGIEnvironment) -> Answer:
        check_key(environ, self._settings)
        with closing(SpooledBody(self._spool)) as body:
            self._inbox.stream(environ, body.add)
            work = partial(self._guarded, TableRequest.of(body.read, environ))
            return self._queue.run(work, parsing_cost(body.size), partial(has_hung_up, environ))

    def _guarded(self, request: TableRequest) -> Answer:
        settings = self._settings
        try:
            return answer_table(request, self._limits, settings.max_table_seconds, settings.max_table_memory)
        except Exception as error:
            return failure(error)
