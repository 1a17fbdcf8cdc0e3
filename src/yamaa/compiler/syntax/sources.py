"""The text of source files, from disk or from an editor's unsaved buffers."""

import re
from os.path import normcase
from pathlib import Path

from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path
from yamaa.system.paths import resolve_path

MAX_BYTES = 16 * 2**20

_UTF8_DECLARATION = re.compile(rb"""(?m)^encoding: *["']?utf-8""")


class SourceStore:
    """Reads files from disk, except those for which `set_overlay` has supplied the text."""

    def __init__(self) -> None:
        self._overlays: dict[str, bytes] = {}

    def set_overlay(self, path: Path, text: str) -> None:
        """Use `text` as the content of `path`, which need not exist on disk."""
        self._overlays[_normalize_path(path)] = text.encode(errors="surrogatepass")

    def remove_overlay(self, path: Path) -> None:
        self._overlays.pop(_normalize_path(path), None)

    def is_file(self, path: Path) -> bool:
        return self._get_overlay(path) is not None or path.is_file()

    def read_bytes(
        self,
        path: Path,
        location: SourceLocation | None = None,
        missing_condition: Condition = Condition.RESOURCE_PATH_MISSING,
    ) -> bytes:
        """The content of `path`. If it cannot be opened, `missing_condition` is raised at `location`."""
        overlay = self._get_overlay(path)
        try:
            size = path.stat().st_size if overlay is None else len(overlay)
            if size > MAX_BYTES:
                message = f"the file has {size:,} bytes, but the limit for a YAML file is {MAX_BYTES >> 20} MiB"
                raise Error(Diagnostic(Condition.INVALID_SIZE, message, SourceLocation(path)))
            return path.read_bytes() if overlay is None else overlay
        except (OSError, ValueError) as error:
            # Windows raises PermissionError, not IsADirectoryError, when it opens a directory.
            condition = Condition.RESOURCE_PATH_NOT_REGULAR_FILE if path.is_dir() else missing_condition
            reason = getattr(error, "strerror", error)
            raise Error(Diagnostic(condition, f"cannot read {format_path(path)}: {reason}", location)) from None

    def _get_overlay(self, path: Path) -> bytes | None:
        return self._overlays.get(_normalize_path(path)) if self._overlays else None


def decode_source(content: bytes, path: Path) -> str:
    """The text of the UTF-8 `content` of `path`, with line feeds and without a byte order mark."""
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        location = SourceLocation(path, error.object.count(b"\n", 0, error.start) + 1)
        message = "the file is not valid UTF-8"
        condition = Condition.INVALID_SOURCE_ENCODING if _UTF8_DECLARATION.search(content) else Condition.INVALID_TEXT
        raise Error(Diagnostic(condition, message, location, "Save it as UTF-8.")) from None


def _normalize_path(path: Path) -> str:
    return normcase(resolve_path(path))
