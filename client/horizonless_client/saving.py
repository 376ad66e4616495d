"""Writes a file so that a crash on the way leaves the old one whole."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def write_whole(target: Path, text: str) -> None:
    with _folder_locked(target.parent) as is_alone:
        # Under the lock one name serves every save, so a killed process leaves no more than one draft behind.
        draft = target.with_name(f".{target.name}.{'draft' if is_alone else uuid.uuid4().hex}")
        try:
            draft.unlink(missing_ok=True)
            with draft.open("x", encoding="ascii") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _folder_locked(folder: Path) -> Iterator[bool]:
    """False on Windows, and on a network drive that has no such lock."""
    is_locked = False
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                # A child forked meanwhile shares the descriptor, so closing it would not be enough.
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                is_locked = True
        yield is_locked
