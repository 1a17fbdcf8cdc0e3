"""Atomic file replacement."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.system.files import replace_file
from yamaa.system.paths import resolve_path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file, which replaces `path` if the block completes without an exception."""
    target = resolve_path(path)  # replace the target of a symbolic link, not the link
    temporary = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = target.stat().st_mode & 0o777 if target.is_file() else None
        if mode is not None and not mode & 0o222:  # a rename would bypass the read-only permission
            raise PermissionError("it is read-only")
        temporary.touch(0o666 if mode is None else 0o600, exist_ok=False)
        yield temporary
        if mode is not None:
            temporary.chmod(mode)
        replace_file(temporary, target)
    except OSError as error:
        message = f"{format_path(path)} could not be written: {error.strerror or error}"
        hint = "Check the directory's permissions and free space, and close the file in other programs."
        raise Error(Diagnostic(Condition.PUBLICATION_FAILED, message, None, hint, "output")) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace the file at `path` atomically with the concatenation of `chunks`."""
    with write_atomically(path) as temporary:
        write_chunks(chunks, temporary)


def write_chunks(chunks: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)
