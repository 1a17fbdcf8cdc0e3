"""The grammar of a CSV record, and the diagnosis of a record that violates it."""

__lazy_modules__ = ["polars"]

import re
from typing import NamedTuple

import polars as pl

from yamaa.diagnostics import Condition, format_count

MAX_RECORD_BYTES = 16 << 20
QUOTED = r'"[^"]*(?:""[^"]*)*"'
LINE = re.compile(r'(?:[^"\n]++|"[^"]*+"|")*+\n')
"""Text up to an unquoted line feed, whether or not it is a valid record."""
_MAX_POLARS_REGEX_FIELDS = 500  # the pattern of a wider record exceeds the size limit of the Polars regex engine
_QUOTING_HINT = "Enclose the value in double quotes, and double each quote inside it."


class GrammarViolation(NamedTuple):
    condition: Condition
    message: str
    hint: str
    line_offset: int = 0
    """The number of line feeds between the start of the record and the invalid field."""


class RecordGrammar(NamedTuple):
    """The grammar of the records under one header. Its patterns are valid in both `re` and Polars."""

    separator: str
    names: list[str]
    allows_padding: bool = False
    """Whether a space follows every separator, as in `A, B, C`."""

    @classmethod
    def from_header(cls, header: str, separator: str) -> RecordGrammar:
        cells = re.findall(rf"( ?)(?:({QUOTED})|([^{separator}]*))[{separator}]", header.rstrip("\r\n") + separator)
        is_padded = len(cells) > 1 and all(space for space, _, _ in cells[1:])
        names = [
            quoted[1:-1].replace('""', '"') if quoted else space * (not is_padded) + unquoted
            for space, quoted, unquoted in cells
        ]
        return cls(separator, names, is_padded)

    @property
    def field_pattern(self) -> str:
        return rf'(?:{" ?" * self.allows_padding}{QUOTED}|[^{self.separator}"\r\n]*)'

    @property
    def blank_line_pattern(self) -> str:
        """Matches a line that is not a record. In a single-column file, every line is a record."""
        return rf"[ \t]*[{self.separator}]*\r*\n" if len(self.names) > 1 else r"[^\s\S]"

    @property
    def empty_line_pattern(self) -> str:
        """Matches a line that the reader skips: a blank line, or one whose fields are all empty."""
        next_field = rf'[{self.separator}]{" ?" * self.allows_padding}(?:"")?'
        return rf'{self.blank_line_pattern}|(?:"[ \t]*"|[ \t]*)(?:{next_field})+\r?\n'

    @property
    def line_pattern(self) -> str:
        field = self.field_pattern
        return rf"(?:{field}(?:[{self.separator}]{field}){{{len(self.names) - 1}}}\r?\n|{self.blank_line_pattern})"

    def is_valid_block(self, block: bytes) -> bool:
        """Return whether `block` is valid UTF-8 and consists of valid lines."""
        data = pl.Series([block])
        is_valid_unquoted = b'"' not in block and self._has_expected_delimiters(data, has_returns=b"\r" in block)
        if is_valid_unquoted and block.isascii():
            return True
        try:
            text = data.cast(pl.String)
        except pl.exceptions.ComputeError:
            return False
        if len(self.names) > _MAX_POLARS_REGEX_FIELDS:
            return is_valid_unquoted or bool(re.fullmatch(f"{self.line_pattern}*+", text.item()))
        return is_valid_unquoted or bool(text.str.contains(rf"\A{self.line_pattern}*\z").item())

    def _has_expected_delimiters(self, block: pl.Series, *, has_returns: bool) -> bool:
        """Validate a `block` that has no quotes by the sequence of its separators and line feeds alone."""
        data, field_count = block.cast(pl.List(pl.UInt8)).item(), len(self.names)
        is_line_feed = data == ord("\n")
        if has_returns and ((data[:-1] == ord("\r")) & ~is_line_feed[1:]).any():
            return False
        ends_record = is_line_feed.filter(is_line_feed | (data == ord(self.separator)))
        has_expected_count = ends_record.sum() * field_count == len(ends_record)
        return bool(has_expected_count and ends_record.gather_every(field_count, field_count - 1).all())

    def find_violation(self, text: str, *, is_truncated: bool) -> GrammarViolation:
        """Diagnose the first error in `text`, a line that does not match `line_pattern`.

        `is_truncated` is true if the reader stopped reading the record at `MAX_RECORD_BYTES`.
        """
        field, start, field_count = re.compile(self.field_pattern), 0, 1
        while (match := field.match(text, start)) and text[match.end()] == self.separator:
            start, field_count = match.end() + 1, field_count + 1
        value, remainder = (match[0], text[match.end() :]) if match else ("", text)
        if remainder in ("\n", "\r\n"):
            counts = f"{format_count(field_count, 'field')} where the header has {len(self.names)}"
            hint = (
                f"Give each record every field, and enclose a value that contains {self.separator!r} in double quotes."
            )
            return GrammarViolation(Condition.SOURCE_RECORD_WIDTH, f"{counts}: {text.rstrip()[:80]!r}", hint)
        if remainder.startswith("\r"):
            condition, reason = (
                Condition.SOURCE_CARRIAGE_RETURN,
                "has a carriage return that is not followed by a line feed",
            )
        elif not remainder.startswith('"'):
            condition, reason = Condition.SOURCE_TEXT_AFTER_QUOTE, "has text after its closing quote"
        elif value.removeprefix(" " * self.allows_padding)[:1] not in ("", '"'):
            condition, reason = Condition.SOURCE_QUOTE_IN_BARE_FIELD, "has a quote inside an unquoted value"
        else:
            condition, reason = Condition.SOURCE_QUOTE_UNTERMINATED, "has an opening quote without a closing quote"
            reason += f" within the record size limit of {MAX_RECORD_BYTES >> 20} MB" * is_truncated
        name = self.names[field_count - 1] if field_count <= len(self.names) else f"field {field_count}"
        excerpt = text[start : start + 60].partition("\n")[0]
        message = f"{name[:40]} {reason}: {excerpt!r}"
        return GrammarViolation(condition, message, _QUOTING_HINT, text.count("\n", 0, start))
