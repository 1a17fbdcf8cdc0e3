"""Window functions."""

from collections.abc import Iterator
from dataclasses import field
from typing import Annotated, Literal

from yamaa.compiler.model.ops.base import Operation, OrderTerm, Ties
from yamaa.compiler.syntax.document import LocatedStr
from yamaa.compiler.syntax.node import Expr, Guard, GuardTest, Node, Operand, OperandRows, Ordered, Predicate
from yamaa.diagnostics import Condition, Diagnostic
from yamaa.types import Type


class Window(Node):
    """Groups of rows in an order. A row outside `filter` gives no value to others and receives none."""

    group_by: list[Ordered] = field(default_factory=list)
    order_by: list[OrderTerm] = field(default_factory=list)
    filter: Predicate | None = None
    ties: Ties | None = None


class WindowFunction(Operation):
    """An operation over a window, which is written inline or declared in `windows`."""

    is_elementwise = False
    can_fail = False
    window: Window | LocatedStr | None = None

    def get_operands(self) -> list[Operand]:
        window = self.resolved_window
        passing = Guard(window.filter, GuardTest.TRUE) if window.filter else None
        return [
            *(Operand(node, None, OperandRows.WINDOW) for node in window.get_children()),
            *(Operand(node, passing, OperandRows.WINDOW) for node in self.get_children() if node is not window),
        ]

    @property
    def resolved_window(self) -> Window:
        assert isinstance(self.window, Window), "the binder resolves a named window"
        return self.window

    def validate(self) -> Iterator[Diagnostic]:
        if not self.resolved_window.order_by:
            yield self.make_diagnostic(
                Condition.WINDOW_ORDER_BY_REQUIRED, f"{self.keyword} requires a window with `order_by`", "window"
            )


class RowNumber(WindowFunction, keyword="row_number"):
    """The row's position in its group, from 1."""

    return_type = Type.INT


class Rank(WindowFunction, keyword="rank"):
    """The row's rank in its group. Tied rows share one: 1, 1, 3 in `competition`, and 1, 1, 2 if `dense`."""

    return_type = Type.INT
    method: Literal["competition", "dense"] = "competition"


class RowValue(WindowFunction, keyword="row_value"):
    """The source on the row that is `offset` rows later in the group; a negative offset is earlier."""

    source: Expr
    offset: int

    def infer_type(self) -> Type:
        return self.source.dtype

    def validate(self) -> Iterator[Diagnostic]:
        yield from super().validate()
        if not self.offset:
            yield self.make_diagnostic(
                Condition.ZERO_OFFSET, "`offset` is 0, which is the current row", "offset", "Read the source directly."
            )


class CarryForward(WindowFunction, keyword="locf"):
    """The last value of the source at or before the row; strictly before, without `include_current`."""

    source: Expr
    include_current: bool = True

    def infer_type(self) -> Type:
        return self.source.dtype


class BaselineFlag(WindowFunction, keyword="baseline_flag"):
    """Y on the group's last row that has a source and a date on or before the reference. A tie stops the run."""

    return_type = Type.STR
    can_fail = True
    source: Expr
    date: Annotated[Expr, Type.TEMPORAL]
    reference: Annotated[Expr, Type.TEMPORAL]
    inclusive: bool = True

    def validate(self) -> Iterator[Diagnostic]:
        if not self.date.dtype & self.reference.dtype:
            yield self.make_diagnostic(
                Condition.INCOMPATIBLE_INPUT_TYPE, "`date` and `reference` must have the same type", "reference"
            )
        first = self.resolved_window.order_by[0]
        if first.direction != "asc" or repr(first.variable) != repr(self.date):
            yield first.make_diagnostic(
                Condition.VALUE_NOT_PERMITTED,
                "the first `order_by` term of baseline_flag must be its `date`, ascending",
            )
