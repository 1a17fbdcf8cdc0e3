"""Verifications. A class's docstring is its user documentation."""

__lazy_modules__ = ["yamaa.compiler.syntax.regex"]

from collections.abc import Iterator
from dataclasses import field
from typing import Any, ClassVar, Literal

from yamaa.compiler.model.submission import ValueMetadata
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, Expr, Node, Ordered, Predicate
from yamaa.compiler.syntax.regex import validate_pattern
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type


class Check(Node):
    """A verification. With `severity: warning`, a failure is recorded in the run report and does not stop the run."""

    condition: ClassVar[Condition]
    id: LocatedStr | None = None
    severity: Literal["error", "warning"] = "error"

    def validate_bounds(
        self, lower_field: str, upper_field: str, minimum: float | None = None, maximum: float | None = None
    ) -> Iterator[Diagnostic]:
        values = {
            name: value for name in (lower_field, upper_field) if (value := getattr(self, name, None)) is not None
        }
        for name, value in values.items():
            if (minimum is not None and value < minimum) or (maximum is not None and value > maximum):
                expected = f"{minimum} or more" if maximum is None else f"from {minimum} to {maximum}"
                yield self.make_diagnostic(
                    Condition.INVALID_DECLARATION, f"{name} must be {expected}, but is {value}", name
                )
        if len(values) == 2 and values[lower_field] > values[upper_field]:
            message = f"{lower_field} ({values[lower_field]}) is greater than {upper_field} ({values[upper_field]})"
            yield self.make_diagnostic(Condition.INVALID_DECLARATION, message, lower_field)


class ColumnCheck(Check):
    """A check of one column. Only `not_missing` fails on a missing value."""

    applies_to: ClassVar[Type] = Type.ANY


class NotMissing(ColumnCheck, keyword="not_missing"):
    """The column has a value wherever `when` is true, or lacks one on at most `max_fraction` of those rows."""

    condition = Condition.NOT_MISSING_FAILED
    when: Predicate | None = None
    max_fraction: float | None = None

    def validate(self) -> Iterator[Diagnostic]:
        return self.validate_bounds("", "max_fraction", 0, 1)


class AllowedValues(ColumnCheck, keyword="allowed_values", shorthand="values"):
    """Each value is one of `values`."""

    condition = Condition.ALLOWED_VALUES_FAILED
    values: list[Constant]

    def validate(self) -> Iterator[Diagnostic]:
        if not self.values or any(constant.value is None for constant in self.values):
            yield self.make_diagnostic(
                Condition.INVALID_DECLARATION, "values must list at least one value, and no null", "values"
            )


class InRange(ColumnCheck, keyword="range"):
    """Each number is from `min` to `max`, ends included."""

    condition = Condition.RANGE_FAILED
    applies_to = Type.NUMBER
    min: int | float | None = None
    max: int | float | None = None

    def validate(self) -> Iterator[Diagnostic]:
        if self.min is None and self.max is None:
            yield self.make_diagnostic(Condition.INVALID_DECLARATION, "range requires min, max or both")
        yield from self.validate_bounds("min", "max")


class MaxLength(ColumnCheck, keyword="max_length", shorthand="max"):
    """No text has more than `max` characters."""

    condition = Condition.LENGTH_FAILED
    applies_to = Type.STR
    max: int

    def validate(self) -> Iterator[Diagnostic]:
        return self.validate_bounds("", "max", 1)


class Matches(ColumnCheck, keyword="matches", shorthand="pattern"):
    """The pattern is found in each text. Anchor it with `^` and `$` to test the whole."""

    condition = Condition.MATCHES_FAILED
    applies_to = Type.STR
    pattern: str

    def validate(self) -> Iterator[Diagnostic]:
        return validate_pattern(self.pattern, self.get_field_location("pattern"))


class Iso8601FormatCheck(ColumnCheck, keyword="data_type"):
    """Implied by a temporal `data_type`: each text is written in that ISO 8601 form."""

    condition = Condition.DATA_TYPE_FAILED
    form: str


class NumericWidthCheck(ColumnCheck, keyword="numeric_width"):
    """Implied by the `length`, `significant_digits` or `w.d` display format of a number: each value fits it."""

    condition = Condition.NUMERIC_WIDTH_FAILED
    field: str
    """The metadata field that declares the width."""
    declared: int | str
    max_width: int
    decimals: int = 0
    """The decimal places of a display format."""


class ValueLevelCheck(ColumnCheck):
    """A check that value-level entries imply."""

    entries: list[ValueMetadata]
    selector_columns: list[Expr]
    """The columns that select their rows."""


class DisjointEntriesCheck(ValueLevelCheck, keyword="value_level"):
    """No two entries select one row."""

    condition = Condition.VALUE_LEVEL_MULTIPLE_MATCHES


class EntryMatchedCheck(ValueLevelCheck, keyword="value_level"):
    """The entry selects a row."""

    condition = Condition.VALUE_LEVEL_UNMATCHED


class RestrictedCheck(ValueLevelCheck):
    """`check` under its own name, on the rows that the entries select or, if `outside`, on all others."""

    check: ColumnCheck
    outside: bool

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        vars(self).update(keyword=self.check.keyword, condition=self.check.condition, severity=self.check.severity)


class DatasetCheck(Check):
    """A check across columns or rows."""


class Unique(DatasetCheck, keyword="unique", shorthand="columns"):
    """No two rows agree in all of `columns`. Missing equals missing."""

    condition = Condition.UNIQUE_FAILED
    columns: list[Ordered]

    def validate(self) -> Iterator[Diagnostic]:
        if not self.columns:
            yield self.make_diagnostic(Condition.INVALID_DECLARATION, "unique requires at least one column")


class AllOrNone(DatasetCheck, keyword="all_or_none", shorthand="columns"):
    """On each row, either all of `columns` have a value or none has."""

    condition = Condition.ALL_OR_NONE_FAILED
    columns: list[Ordered]

    def validate(self) -> Iterator[Diagnostic]:
        if len(set(map(repr, self.columns))) < 2:
            yield self.make_diagnostic(Condition.INVALID_DECLARATION, "all_or_none requires at least two columns")


class Assert(DatasetCheck, keyword="assert", shorthand="require"):
    """`require` is true wherever `when` is true. Unknown is not true."""

    condition = Condition.ASSERT_FAILED
    require: Predicate
    when: Predicate | None = None


class RowCount(DatasetCheck, keyword="row_count"):
    """In each group with a `when` row, the number or share of `filter` rows is within bounds."""

    condition = Condition.ROW_COUNT_FAILED
    group_by: list[Ordered] = field(default_factory=list)
    filter: Predicate | None = None
    when: Predicate | None = None
    min: int | None = None
    max: int | None = None
    min_fraction: float | None = None
    max_fraction: float | None = None

    def validate(self) -> Iterator[Diagnostic]:
        if all(bound is None for bound in (self.min, self.max, self.min_fraction, self.max_fraction)):
            yield self.make_diagnostic(
                Condition.INVALID_DECLARATION, "row_count requires min, max, min_fraction or max_fraction"
            )
        yield from self.validate_bounds("min", "max", 0)
        yield from self.validate_bounds("min_fraction", "max_fraction", 0, 1)


COLUMN_CHECKS = {check.keyword: check for check in (NotMissing, AllowedValues, InRange, MaxLength, Matches)}
DATASET_CHECKS = {check.keyword: check for check in (Unique, AllOrNone, Assert, RowCount)}
