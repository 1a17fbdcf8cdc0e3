"""The editor's text over the files on disk, and the conversion between source locations and protocol ranges."""

from collections.abc import Mapping
from contextlib import suppress
from os.path import normpath
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from yamaa.compiler.syntax.sources import SourceStore, decode_source
from yamaa.diagnostics import Condition, Diagnostic, Error, SourceLocation, format_path


class Cursor(NamedTuple):
    """A position, counted as in `SourceLocation`."""

    file: Path
    line: int
    column: int

    def is_within(self, location: SourceLocation) -> bool:
        """Whether it is inside `location` or at either end."""
        return location.file == self.file and location[1:3] <= self[1:] <= location[3:5]


class Edit(NamedTuple):
    location: SourceLocation
    text: str


class Buffers(SourceStore):
    """An immutable set of unsaved texts, so that another thread can analyze it."""

    def __init__(self, texts: Mapping[Path, str]) -> None:
        super().__init__()
        self.texts = dict(texts)
        self._lines: dict[Path, list[str]] = {}
        for path, text in texts.items():
            self.set_overlay(path, text)

    def read_bytes(
        self,
        path: Path,
        location: SourceLocation | None = None,
        missing_condition: Condition = Condition.RESOURCE_PATH_MISSING,
    ) -> bytes:
        if not self.is_file(path) and path.exists() and not path.is_dir():  # a FIFO or a device would block
            message = f"{format_path(path)} is not a regular file"
            raise Error(Diagnostic(Condition.RESOURCE_PATH_NOT_REGULAR_FILE, message, location))
        return super().read_bytes(path, location, missing_condition)

    def get_lines(self, path: Path) -> list[str]:
        """Return the lines of `path` without their terminators. An unreadable file has one empty line."""
        if path not in self._lines:
            text = ""
            with suppress(Error):
                text = decode_source(self.read_bytes(path), path)
            self._lines[path] = text.split("\n")
        return self._lines[path]

    def get_line(self, path: Path, number: int) -> str:
        lines = self.get_lines(path)
        return lines[number - 1] if 0 < number <= len(lines) else ""

    def get_text(self, location: SourceLocation) -> str:
        """Return the text of a range within one line, or "" for any other range."""
        line = self.get_line(location.file, location.line) if location.line == location.end_line else ""
        return line[location.column - 1 : location.end_column - 1]

    def apply_edits(self, edits: list[Edit]) -> Buffers:
        """Return a copy with `edits`, each of which is within one line. They must not overlap."""
        files = {edit.location.file: [*self.get_lines(edit.location.file)] for edit in edits}
        for (file, line, column, _, end_column, *_), text in sorted(edits, key=lambda edit: -edit.location.column):
            old = files[file][line - 1]
            files[file][line - 1] = old[: column - 1] + text + old[end_column - 1 :]
        return Buffers(self.texts | {file: "\n".join(lines) for file, lines in files.items()})


class RangeConverter(NamedTuple):
    """Locations count code points from 1. The protocol counts from 0, in UTF-16 units unless the client chooses."""

    buffers: Buffers
    codec: PositionCodec

    def to_cursor(self, path: Path, position: lsp.Position) -> Cursor:
        lines = self.buffers.get_lines(path)
        line_number = min(position.line + 1, len(lines))
        line = lines[line_number - 1]
        index = unit_count = 0
        while index < len(line) and unit_count < position.character:
            unit_count += self.codec.client_num_units(line[index])
            index += 1
        return Cursor(path, line_number, index + 1)

    def to_range(self, location: SourceLocation) -> lsp.Range:
        """A location without an end extends to the end of its line."""
        file, line, column = location.file, max(location.line, 1), max(location.column, 1)
        end = location[3:5] if location.end_line else (line, len(self.buffers.get_line(file, line)) + 1)
        return lsp.Range(self._to_position(file, line, column), self._to_position(file, *end))

    def _to_position(self, path: Path, line: int, column: int) -> lsp.Position:
        return lsp.Position(line - 1, self.codec.client_num_units(self.buffers.get_line(path, line)[: column - 1]))


def uri_to_path(uri: str) -> Path | None:
    """Return None unless `uri` has the scheme `file`."""
    return Path(normpath(path)) if (path := to_fs_path(uri)) else None


def locate_span(file: Path, line: int, column: int, length: int = 0) -> SourceLocation:
    return SourceLocation(file, line, column, line, column + length)
