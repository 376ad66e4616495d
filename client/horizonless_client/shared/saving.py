"""Writes a file so that a crash on the way leaves the old one whole."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft file for writing, which replaces the file at `path` once the block has ended without an error.

    The new file keeps the old one's permissions. If `path` is a symbolic link, the file that it points to is replaced.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        # A pipe or a device has nothing to keep, and must not be replaced.
        with target.open("wb") as file:
            yield file
        return
    with _draft_for(target) as draft:
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


@contextmanager
def _draft_for(target: Path) -> Iterator[Path]:
    """Choose the path of the draft for `target`, and hold any lock on it until the block ends.

    All saves of one file use the same draft and take turns by locking it, so that killed saves do not leave many drafts
    behind. Where locking is not possible, as on Windows, each save has a draft with a random name.
    """
    draft = target.with_name(f".{target.name}.draft")
    is_locked = False
    with ExitStack() as cleanup:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                while not is_locked:
                    # Release the lock of any earlier try.
                    cleanup.close()
                    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
                    cleanup.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                    # A child forked meanwhile shares the descriptor, so closing it would not release the lock.
                    cleanup.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                    # While this save waited, the previous save may have renamed the locked file. If so, try again.
                    with suppress(FileNotFoundError):
                        is_locked = os.path.samestat(os.fstat(descriptor), draft.stat())
        yield draft if is_locked else target.with_name(f".{target.name}.{uuid.uuid4().hex}")
