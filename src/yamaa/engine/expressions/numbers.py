"""Operations on numbers."""

__lazy_modules__ = ["yamaa.engine.expressions.predicates"]

import polars as pl

from yamaa.compiler.model.ops import numbers
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.predicates import compare_vectors
from yamaa.engine.vectors.vector import Vector, compute_elementwise_all
from yamaa.kernels.numbers import (
    EXACT_POWERS,
    format_decimals,
    format_scaled_integers,
    round_half_away,
    scale_to_integers,
)
from yamaa.types import Type


def find_cut_intervals(node: numbers.Cut, source: Vector) -> pl.Series:
    """Return the index into `node.labels` of each value of `source`; null where the value is missing."""
    operator = ">=" if node.closed == "left" else ">"
    interval_index = (source.series != source.series).cast(pl.UInt32)
    for limit in node.breaks:
        limits = Vector.repeat(limit, Type.FLOAT, source.height)
        interval_index += compare_vectors(operator, source, limits).series.cast(pl.UInt32)
    return interval_index


def _evaluate_cut(node: numbers.Cut, context: EvaluationContext) -> Vector:
    source = context.evaluate(node.source)
    labels = Vector(pl.Series(node.labels)).take(find_cut_intervals(node, source))
    return context.apply_handlers(node, labels, missing=source.null_mask)


def _evaluate_round(node: numbers.Round, context: EvaluationContext) -> Vector:
    return context.evaluate(node.source).map_distinct(lambda values: [round_half_away(values, node.digits)])[0]


def _evaluate_decimal(node: numbers.Decimal, context: EvaluationContext) -> Vector:
    source = context.evaluate(node.source)
    text = (
        _format_distinct_decimals(source, node.decimals)
        or source.map_distinct(lambda values: [format_decimals(values, node.decimals)])[0]
    )
    text = text.map_expression(lambda x: x.str.pad_start(width)) if (width := node.width) else text
    return context.apply_handlers(node, text, missing=source.null_mask)


def _format_distinct_decimals(source: Vector, decimals: int) -> Vector | None:
    """Format each distinct rounded value once. Return None if any value needs exact arithmetic."""
    if decimals > EXACT_POWERS:
        return None
    units, is_inexact = compute_elementwise_all(lambda x: scale_to_integers(x, decimals), source)
    return (
        None
        if is_inexact.any()
        else units.to_range_encoded().map_distinct(lambda values: [format_scaled_integers(values, decimals)])[0]
    )


RULES: EvaluationRules = {
    numbers.Cut: _evaluate_cut,
    numbers.Round: _evaluate_round,
    numbers.Decimal: _evaluate_decimal,
}
