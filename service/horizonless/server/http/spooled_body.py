"""Holds large bodies in temporary files, within a quota, while they wait to be worked on or to be sent."""

from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile

import gevent

from horizonless.common.errors import Refusal
from horizonless.server.http.responses import CHUNK_BYTES

# A body up to this size stays in memory, and does not count against the quota.
_MAX_BYTES_IN_MEMORY = 64 * 1024


class DiskQuota:
    """The bytes that one worker may still write to temporary files. Only the event loop uses it, so it has no lock."""

    def __init__(self, max_bytes: int) -> None:
        self._free_bytes = max_bytes

    def reserve(self, size: int) -> None:
        """Take `size` bytes from the quota, or refuse with a 503 if none is left.

        The last reservation may overdraw the quota, so that a reply which is larger than all of it can still be sent.
        """
        if self._free_bytes <= 0:
            raise Refusal("busy", "Too many large tables are waiting. Try again after Retry-After seconds.")
        self._free_bytes -= size

    def release(self, size: int) -> None:
        self._free_bytes += size


class SpooledBody:
    """The body of a request or a reply: in memory while it is small, and otherwise in a temporary file.

    The file has no name, so it vanishes when it is closed or the worker ends. Iterating gives the body in chunks, so
    the object can be returned to the WSGI server as a response.
    """

    def __init__(self, quota: DiskQuota) -> None:
        self.size = 0
        self._quota = quota
        self._reserved_bytes = 0
        self._file = SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)  # noqa: SIM115

    def write(self, data: bytes) -> None:
        """Append to the body. A full quota or a full disk is refused with a 503."""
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
        """Delete the file and release its quota.

        For a reply, the WSGI server calls this after sending it or failing to.
        """
        self._quota.release(self._reserved_bytes)
        self._reserved_bytes = 0
        # Closing tries once more to write what a full disk refused, and may fail again.
        with suppress(OSError):
            self._file.close()


def _yield_to_other_requests() -> None:
    """Let gevent serve other requests.

    A fast caller's socket never blocks, and would hold the loop for a whole table.
    """
    gevent.sleep(0)
