"""The base class of operations, and the field types that they share."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Constant, Expr, Node, Ordered
from yamaa.compiler.syntax.operators import unite_types
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type

ColumnType = Literal["str", "int", "float", "date", "datetime", "time"]
Keep = Literal["first", "last"]
Ties = Literal["stored_order", "error"]
MissingBound = Literal["open", "skip"]
Closed = Literal["both", "left", "right", "neither"]
Key = list[LocatedStr] | dict[str, Ordered]
"""A join key: fields that equal the columns of the same names, or a mapping from each field to its value."""

HANDLERS = ("missing", "invalid", "unmapped", "no_match")
MAX_TEXT_LENGTH = 2**20
"""The maximum number of characters in a value that an operation builds."""


class Operation(Expr):
    """An expression written as a mapping of one key."""

    is_elementwise = True
    can_fail = True
    """An operation that cannot fail overrides this."""
    return_type: ClassVar[Type] = Type.NULL

    def __init_subclass__(cls, keyword: str = "", shorthand: str = "") -> None:
        super().__init_subclass__(keyword, shorthand)
        cls.handlers = tuple(name for name in HANDLERS if hasattr(cls, name))

    def infer_type(self) -> Type:
        return self.return_type | self.handler_types

    @property
    def handler_types(self) -> Type:
        """The types of the constants that the handlers substitute for the result."""
        return unite_types(*(getattr(self, handler) for handler in self.handlers))

    def validate_minimum(self, minimum: int, *fields: str) -> Iterator[Diagnostic]:
        for field in fields:
            if (value := getattr(self, field)) is not None and value < minimum:
                yield self.make_diagnostic(
                    Condition.INVALID_FIELD_TYPE, f"`{field}` must be {minimum} or more, but is {value}", field
                )

    def validate_text_length(self, *fields: str) -> Iterator[Diagnostic]:
        for field in fields:
            if (value := getattr(self, field) or 0) > MAX_TEXT_LENGTH:
                message = f"`{field}` must be at most {MAX_TEXT_LENGTH:,}, but is {value:,}"
                yield self.make_diagnostic(Condition.INVALID_SIZE, message, field)


class OrderTerm(Node, shorthand="variable"):
    """One sort term. Missing is lowest unless `nulls` is set; ties keep their order."""

    variable: Ordered
    direction: Literal["asc", "desc"] = "asc"
    nulls: Literal["first", "last"] | None = None

    @property
    def nulls_last(self) -> bool:
        return self.nulls == "last" if self.nulls else self.direction == "desc"

    def validate(self) -> Iterator[Diagnostic]:
        if isinstance(self.variable, Constant):
            yield self.make_diagnostic(
                Condition.INVALID_FIELD_TYPE, "an `order_by` term cannot be a constant", hint="Name a column."
            )


class Range(Node):
    """Keep the records whose `lower` and `upper` fields enclose `value`. `closed` says which ends are included."""

    value: Ordered
    lower: LocatedStr | None = None
    upper: LocatedStr | None = None
    closed: Closed = "both"
    missing_bound: MissingBound | None = None

    def validate(self) -> Iterator[Diagnostic]:
        if not self.lower and not self.upper:
            yield self.make_diagnostic(Condition.INVALID_FIELD_TYPE, "`between` requires `lower`, `upper` or both")


class Derivation(Node, shorthand="value"):
    """An expression, and what to write where its result does not convert to the column's type."""

    value: Expr
    unconvertible: Constant | None = None


class Binding(Node):
    """A derived field that is converted to a type."""

    type: ColumnType
    derivation: Derivation
    unconvertible: Constant | None = None
