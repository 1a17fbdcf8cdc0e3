"""Typed values of where clauses, whose YAML form is always text."""

import math
import operator
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from yamaa.compiler.model.submission import WhereClause
from yamaa.types import Type

ORDERING_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
}

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,4})?")
_SAS_EPOCH = datetime(1960, 1, 1)
_SECOND, _DAY = timedelta(seconds=1), timedelta(days=1)
_VALUE_RANGES: dict[type, tuple[Any, Any]] = {
    int: (-(2**63), 2**63 - 1),
    float: (math.nextafter(-math.inf, 0), math.nextafter(math.inf, 0)),
    date: (date.min, date.max),
    datetime: (datetime.min, datetime.max.replace(microsecond=0)),
    time: (time.min, time.max.replace(microsecond=0)),
}


def parse_where_value(text: str, dtype: Type) -> Any:
    """Convert `text` to a value of `dtype`. Return None if it does not convert."""
    if dtype == Type.STR:
        return text
    if dtype not in Type.NUMBER:
        return dtype.chronological.parse_text(text)
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text)
    minimum, maximum = _VALUE_RANGES[dtype.descriptor.python_type]
    if not minimum <= number <= maximum:
        return None
    return float(number) if dtype == Type.FLOAT else int(number) if number == int(number) else None


def to_sas_number(value: date | time) -> int:
    """Return the days (of a date) or seconds (of a datetime) since 1960-01-01, or the seconds since midnight."""
    if isinstance(value, time):
        return to_sas_number(datetime.combine(_SAS_EPOCH, value))
    return (value - _SAS_EPOCH) // _SECOND if isinstance(value, datetime) else (value - _SAS_EPOCH.date()).days


def from_sas_number(number: int, dtype: Type) -> date | time:
    """The inverse of `to_sas_number`. Raises OverflowError if the result is out of range."""
    python_type = dtype.descriptor.python_type
    value = _SAS_EPOCH + number * (_DAY if python_type is date else _SECOND)
    if python_type is time and value.date() != _SAS_EPOCH.date():
        raise OverflowError(f"{number} seconds is not a time of day")
    return value.date() if python_type is date else value.time() if python_type is time else value


def matches_value(clause: WhereClause, value: object, dtype: Type) -> bool:
    """Return whether `clause`, on a column of `dtype`, selects `value`. None is a missing value."""
    if not clause.is_ordered:
        return (value in clause.values) != clause.is_exclusion
    operands = [None if each is None else parse_where_value(str(each), dtype) for each in (value, *clause.values)]
    return len(operands) == 2 and None not in operands and ORDERING_OPERATORS[clause.comparator](*operands)


def have_common_value(clauses: list[WhereClause], dtype: Type) -> bool:
    """Return whether any value of `dtype`, including a missing one, satisfies all of the valid `clauses`."""
    if dtype == Type.STR:
        candidates = [None, *(value for clause in clauses for value in clause.values)]
        return any(all(matches_value(clause, value, dtype) for clause in clauses) for value in candidates)
    lower, upper = map(_to_ordinal, _VALUE_RANGES[dtype.descriptor.python_type])
    for clause in clauses:
        bound = _to_ordinal(parse_where_value(clause.values[0], dtype))
        direction = -1 if clause.comparator in ("LT", "LE") else 1
        if clause.comparator in ("LT", "GT"):
            bound = math.nextafter(bound, direction * math.inf) if dtype == Type.FLOAT else bound + direction
        lower, upper = (lower, min(upper, bound)) if direction < 0 else (max(lower, bound), upper)
    return lower <= upper


def _to_ordinal(value: float | date | time) -> float:
    return to_sas_number(value) if isinstance(value, date | time) else value
