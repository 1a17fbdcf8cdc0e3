import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from yamaa.system import files, host
from yamaa.system.files import append_line, get_stat_signature, is_writable_directory, retry_while_locked


@pytest.mark.parametrize(
    ("system", "code", "is_retried"),
    [
        ("windows", errno.EACCES, True),
        ("windows", errno.ENOENT, False),
        ("linux", errno.EACCES, False),
        ("linux", errno.EBUSY, True),
        ("macos", errno.ENOSPC, False),
    ],
)
def test_only_a_locked_file_is_retried(monkeypatch, system, code, is_retried):
    monkeypatch.setattr(host, "SYSTEM", system)
    attempts = []

    def fail_twice():
        attempts.append(code)
        if len(attempts) < 3:
            raise OSError(code, os.strerror(code))
        return "done"

    if is_retried:
        assert retry_while_locked(fail_twice) == "done"
    else:
        with pytest.raises(OSError, match=os.strerror(code)):
            retry_while_locked(fail_twice)
        assert len(attempts) == 1


def test_retrying_stops_at_the_timeout(monkeypatch):
    monkeypatch.setattr(files, "RETRY_TIMEOUT_SECONDS", 0.01)

    def fail():
        raise OSError(errno.EBUSY, "still open")

    with pytest.raises(OSError, match="still open"):
        retry_while_locked(fail)


@pytest.mark.parametrize(
    ("content", "expected"), [(None, b"new\n"), (b"", b"new\n"), (b"a\n", b"a\nnew\n"), (b"a\nb", b"a\nb\nnew\n")]
)
def test_an_appended_line_starts_on_its_own_line(tmp_path, content, expected):
    path = tmp_path / "record.jsonl"
    if content is not None:
        path.write_bytes(content)
    append_line(path, b"new")
    assert path.read_bytes() == expected


def test_concurrent_appends_lose_no_line_where_append_mode_is_not_atomic(tmp_path, monkeypatch):
    """Without `O_APPEND`, a write goes to the offset of the preceding seek, as on Windows and NFS."""
    (path := tmp_path / "record.jsonl").touch()
    open_path = Path.open
    monkeypatch.setattr(Path, "open", lambda self, mode, **options: open_path(self, "r+b", **options))
    lines = [b"%d" % number for number in range(300)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda line: append_line(path, line), lines))
    monkeypatch.undo()
    assert sorted(path.read_bytes().splitlines()) == sorted(lines)


def test_on_windows_an_append_waits_for_the_lock_and_releases_it(tmp_path, monkeypatch):
    path, calls = tmp_path / "record.jsonl", []

    def locking(descriptor, mode, size):
        calls.append((mode, os.lseek(descriptor, 0, os.SEEK_CUR), os.fstat(descriptor).st_size))
        if len(calls) == 1:
            raise PermissionError

    monkeypatch.setattr(host, "SYSTEM", "windows")
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    msvcrt = SimpleNamespace(locking=locking, LK_NBLCK="lock", LK_UNLCK="unlock")
    monkeypatch.setattr(files, "msvcrt", msvcrt, raising=False)
    append_line(path, b"new")
    offset = calls[0][1]
    assert calls == [("lock", offset, 0), ("lock", offset, 0), ("unlock", offset, 4)]
    assert offset > 10**9
    assert path.read_bytes() == b"new\n"


@pytest.mark.skipif(sys.platform == "win32", reason="simulates Windows")
def test_on_windows_the_signature_has_the_change_time_and_not_the_creation_time(tmp_path, monkeypatch):
    (path := tmp_path / "dm.csv").touch()
    expected = get_stat_signature(path)
    monkeypatch.setattr(host, "SYSTEM", "windows")
    status = SimpleNamespace(st_mtime_ns=expected[0], st_ctime_ns=0, st_size=0, st_ino=expected[3])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "stat", lambda self: status)
        signature = get_stat_signature(path)
    assert signature == expected
    assert get_stat_signature(tmp_path / "absent.csv") == ()


def test_writability_follows_what_the_directory_permits_and_not_its_mode(tmp_path, monkeypatch):
    assert is_writable_directory(tmp_path)
    assert list(tmp_path.iterdir()) == []

    def deny(self, **options):
        raise PermissionError

    monkeypatch.setattr(Path, "touch", deny)
    assert os.access(tmp_path, os.W_OK)
    assert not is_writable_directory(tmp_path)
