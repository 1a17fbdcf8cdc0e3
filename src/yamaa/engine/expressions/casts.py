"""Casts from an expression's type to a column's type."""

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.vectors.union import CaseBranch, case_when, split_union
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.casts import cast_floats_to_ints, get_text_precision, parse_text, to_text
from yamaa.types import Type


def _evaluate_cast(node: nodes.Cast, context: EvaluationContext) -> Vector:
    source = context.evaluate(node.value)
    result, failed = cast_vector(source, node.dtype)
    if not node.unconvertible:
        hint = "Correct the data, or write derivation: {value: ..., unconvertible: null}."
        if node.dtype in Type.TEMPORAL:
            hint = f"Use to_date, impute or date_text for text that is not a complete ISO 8601 {node.dtype}."
        if node.dtype is Type.TIME:
            hint = "Write a time as hh:mm or hh:mm:ss, from 00:00 to 23:59:59."
        message = f"a value does not convert to {node.dtype}"
        context.record_error(
            failed, Condition.CONVERSION_FAILED, node, message, {node.value: source}, hint, lists_values=True
        )
        return result
    context.count_handler(node, "unconvertible", failed)
    if not failed.any():
        return result
    substitute, _ = cast_vector(context.evaluate(node.unconvertible), node.dtype)  # the binder has validated it
    return case_when([CaseBranch(failed.true_mask, substitute), CaseBranch(None, result)], node.dtype)


def _evaluate_union_extract(node: nodes.UnionExtract, context: EvaluationContext) -> Vector:
    source = context.evaluate(node.value)
    compatible = [
        cast_vector(member, node.dtype)[0]
        for dtype, member in split_union(source).items()
        if dtype == node.dtype or (dtype, node.dtype) == (Type.INT, Type.FLOAT)
    ]
    result = _coalesce_vectors(compatible, node.dtype, context.height)
    message = f"a value does not have the expected type {node.dtype}"
    context.record_error(
        result.null_mask & ~source.null_mask, Condition.INCOMPATIBLE_INPUT_TYPE, node, message, {node.value: source}
    )
    return result


def cast_vector(source: Vector, target_type: Type) -> tuple[Vector, Vector]:
    """Return `source` cast to `target_type`, and a mask of the rows on which the cast failed."""
    results = [_cast_single_type(member, dtype, target_type) for dtype, member in split_union(source).items()]
    failures = [failed for _, failed in results if failed] or [Vector.repeat(False, Type.BOOL, source.height)]
    failed = (
        compute_elementwise(lambda *masks: pl.any_horizontal(masks), *failures) if len(failures) > 1 else failures[0]
    )
    return _coalesce_vectors([result for result, _ in results], target_type, source.height), failed


def _cast_single_type(source: Vector, dtype: Type, target_type: Type) -> tuple[Vector, Vector | None]:
    if dtype == target_type:
        return source, None
    if not dtype & target_type.descriptor.convertible_from:
        return Vector.repeat(None, target_type, source.height), Vector(~source.null_mask)
    if target_type is Type.STR:
        return source.map_distinct(lambda values: [to_text(values)])[0], None
    if dtype is Type.INT:
        return source.map_expression(lambda values: values.cast(pl.Float64)), None
    result, failed = source.map_distinct(
        lambda values: parse_text(values, target_type) if dtype is Type.STR else cast_floats_to_ints(values)
    )
    if target_type is Type.DATETIME:
        (precision,) = source.map_distinct(lambda text: [get_text_precision(text)])
        result = result.with_precision(None if precision.null_mask.all() else precision)
    return result, failed


def _coalesce_vectors(alternatives: list[Vector], dtype: Type, height: int) -> Vector:
    """Merge `alternatives`, of which at most one is non-null on any row."""
    last = alternatives[-1] if alternatives else Vector.repeat(None, dtype, height)
    return case_when(
        [*(CaseBranch(~values.null_mask, values) for values in alternatives[:-1]), CaseBranch(None, last)], dtype
    )


RULES: EvaluationRules = {
    nodes.Cast: _evaluate_cast,
    nodes.UnionExtract: _evaluate_union_extract,
}
