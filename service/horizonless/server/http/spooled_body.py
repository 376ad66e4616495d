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
