"""Operations on dates, datetimes and their ISO 8601 text."""

__lazy_modules__ = ["yamaa.compiler.syntax.date_forms"]

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from yamaa.compiler.model.ops.base import Operation
from yamaa.compiler.syntax.date_forms import DateForm, has_two_digit_year, validate_form
from yamaa.compiler.syntax.node import (
    Constant,
    Expr,
    Guard,
    GuardTest,
    Number,
    Operand,
    Ordered,
    Text,
    guard_sequentially,
)
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type

TemporalType = Literal["date", "datetime"]
ClockUnit = Literal["second", "minute", "hour", "day"]
Unit = Literal["second", "minute", "hour", "day", "week", "month", "year"]
CalendarUnit = Literal["month", "year"]
Date = Annotated[Expr, Type.DATE]
DatePart = Annotated[Expr, Type.STR | Type.INT]

DATETIME_COMPONENTS = ("year", "month", "day", "hour", "minute", "second")


class StudyDay(Operation, keyword="study_day"):
    """Days from the reference date, which is day 1. The day before it is -1; there is no day 0."""

    return_type = Type.INT
    source: Date
    reference: Date


class EpochDay(Operation, keyword="to_epoch_day"):
    """Days since 1970-01-01."""

    return_type = Type.INT
    source: Date


class TimeOfDay(Operation, keyword="time_of_day"):
    """Seconds since midnight."""

    return_type = Type.INT
    source: Annotated[Expr, Type.DATETIME]


class ToTime(Operation, keyword="to_time"):
    """The time of day of a datetime."""

    return_type = Type.TIME
    source: Annotated[Expr, Type.DATETIME]


class ToDate(Operation, keyword="to_date"):
    """The date of a datetime or of ISO 8601 text. Text without a whole date gives no value."""

    return_type = Type.DATE
    source: Annotated[Expr, Type.DATETIME | Type.STR]


class TemporalOperation(Operation):
    """An operation on either dates or datetimes."""

    type: TemporalType

    @property
    def temporal_type(self) -> Type:
        return Type.from_name(self.type)

    def validate_type_specific_fields(self, type: TemporalType, *fields: str) -> Iterator[Diagnostic]:
        for field in fields:
            if self.type == type and getattr(self, field) is None:
                yield self.make_diagnostic(
                    Condition.MISSING_REQUIRED_FIELD, f"{self.keyword} of a {type} requires `{field}`"
                )
            elif self.type != type and getattr(self, field) is not None:
                yield self.make_diagnostic(Condition.UNKNOWN_FIELD, f"`{field}` requires `type: {type}`", field)


class Precision(TemporalOperation, keyword="precision"):
    """The finest part that was collected: none, year, month, day, hour, minute or second."""

    return_type = Type.STR
    source: Ordered
    invalid: Constant | None = None

    def get_operand_type(self, field: str) -> Type | None:
        return self.temporal_type | Type.STR


class ImputationFlag(Operation, keyword="imputation_flag"):
    """The ADaM flag for what `impute` filled in: Y, M or D for the date, H, M or S for the time."""

    return_type = Type.STR
    source: Ordered
    part: Literal["date", "time"]
    seconds_collected: bool = True

    def get_operand_type(self, field: str) -> Type | None:
        return Type.TEMPORAL if self.part == "date" else Type.DATETIME


class Difference(TemporalOperation, keyword="diff"):
    """The time from `start` to `end`: completed units between dates, an exact number between datetimes."""

    start: Ordered
    end: Ordered
    unit: Unit
    closed: Literal["right", "both", "neither"] = "right"

    def get_operand_type(self, field: str) -> Type | None:
        return self.temporal_type

    def infer_type(self) -> Type:
        return Type.INT if self.type == "date" or self.unit == "second" else Type.FLOAT

    def validate(self) -> Iterator[Diagnostic]:
        if self.unit not in (units := self.temporal_type.temporal.difference_units):
            yield self.make_diagnostic(
                Condition.VALUE_NOT_PERMITTED, f"`unit` must be one of {', '.join(units)} for a {self.type}", "unit"
            )
        if self.closed != "right" and (self.type, self.unit) != ("date", "day"):
            yield self.make_diagnostic(
                Condition.VALUE_NOT_PERMITTED, "`closed` requires `type: date` and `unit: day`", "closed"
            )


class Impute(TemporalOperation, keyword="impute"):
    """Complete partial ISO 8601 text or a date by `month`, `day` and `time`, within bounds that lie in its period."""

    source: Ordered
    month: int | None = None
    day: int | Literal["first", "last"] | None = None
    time: Literal["first", "last"] | None = None
    not_before: Ordered | None = None
    not_after: Ordered | None = None
    fallback: Ordered | None = None
    invalid: Constant | None = None

    def get_operands(self) -> list[Operand]:
        partial, missing = Guard(self.source, GuardTest.PARTIAL), Guard(self.source, GuardTest.MISSING)
        guarded = [
            (self.not_before, partial),
            (self.not_after, partial),
            (self.fallback, missing),
            (self.invalid, None),
        ]
        return [Operand(self.source), *(Operand(node, guard) for node, guard in guarded if node)]

    def get_operand_type(self, field: str) -> Type | None:
        return self.temporal_type | Type.DATE | Type.STR if field == "source" else self.temporal_type

    def infer_type(self) -> Type:
        return self.temporal_type | self.handler_types

    def validate(self) -> Iterator[Diagnostic]:
        if self.month is not None and not 1 <= self.month <= 12:
            yield self.make_diagnostic(
                Condition.MONTH_OUT_OF_RANGE, f"`month` must be from 1 to 12, but is {self.month}", "month"
            )
        if isinstance(self.day, int) and not 1 <= self.day <= 31:
            yield self.make_diagnostic(
                Condition.VALUE_NOT_PERMITTED, f"`day` must be from 1 to 31, first or last, but is {self.day}", "day"
            )
        if self.month is not None and self.day is None:
            yield self.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, "`month` requires `day`", "month")
        yield from self.validate_type_specific_fields("datetime", "time")


class Shift(TemporalOperation, keyword="shift"):
    """Move a date by `days` or by `amount` months or years, or a datetime by `amount` of `unit`."""

    source: Ordered
    days: Number | None = None
    amount: Number | None = None
    unit: Literal["second", "minute", "hour", "day", "month", "year"] | None = None

    def get_operand_type(self, field: str) -> Type | None:
        if field == "source":
            return self.temporal_type
        return Type.INT if field == "days" or self.unit in ("second", "month", "year") else Type.NUMBER

    def infer_type(self) -> Type:
        return self.temporal_type

    def validate(self) -> Iterator[Diagnostic]:
        if self.type == "date" and (self.days or not (self.amount or self.unit)):
            yield from self.validate_type_specific_fields("date", "days")
            for field in ("amount", "unit"):
                if getattr(self, field):
                    message = f"`{field}` cannot be combined with `days`"
                    yield self.make_diagnostic(Condition.UNKNOWN_FIELD, message, field)
            return
        yield from self.validate_type_specific_fields(self.type, "amount", "unit")
        if self.days:
            yield from self.validate_type_specific_fields("date", "days")
        units = get_args(CalendarUnit if self.type == "date" else ClockUnit)
        if self.unit and self.unit not in units:
            message = f"`unit` must be one of {', '.join(units)} for a {self.type}, but is {self.unit}"
            hint = "Move a date by whole days with `days`." if self.type == "date" else None
            yield self.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "unit", hint)


class DateText(Operation, keyword="date_text"):
    """Turn a date typed in one of the `forms`, each a name or a picture such as `mm-dd-yyyy`, into ISO 8601 text."""

    return_type = Type.STR
    source: Text
    forms: list[DateForm | str]
    century_start: int | None = None
    """The first of the 100 years that a two-digit year can denote."""
    invalid: Constant | None = None

    def validate(self) -> Iterator[Diagnostic]:
        if not self.forms or len(set(self.forms)) < len(self.forms):
            yield self.make_diagnostic(
                Condition.INVALID_FIELD_TYPE, "`forms` must list one or more distinct forms", "forms"
            )
        for form in self.forms:
            yield from validate_form(form, self.get_field_location("forms"))
        needs_century = any(map(has_two_digit_year, self.forms))
        if needs_century and self.century_start is None:
            message = "a picture with `yy` requires `century_start`"
            hint = "Write century_start: 1950 to read 50 as 1950 and 49 as 2049."
            yield self.make_diagnostic(Condition.MISSING_REQUIRED_FIELD, message, "forms", hint)
        elif self.century_start is not None and not needs_century:
            message = "`century_start` requires a picture with `yy` in `forms`"
            yield self.make_diagnostic(Condition.UNKNOWN_FIELD, message, "century_start")
        elif self.century_start is not None and not 1000 <= self.century_start <= 9900:
            message = f"`century_start` must be a year from 1000 to 9900, but is {self.century_start}"
            yield self.make_diagnostic(Condition.VALUE_NOT_PERMITTED, message, "century_start")
        if "mdy_slash" in self.forms and "dmy_slash" in self.forms:
            yield self.make_diagnostic(
                Condition.INVALID_FIELD_TYPE,
                "`forms` cannot list both slash forms: 01/02/2024 would be ambiguous",
                "forms",
            )


class Dtc(Operation, keyword="dtc"):
    """Join the parts of a date and time into ISO 8601 text, up to the first missing part.

    With `placeholders`, a missing part is written as `-` if a later part is present.
    """

    return_type = Type.STR
    year: DatePart
    month: DatePart | None = None
    day: DatePart | None = None
    hour: DatePart | None = None
    minute: DatePart | None = None
    second: DatePart | None = None
    placeholders: bool = False
    invalid: Constant | None = None

    @property
    def components(self) -> list[Expr]:
        return [value for name in DATETIME_COMPONENTS if (value := getattr(self, name))]

    def get_operands(self) -> list[Operand]:
        if self.placeholders:
            return super().get_operands()
        return [*guard_sequentially(self.components, GuardTest.PRESENT), *map(Operand, filter(None, [self.invalid]))]

    def validate(self) -> Iterator[Diagnostic]:
        for name in DATETIME_COMPONENTS[: len(self.components)]:
            if not getattr(self, name):
                yield self.make_diagnostic(
                    Condition.MISSING_REQUIRED_FIELD, f"dtc requires `{name}` if a smaller component is set"
                )


class DurationValue(Operation, keyword="duration_value"):
    """An ISO 8601 duration of weeks, days, hours, minutes and seconds as a number of `unit`."""

    return_type = Type.FLOAT
    source: Text
    unit: ClockUnit
    invalid: Constant | None = None


class DurationText(Operation, keyword="duration_text"):
    """A number of `unit` as an ISO 8601 duration, with its seconds rounded to `decimals` decimals."""

    return_type = Type.STR
    source: Number
    unit: ClockUnit
    decimals: int = 6

    def validate(self) -> Iterator[Diagnostic]:
        yield from self.validate_minimum(0, "decimals")


class CalendarDuration(Operation, keyword="calendar_duration"):
    """The completed years and months from `start` to `end`, and the remaining days, as an ISO 8601 duration."""

    return_type = Type.STR
    start: Date
    end: Date
