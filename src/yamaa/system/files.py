"""File operations that behave alike on every system. They raise `OSError`."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from yamaa.system import host

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

RETRY_TIMEOUT_SECONDS = 5.0
_FIRST_RETRY_DELAY_SECONDS = 0.005
_MAX_RETRY_DELAY_SECONDS = 0.25
_LOCK_OFFSET = 2**31 - 2
"""A lock on Windows also blocks readers, so the locked byte lies beyond the content."""


def retry_while_locked[T](operation: Callable[[], T]) -> T:
    """Call `operation`, and retry for up to `RETRY_TIMEOUT_SECONDS` while another program has the file open.

    On Windows a viewer, an indexer or a virus scanner blocks renaming and deleting, which raises `PermissionError`.
    Other systems report `EBUSY` for such a file on a Windows share.
    """
    deadline, delay = time.monotonic() + RETRY_TIMEOUT_SECONDS, _FIRST_RETRY_DELAY_SECONDS
    while True:
        try:
            return operation()
        except OSError as error:
            is_locked = error.errno == errno.EBUSY or (host.SYSTEM == "windows" and isinstance(error, PermissionError))
            if not is_locked or time.monotonic() >= deadline:
                raise
        time.sleep(delay)
        delay = min(2 * delay, _MAX_RETRY_DELAY_SECONDS)


def replace_file(source: Path, target: Path) -> None:
    """Atomically rename `source` to `target`, retrying while another program has either file open."""
    retry_while_locked(partial(source.replace, target))


def append_line(path: Path, line: bytes) -> None:
    """Append `line` and a line feed, after terminating a last line that an interrupted writer left incomplete.

    Append mode alone is not atomic on Windows or NFS, so concurrent writers are serialized by a lock.
    """
    with retry_while_locked(lambda: path.open("a+b", buffering=0)) as file, _lock_file(file.fileno()):
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        separator = b"" if file.read(1) in (b"", b"\n") else b"\n"
        remaining = separator + line + b"\n"
        while remaining:
            remaining = remaining[file.write(remaining) :]


def get_stat_signature(path: Path) -> tuple[int, ...]:
    """Return the modification time, change time, size and inode, or `()` if `path` is inaccessible.

    Every write updates the change time, even if the writer then restores the modification time.
    """
    try:
        status = path.stat()
    except OSError:
        return ()
    if host.SYSTEM == "windows":
        # There `stat` reports the creation time as `st_ctime`, and only `fstat` reports the change time.
        with suppress(OSError), path.open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def is_writable_directory(directory: Path) -> bool:
    """Test by creating a file, because `os.access` ignores access control lists on Windows and network shares."""
    probe = directory / f".{os.urandom(6).hex()}.tmp"
    try:
        probe.touch(exist_ok=False)
    except OSError:
        return False
    with suppress(OSError):
        retry_while_locked(probe.unlink)
    return True


@contextmanager
def _lock_file(descriptor: int) -> Iterator[None]:
    """Hold an exclusive lock on an open file. On Unix, closing the file releases it."""
    if sys.platform == "win32":

        def set_lock(mode: int) -> None:
            os.lseek(descriptor, _LOCK_OFFSET, os.SEEK_SET)
            msvcrt.locking(descriptor, mode, 1)

        retry_while_locked(partial(set_lock, msvcrt.LK_NBLCK))
        try:
            yield
        finally:
            set_lock(msvcrt.LK_UNLCK)
    else:
        with suppress(OSError):  # Some cluster file systems do not support locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
