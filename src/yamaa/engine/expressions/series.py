"""The lengths and elements of the date ranges and lists with which records are expanded."""

import polars as pl

from yamaa.compiler.plan import series
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.vectors.vector import Vector
from yamaa.types import Type

_DAY = series.SECONDS_PER_UNIT["day"]
_MAX_EVERY = 2**40
"""Longer than any range in any unit, and small enough that its seconds fit in 64 bits."""


def _evaluate_range_length(node: series.RangeLength, context: EvaluationContext) -> Vector:
    start, end = context.evaluate_all([node.start, node.end])
    written, interval = _evaluate_interval(node, context)
    first, last = _to_seconds(start), _to_seconds(end)
    operands: dict[Expr | str, Vector] = {"start": start, "end": end}
    is_single = (interval == 0).fill_null(False)
    if node.frequency:
        message = "`frequency` is missing or has no fixed interval"
        hint = "Map it to a term such as QD, BID, Q8H, Q3D, Q2W or ONCE, or remove the record with `filter`."
    else:
        message, hint = "`every` is missing or less than 1", None
    condition = Condition.INVALID_DATE_RANGE
    context.record_error(interval.is_null(), condition, node, message, {"the value": written}, hint, lists_values=True)
    hint = "Supply one, as in COALESCE(EXENDT, EXSTDT), or remove the record with `filter`."
    is_open = first.is_null() | (last.is_null() & ~is_single)
    context.record_error(is_open, condition, node, "`start` or `end` is missing", operands, hint)
    context.record_error(last < first, condition, node, "`end` is before `start`", operands)
    span = last - first + (_DAY - 1 if node.start.dtype is Type.DATE else 0)  # a date includes its whole day
    length = (span // interval.clip(1) + 1).clip(0).fill_null(0)
    return Vector(length.zip_with(~is_single, is_single.cast(pl.Int64)))


def _evaluate_range_element(node: series.RangeElement, context: EvaluationContext) -> Vector:
    start, offset = context.evaluate(node.start), context.evaluate(node.index).series - 1
    seconds = _to_seconds(start) + offset * _evaluate_interval(node, context)[1]
    timestamps = (seconds * 1000).cast(pl.Datetime("ms"))
    return Vector(timestamps.cast(start.dtype))


def _evaluate_interval(node: series.DateRange, context: EvaluationContext) -> tuple[Vector, pl.Series]:
    """Return the value of `frequency` or `every`, and its seconds: 0 for a single dose, and null if it is invalid."""
    if node.frequency:
        terms, table = context.evaluate(node.frequency), series.HOURS_BY_FREQUENCY
        hours = terms.map_expression(lambda term: term.replace_strict(table, default=None, return_dtype=pl.Int64))
        return terms, hours.series * series.SECONDS_PER_UNIT["hour"]
    assert node.every
    every = context.evaluate(node.every)
    counts = every.map_expression(lambda count: pl.when(count > 0).then(count.clip(1, _MAX_EVERY)))
    return every, counts.series * series.SECONDS_PER_UNIT[node.unit]


def _to_seconds(values: Vector) -> pl.Series:
    return values.series.dt.epoch("s")


def _evaluate_list_element(node: series.ListElement, context: EvaluationContext) -> Vector:
    values = Vector.concat([Vector.repeat(constant.value, node.dtype, 1) for constant in node.values])
    return Vector(values.series).take((context.evaluate(node.index).series - 1).cast(pl.UInt32))


RULES: EvaluationRules = {
    series.RangeLength: _evaluate_range_length,
    series.RangeElement: _evaluate_range_element,
    series.ListElement: _evaluate_list_element,
}
