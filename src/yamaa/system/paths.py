"""Path identity and relative paths. No function requires a path to exist: that is reported when it is opened."""

import os
import unicodedata
from pathlib import Path, PurePath

from yamaa.system import host


def resolve_path(path: Path) -> Path:
    """Return the absolute path with symbolic links resolved. A link cycle or a NUL character does not raise."""
    try:
        return Path(os.path.realpath(path))
    except ValueError:
        return path


def get_path_key(path: Path) -> str:
    """Return a key that is equal for two paths if writing to one would overwrite the other."""
    return _fold_case(str(resolve_path(path)))


def is_same_file(first: Path, second: Path) -> bool:
    """Return whether both paths name one file, including through a hard link, or would once it is created."""
    try:
        return first.samefile(second)
    except OSError, ValueError:
        return get_path_key(first) == get_path_key(second)


def is_inside_directory(path: PurePath, directory: PurePath) -> bool:
    """Return whether `path` is `directory` or a descendant of it. Symbolic links are not resolved."""
    prefix = [_fold_case(part) for part in directory.parts]
    return [_fold_case(part) for part in path.parts[: len(prefix)]] == prefix


def make_relative_path(path: PurePath, start: PurePath) -> str:
    """Return `path` relative to the directory `start`, with forward slashes.

    No relative path leads from one Windows drive or network share to another, so `path` then stays absolute.
    """
    try:
        return type(path)(path.parser.relpath(path, start)).as_posix()
    except ValueError:
        return path.as_posix()


def has_valid_characters(path: str) -> bool:
    """Return False if `path` contains a character for which every file operation would raise `ValueError`."""
    try:
        return b"\0" not in os.fsencode(path)
    except UnicodeError:
        return False


def _fold_case(text: str) -> str:
    """Normalize `text` as the system's default file system does when it compares names."""
    match host.SYSTEM:
        case "windows":
            return text.lower()
        case "macos":  # APFS also equates composed and decomposed characters.
            return unicodedata.normalize("NFD", text.casefold())
        case "linux":
            return text
