"""Tables wait on disk, on their way in and out, so that a worker holds only the one that it works on."""

from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile

import gevent

from horizonless.common.errors import Refusal
from horizonless.server.outbox import PIECE_BYTES

_SMALL_BYTES = 64 * 1024


class Spool:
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

    def __init__(self, spool: Spool) -> None:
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
