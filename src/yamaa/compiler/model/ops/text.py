"""Operations on text."""

__lazy_modules__ = ["yamaa.compiler.syntax.regex"]

from collections.abc import Iterator
from typing import Literal

from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, Expr, GuardTest, Operand, Text, guard_sequentially
from yamaa.compiler.syntax.regex import translate_pattern, validate_pattern
from yamaa.diagnostics import Condition, Diagnostic, format_count
from yamaa.types import Type


class Length(Operation, keyword="str_length"):
    """The number of characters."""

    return_type = Type.INT
    source: Text
    missing: Constant | None = None


class Pad(Operation, keyword="str_pad"):
    """Right-align a value of any type with spaces. Longer text is not truncated."""

    return_type = Type.STR
    source: Expr
    width: int

    def validate(self) -> Iterator[Diagnostic]:
        yield from self.validate_minimum(1, "width")
        yield from self.validate_text_length("width")


class Substring(Operation, keyword="str_substr"):
    """`length` characters from `start`; or the numbered `piece` when the text is split between words."""

    return_type = Type.STR
    source: Text
    start: int | None = None
    piece: int | None = None
    length: int | None = None
    missing: Constant | None = None

    def validate(self) -> Iterator[Diagnostic]:
        yield from self.validate_minimum(1, "start", "piece", "length")
        if (self.start is None) == (self.piece is None):
            condition = Condition.MISSING_REQUIRED_FIELD if self.start is None else Condition.UNKNOWN_FIELD
            yield self.make_diagnostic(condition, "str_substr requires exactly one of `start` and `piece`", "start")
        elif self.piece and self.length is None:
            yield self.make_diagnostic(
                Condition.MISSING_REQUIRED_FIELD, "`piece` requires `length`, the maximum length of a piece", "piece"
            )


class Recase(Operation, keyword="str_case"):
    """Change the case of A to Z, or of all `letters`. `proper` starts a word after each of the `delimiters`."""

    return_type = Type.STR
    source: Text
    to: Literal["upper", "lower", "sentence", "title", "proper"]
    delimiters: str | None = None
    letters: Literal["ascii", "unicode"] | None = None
    missing: Constant | None = None

    @property
    def word_delimiters(self) -> str:
        return " \t/-(." if self.delimiters is None else self.delimiters

    def validate(self) -> Iterator[Diagnostic]:
        if self.delimiters is not None and self.to != "proper":
            yield self.make_diagnostic(Condition.UNKNOWN_FIELD, "`delimiters` requires `to: proper`", "delimiters")


class Template(Operation, keyword="str_template", shorthand="template"):
    """Text with each `{NAME}` replaced by its value. A missing value stops the run, unless `missing` is set."""

    return_type = Type.STR
    template: list[Text] | LocatedStr
    missing: Constant | None = None

    def get_operands(self) -> list[Operand]:
        handlers = [Operand(self.missing)] if self.missing else []
        return [*guard_sequentially(self.parts, GuardTest.PRESENT), *handlers]

    @property
    def parts(self) -> list[Expr]:
        assert isinstance(self.template, list), "decoding splits a template"
        return self.template


class Extract(Operation, keyword="str_extract"):
    """A group of the pattern's first match. Text without a match stops the run, unless `no_match` is set."""

    return_type = Type.STR
    source: Text
    pattern: str
    group: int = 0
    missing: Constant | None = None
    no_match: Constant | None = None

    def validate(self) -> Iterator[Diagnostic]:
        if errors := list(validate_pattern(self.pattern, self.get_field_location("pattern"))):
            yield from errors
        elif (groups := translate_pattern(self.pattern).group_count) < self.group or self.group < 0:
            yield self.make_diagnostic(
                Condition.REGEX_GROUP_OUT_OF_RANGE,
                f"`group` is {self.group}, but `pattern` has {format_count(groups, 'group')}",
                "group",
            )


class Replace(Operation, keyword="str_replace"):
    """Replace every match of the pattern. The replacement is plain text."""

    return_type = Type.STR
    source: Text
    pattern: str
    replacement: str
    missing: Constant | None = None

    def validate(self) -> Iterator[Diagnostic]:
        return validate_pattern(self.pattern, self.get_field_location("pattern"))
