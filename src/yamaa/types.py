"""The types of the language, and one descriptor for each column type. This module never imports Polars."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from enum import Flag, auto
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

NUMBER_PATTERN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
"""The text that converts to a number."""
NON_FINITE_SPELLINGS = [
    *(sign + word for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")),
    ".nan", ".NaN", ".NAN",
]  # fmt: skip
"""The text that converts to a missing number."""
MINUTE_PRECISION = 5
"""The number of collected components of a datetime that is written without seconds."""


class Type(Flag):
    """The set of types that an expression's value can have. Every type admits a missing value.

    A column has exactly one type. An expression may have several, as a `case` can give text on one
    row and a number on the next, or none, as `NULL` has.
    """

    NULL = 0
    STR = auto()
    INT = auto()
    FLOAT = auto()
    DATE = auto()
    DATETIME = auto()
    TIME = auto()
    BOOL = auto()
    UNKNOWN = auto()
    """Combined with ANY for a field of a file that does not exist yet. Such a plan is checked but never run."""

    NUMBER = INT | FLOAT
    TEMPORAL = DATE | DATETIME
    """The types that have a calendar date."""
    CHRONOLOGICAL = TEMPORAL | TIME
    """The types that order by time and whose text is ISO 8601."""
    ANY = STR | NUMBER | CHRONOLOGICAL
    """Every column type."""

    # `Flag` implements these in Python, and the binder and the engine call them for every node.
    __hash__ = object.__hash__
    if not TYPE_CHECKING:
        __and__, __or__, __invert__ = cache(Flag.__and__), cache(Flag.__or__), cache(Flag.__invert__)
        __contains__, __bool__, __len__ = cache(Flag.__contains__), cache(Flag.__bool__), cache(Flag.__len__)

    @classmethod
    def from_name(cls, name: str) -> Type:
        """The type that a specification calls `name`."""
        return cls[name.upper()]

    @classmethod
    def from_value(cls, value: object) -> Type:
        """The type of a Python value. It is NULL for None, and for a class that the language lacks."""
        return _TYPES_BY_CLASS.get(type(value), cls.NULL)

    @property
    def is_union(self) -> bool:
        return len(self) > 1

    @property
    def descriptor(self) -> TypeDescriptor:
        """Raises TypeError unless this is exactly one column type."""
        if self not in COLUMN_TYPES:
            raise TypeError(f"expected one column type, but found {self}")
        return COLUMN_TYPES[self]

    @property
    def chronological(self) -> ChronologicalDescriptor:
        """Raises TypeError unless this is exactly one type whose text is ISO 8601."""
        if not isinstance(descriptor := self.descriptor, ChronologicalDescriptor):
            raise TypeError(f"expected {Type.CHRONOLOGICAL}, but found {self}")
        return descriptor

    @property
    def temporal(self) -> TemporalDescriptor:
        """Raises TypeError unless this is exactly one type with a calendar date."""
        if not isinstance(descriptor := self.descriptor, TemporalDescriptor):
            raise TypeError(f"expected {Type.TEMPORAL}, but found {self}")
        return descriptor

    def __str__(self) -> str:
        return " or ".join(str(member.name).lower() for member in self) or "null"


class TypeDescriptor(Struct, frozen=True):
    """The properties of a column type that do not depend on a file format."""

    name: str
    python_type: type
    convertible_from: Type
    """The types of a derivation's result that can convert to a column of this type."""


class ChronologicalDescriptor(TypeDescriptor, frozen=True):
    """A type whose text is ISO 8601."""

    iso_pattern: re.Pattern[str]
    from_iso: Callable[[str], date | time]

    def parse_text(self, text: str) -> date | time | None:
        """The value of the ISO 8601 `text`, or None unless it is complete and valid."""
        try:
            return self.from_iso(text) if self.iso_pattern.fullmatch(text) else None
        except ValueError:
            return None


class TemporalDescriptor(ChronologicalDescriptor, frozen=True):
    """A type whose values are a whole number of epoch units (days or seconds) since 1970-01-01."""

    units_per_day: int
    ticks_per_unit: int
    """The physical integer that the engine stores for one epoch unit."""
    component_count: int
    """How many of year, month, day, hour, minute and second a value has."""
    difference_units: tuple[str, ...]
    """The units in which the difference of two values can be measured."""


COLUMN_TYPES: dict[Type, TypeDescriptor] = {
    Type.STR: TypeDescriptor("str", str, convertible_from=Type.ANY),
    Type.INT: TypeDescriptor("int", int, convertible_from=Type.STR | Type.NUMBER),
    Type.FLOAT: TypeDescriptor("float", float, convertible_from=Type.STR | Type.NUMBER),
    Type.DATE: TemporalDescriptor(
        "date",
        date,
        convertible_from=Type.STR | Type.DATE,
        units_per_day=1,
        ticks_per_unit=1,
        component_count=3,
        difference_units=("day", "week", "month", "year"),
        iso_pattern=re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"),
        from_iso=date.fromisoformat,
    ),
    Type.DATETIME: TemporalDescriptor(
        "datetime",
        datetime,
        convertible_from=Type.STR | Type.DATETIME,
        units_per_day=86_400,
        ticks_per_unit=1_000_000,
        component_count=6,
        difference_units=("second", "minute", "hour", "day"),
        iso_pattern=re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T(?!24)[0-9]{2}(:[0-9]{2}){1,2}"),
        from_iso=datetime.fromisoformat,
    ),
    Type.TIME: ChronologicalDescriptor(
        "time",
        time,
        convertible_from=Type.STR | Type.TIME,
        iso_pattern=re.compile(r"(?!24)[0-9]{2}(:[0-9]{2}){1,2}"),
        from_iso=time.fromisoformat,
    ),
}

_TYPES_BY_CLASS = {descriptor.python_type: dtype for dtype, descriptor in COLUMN_TYPES.items()} | {bool: Type.BOOL}


def make_type_mapping[V](mapping: dict[Type, V], covers: Type = Type.ANY) -> dict[Type, V]:
    """Return `mapping`, or raise TypeError if it lacks a type of `covers`.

    Call it at module level, so that a new column type fails on import in every table that omits it.
    """
    if missing_types := [str(dtype) for dtype in covers if dtype not in mapping]:
        raise TypeError(f"the type mapping has no entry for {', '.join(missing_types)}")
    return mapping
