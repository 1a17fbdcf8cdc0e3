"""Ranges of source text."""

from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

_EXCERPT_WIDTH = 110


class RuleSite(Struct, frozen=True):
    """The part of a rule's definition that one call expanded."""

    name: str
    definition: SourceLocation
    description: str = ""
    """The rule in words, with the call's arguments."""


class SourceLocation(NamedTuple):
    """A range in a file. Lines and columns count code points from 1, and 0 means unknown."""

    file: Path
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0
    """The column after the last character of the range."""
    line_text: str = ""
    """The text of the first line."""
    path: str = ""
    """The path in the structure of the file, such as `columns.AGE.derivation`."""
    rules: tuple[RuleSite, ...] = ()
    """For text that a rule produced, the range is that of the call, and these are the rules, outermost first."""

    def with_path(self, path: str) -> SourceLocation:
        # This runs for every YAML node, and is three times as fast as `_replace`.
        file, line, column, end_line, end_column, line_text, _, rules = self
        return tuple.__new__(SourceLocation, (file, line, column, end_line, end_column, line_text, path, rules))

    def get_text(self) -> str:
        """The text of the range, or empty text if it spans several lines."""
        return self.line_text[self.column - 1 : self.end_column - 1] if self.line == self.end_line else ""

    def format_excerpt(self) -> list[str]:
        """The first line of the range, and a line of carets under it. A long line is cropped around `column`."""
        skipped = max(0, self.column - _EXCERPT_WIDTH + 30) if len(self.line_text) > _EXCERPT_WIDTH else 0
        text = self.line_text[skipped : skipped + _EXCERPT_WIDTH].expandtabs(1)
        lines = [f"{self.line:>5} | {text}"]
        if self.column:
            indent = self.column - 1 - skipped
            length = len(text) if self.end_line > self.line else self.end_column - self.column
            lines.append(f"{'':>5} | {' ' * indent}{'^' * max(1, min(length, len(text) - indent))}")
        return lines

    def __str__(self) -> str:
        return ":".join([format_path(self.file), *(str(number) for number in (self.line, self.column) if number)])


def format_path(path: Path) -> str:
    """`path` relative to the working directory if it is inside that, or else unchanged."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
