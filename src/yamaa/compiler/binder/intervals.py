"""Lowers `date + amount DAYS` to the `shift` operation."""

from typing import Any

from yamaa.compiler.model.ops.temporal import Shift
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.compiler.syntax.operators import Arithmetic, IntervalArithmetic
from yamaa.types import Type

_DAYS_PER_WEEK = 7


def lower_interval(node: IntervalArithmetic, source_type: Type) -> Shift:
    """Return the unbound `shift` that `node` denotes for a source of `source_type`."""
    factor, unit = (_DAYS_PER_WEEK, "day") if node.unit == "week" else (1, node.unit)
    amount = _multiply_amount(node.amount, -factor if node.operator == "-" else factor)
    # Before the headers are read, the type of a field may be unknown. The unit then suggests one.
    is_datetime = source_type is Type.DATETIME or (
        source_type is not Type.DATE and unit in ("second", "minute", "hour")
    )
    fields: dict[str, Any] = {"days": amount} if unit == "day" and not is_datetime else {"amount": amount, "unit": unit}
    return Shift(type="datetime" if is_datetime else "date", source=node.source, location=node.location, **fields)


def _multiply_amount(amount: Expr, factor: int) -> Expr:
    if factor == 1:
        return amount
    if isinstance(amount, Constant) and isinstance(amount.value, int | float):
        return amount.replace(value=amount.value * factor)
    left = Constant(value=factor, location=amount.location)
    return Arithmetic(operator="*", left=left, right=amount, location=amount.location)
