"""Comparisons and three-valued logic."""

__lazy_modules__ = ["yamaa.compiler.syntax.regex"]

import operator
from functools import reduce
from itertools import product

import polars as pl

from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Expr, get_comparable_types
from yamaa.compiler.syntax.regex import format_character_class, translate_pattern
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.vectors.group_ids import split_float_remainder
from yamaa.engine.vectors.union import split_union
from yamaa.engine.vectors.vector import ConstantVector, Vector, compute_elementwise
from yamaa.kernels.distinct import map_in_python
from yamaa.types import Type

_COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def compare_vectors(operator_symbol: str, left: Vector, right: Vector) -> Vector:
    test = _COMPARISONS[operator_symbol]
    if left.dtype == right.dtype:
        return compute_elementwise(test, left, right)
    # Polars would compare an int with a float as two floats, which is inexact beyond 2^53.
    (left, left_error), (right, right_error) = split_float_remainder(left), split_float_remainder(right)
    if not (left_error or right_error):
        return compute_elementwise(test, left, right)
    zero = Vector.repeat(0, Type.INT, left.height)
    exact = (left, right, left_error or zero, right_error or zero)
    return compute_elementwise(lambda a, b, da, db: pl.when(a == b).then(test(da, db)).otherwise(test(a, b)), *exact)


def compare_union_vectors(
    operator_symbol: str, left: Vector, right: Vector, node: Expr, context: EvaluationContext
) -> Vector:
    """Compare vectors whose type may vary by row. Record an error on the rows whose types are not comparable."""
    if not isinstance(left.dtype, pl.Struct) and not isinstance(right.dtype, pl.Struct):
        return compare_vectors(operator_symbol, left, right)
    results = [Vector.repeat(None, Type.BOOL, context.height)]
    for (dtype, left_member), (right_type, right_member) in product(
        split_union(left).items(), split_union(right).items()
    ):
        if right_type in get_comparable_types(dtype):
            results.append(compare_vectors(operator_symbol, left_member, right_member))
        else:
            both = ~left_member.null_mask & ~right_member.null_mask
            context.record_error(
                both, Condition.INCOMPATIBLE_INPUT_TYPE, node, f"{dtype} cannot be compared with {right_type}"
            )
    return compute_elementwise(pl.coalesce, *results)


def _combine_predicates(operator_symbol: str, operands: list[Vector]) -> Vector:
    return reduce(
        lambda a, b: compute_elementwise(operator.and_ if operator_symbol == "AND" else operator.or_, a, b), operands
    )


def _evaluate_comparison(node: operators.Comparison, context: EvaluationContext) -> Vector:
    return compare_union_vectors(
        node.operator, context.evaluate(node.left), context.evaluate(node.right), node, context
    )


def _evaluate_logic(node: operators.LogicalExpr, context: EvaluationContext) -> Vector:
    return _combine_predicates(node.operator, context.evaluate_all(node.operands))


def _evaluate_not(node: operators.Not, context: EvaluationContext) -> Vector:
    return compute_elementwise(operator.invert, context.evaluate(node.operand))


def _evaluate_is_missing(node: operators.IsMissing, context: EvaluationContext) -> Vector:
    return Vector(context.evaluate(node.operand).null_mask)


def _evaluate_in(node: operators.In, context: EvaluationContext) -> Vector:
    operand, items = context.evaluate(node.operand), context.evaluate_all(node.items)
    constants = [
        item for item in items if isinstance(item, ConstantVector) and item.is_complete and item.dtype == operand.dtype
    ]
    if len(constants) < 4:
        return _combine_predicates("OR", [compare_union_vectors("=", operand, item, node, context) for item in items])
    constant_set = set(constants)
    members = pl.concat([item.scalar for item in constants]).implode()
    others = [compare_union_vectors("=", operand, item, node, context) for item in items if item not in constant_set]
    return _combine_predicates("OR", [compute_elementwise(lambda values: values.is_in(members), operand), *others])


def _evaluate_between(node: operators.Between, context: EvaluationContext) -> Vector:
    operand = context.evaluate(node.operand)
    ends = {">=": node.lower, "<=": node.upper}
    return _combine_predicates(
        "AND",
        [compare_union_vectors(test, operand, context.evaluate(end), node, context) for test, end in ends.items()],
    )


def _evaluate_like(node: operators.Like, context: EvaluationContext) -> Vector:
    text, pattern = context.evaluate(node.operand), context.evaluate(node.pattern)
    (regex,) = pattern.map_distinct(
        lambda patterns: [map_in_python(patterns, lambda p: _translate_like_pattern(p, node.escape), pl.String())]
    )
    if isinstance(regex, ConstantVector) and regex.is_complete:
        return text.map_expression(lambda values: values.str.contains(regex.scalar[0]))
    dangling = regex.null_mask & ~pattern.null_mask & ~text.null_mask
    context.record_error(
        dangling,
        Condition.INVALID_EXPRESSION,
        node,
        "the pattern ends in its escape character",
        {node.pattern: pattern},
    )
    return compute_elementwise(lambda values, patterns: values.str.contains(patterns), text.series, regex.series)


def _translate_like_pattern(pattern: str, escape: str) -> str | None:
    fragments, chars = [], iter(pattern)
    for char in chars:
        if char in "%_" and char != escape:
            fragments.append(".*" if char == "%" else ".")
        elif literal := next(chars, None) if char == escape else char:
            fragments.append(format_character_class([(ord(literal), ord(literal))]))
        else:
            return None
    return rf"(?s)\A{''.join(fragments)}\z"


def _evaluate_contains(node: operators.Contains, context: EvaluationContext) -> Vector:
    return context.evaluate(node.operand).map_expression(
        lambda values: values.str.contains(translate_pattern(node.pattern).rust_pattern)
    )


RULES: EvaluationRules = {
    operators.Comparison: _evaluate_comparison,
    operators.LogicalExpr: _evaluate_logic,
    operators.Not: _evaluate_not,
    operators.IsMissing: _evaluate_is_missing,
    operators.In: _evaluate_in,
    operators.Between: _evaluate_between,
    operators.Like: _evaluate_like,
    operators.Contains: _evaluate_contains,
}
