"""Structured text, and the formatting helpers that all descriptions share."""

from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import dataclass
from datetime import date, time
from itertools import groupby

from yamaa.compiler.syntax.node import Constant
from yamaa.types import Type, make_type_mapping

NO_VALUE = "no value"
RUN_STOPS = "the run stops"
BULLET = "•"
TYPE_NAMES = make_type_mapping(
    {
        Type.STR: "text",
        Type.INT: "whole number",
        Type.FLOAT: "number",
        Type.DATE: "date",
        Type.DATETIME: "datetime",
        Type.TIME: "time",
    }
)


@dataclass(frozen=True)
class Line:
    """One paragraph or list item."""

    text: str
    marker: str = ""
    """The prefix of the text: a number such as `2.`, a bullet, or a heading such as `Author's method:`."""
    depth: int = 0
    coverage_keys: tuple[tuple[str, str], ...] = ()
    """For an item of a `case` or `cut`, the coverage table's `spec_path` and `name` of each occurrence."""

    def __str__(self) -> str:
        return "    " * self.depth + " ".join(filter(None, [self.marker, self.text]))


def format_lines(content: str | Iterable[Line]) -> str:
    return content if isinstance(content, str) else "\n".join(map(str, content))


def indent_lines(lines: Iterable[Line], levels: int = 1) -> list[Line]:
    return [replace(line, depth=line.depth + levels) for line in lines]


def group_paragraphs(sentences: Iterable[str | Line]) -> list[Line]:
    lines: list[Line] = []
    for is_line, group in groupby(filter(None, sentences), lambda part: isinstance(part, Line)):
        parts = list(group)
        lines += [part for part in parts if isinstance(part, Line)] if is_line else [Line(" ".join(map(str, parts)))]
    return lines


def add_heading(marker: str, lines: Sequence[Line]) -> list[Line]:
    """Put `lines` under the heading `marker`, on the same line as the first of them if that has no marker."""
    if lines[0].marker:
        return [Line("", marker), *indent_lines(lines)]
    return [replace(lines[0], marker=marker), *(line if line.depth else indent_lines([line])[0] for line in lines[1:])]


def join_words(words: Iterable[object], conjunction: str = "and") -> str:
    *leading, last = [*map(str, words)] or ["nothing"]
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last


def describe_value_combination(names: Sequence[str]) -> str:
    return f"{'combination' if len(names) > 1 else 'value'} of {join_words(names)}"


def quote_text(text: str) -> str:
    if text.isprintable():
        return f'"{text}"'
    return '"' + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text) + '"'


def format_literal(value: object) -> str:
    """Format a literal value. Only non-empty strings are quoted."""
    if isinstance(value, Constant):
        return format_literal(value.value)
    if isinstance(value, str):
        return quote_text(value) if value else "empty text"
    if isinstance(value, date | time):
        return value.isoformat()
    return NO_VALUE if value is None else repr(value).lower().removesuffix(".0")


def describe_handler(handler: Constant | None) -> str:
    """Describe the outcome of an error: the value of `handler`, or a failed run if there is none."""
    return format_literal(handler) if handler else RUN_STOPS


def lowercase_first_letter(sentence: str) -> str:
    """Lowercase the first letter, so that `sentence` can continue another. It must not start with a name."""
    return sentence[:1].lower() + sentence[1:]
