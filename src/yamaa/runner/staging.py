"""Publishes a set of files as a whole: each is first written under a temporary name beside its target."""

__lazy_modules__ = ["shutil"]

import os
import shutil
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from copy import replace
from pathlib import Path

from yamaa.diagnostics import Condition, Diagnostic, Error, format_path
from yamaa.formats.files import write_atomically
from yamaa.runner.build_record import BuildRecord, append_build_record
from yamaa.system.files import get_stat_signature, replace_file, retry_while_locked
from yamaa.system.hashing import hash_file
from yamaa.system.paths import resolve_path


class StagedFile:
    """The new content of `path`, in a temporary file that is deleted unless it is published."""

    def __init__(
        self, path: Path, write: Callable[[Path], object], compute_hash: Callable[[Path], str | None] = hash_file
    ) -> None:
        self.path = path
        self.record: BuildRecord | None = None
        """Appended to the build record when the file is published."""
        self._temporary_path = _make_temporary_path(path)
        self.discard = weakref.finalize(self, _remove_file, self._temporary_path)
        try:
            with suppress(OSError):  # The writer reports the problem.
                if path.exists():
                    self._temporary_path.touch(0o600)
            write(self._temporary_path)
            self.content_hash = compute_hash(self._temporary_path)
        except BaseException as error:
            self.discard()
            if isinstance(error, Error):
                names = format_path(self._temporary_path), format_path(path)
                raise Error(*(replace(each, message=each.message.replace(*names)) for each in error.errors)) from None
            raise

    def remove_target(self) -> None:
        """Delete the current file ahead of `publish`, which then restores its permissions."""
        try:
            if (target := resolve_path(self.path)).is_file():
                shutil.copymode(target, self._temporary_path)
                retry_while_locked(target.unlink)
        except OSError as error:
            raise _make_publication_error(self.path, "replaced", error) from error

    def publish(self) -> None:
        with write_atomically(self.path) as temporary_path:
            replace_file(self._temporary_path, temporary_path)
            if self.record:
                append_build_record(self.record, self.path)


def publish_files(files: Sequence[StagedFile], *, index_paths: Sequence[Path] = ()) -> list[str]:
    """Replace the targets in order and return their paths. After an error or an interrupt, restore all of them.

    A killed process cannot restore anything. `index_paths` are the targets that describe the others, such as
    define.xml. They are absent from the first replacement until their own, so a mixed set never looks complete.
    """
    with ExitStack() as cleanup, ExitStack() as rollback:
        for file in files:
            cleanup.callback(file.discard)
        if len(files) > 1:
            for file in sorted(files, key=lambda file: file.path not in index_paths):  # Restore an index last.
                _back_up_file(file.path, cleanup, rollback)
            for path in index_paths:
                next(file for file in files if file.path == path).remove_target()
        for file in files:
            file.publish()
        rollback.pop_all()
    return [str(file.path) for file in files]


def _back_up_file(path: Path, cleanup: ExitStack, rollback: ExitStack) -> None:
    target, backup = resolve_path(path), _make_temporary_path(path)
    if not os.path.lexists(target):
        rollback.callback(_remove_file, target)
    elif target.is_file():
        try:
            if not target.stat().st_mode & 0o222:
                raise PermissionError("it is read-only")
            cleanup.callback(_remove_file, backup)
            try:
                backup.hardlink_to(target)
            except OSError:  # FAT and some network shares have no hard links.
                shutil.copy2(target, backup)
        except OSError as error:
            raise _make_publication_error(path, "replaced", error) from error
        rollback.callback(_restore_file, backup, target, _identify_file(target), cleanup)


def _restore_file(backup: Path, target: Path, identity: tuple[int, ...], cleanup: ExitStack) -> None:
    try:
        if _identify_file(target) != identity:
            replace_file(backup, target)
    except OSError as error:
        cleanup.pop_all()  # The backup is now the only copy of the previous content.
        raise _make_publication_error(target, f"restored from {format_path(backup)}", error) from error


def _identify_file(path: Path) -> tuple[int, ...]:
    """Return the stat signature without the change time, which adding a hard link also updates."""
    signature = get_stat_signature(path)
    return signature[:1] + signature[2:]


def _make_publication_error(path: Path, action: str, error: OSError) -> Error:
    message = f"{format_path(path)} could not be {action}: {error.strerror or error}"
    hint = "Check the directory's permissions and free space, and close the file in other programs."
    return Error(Diagnostic(Condition.PUBLICATION_FAILED, message, None, hint, "output"))


def _make_temporary_path(path: Path) -> Path:
    return resolve_path(path).with_name(f".{os.urandom(6).hex()}.tmp{path.suffix}")


def _remove_file(path: Path) -> None:
    with suppress(OSError):
        retry_while_locked(path.unlink)
