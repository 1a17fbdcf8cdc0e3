"""Findings about floats: comparisons that rounding error decides, and results that overflow."""

__lazy_modules__ = ["yamaa.engine.analysis.decisions", "yamaa.engine.expressions.predicates"]

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby
from operator import or_
from typing import NamedTuple, cast

import polars as pl

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.ops.base import Keep
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.comparisons import COMPARING_CLASSES, JoinComparison, find_comparisons, find_join_comparisons
from yamaa.engine.analysis.decisions import find_decided_rows
from yamaa.engine.analysis.float_origins import FloatOrigins
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.executor import Executor
from yamaa.engine.expressions.predicates import compare_vectors
from yamaa.engine.log import RowError
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.config import get_config
from yamaa.kernels.series import make_constant_series
from yamaa.types import Type

RELATIVE_TOLERANCE = 1e-12
"""Two floats within this relative distance are assumed to represent the same decimal number."""
SAFE_MAGNITUDE = 1e30
"""No formula of ten or fewer numbers between this and its reciprocal can overflow, without POWER or EXP."""
_DECIMAL_SCALE = 1e6
_ROUNDING_OFFSET = 1.5 * 2**52
"""Adding and then subtracting it rounds a float to an integer."""


class _EvaluatedComparison(NamedTuple):
    left: Expr
    symbol: str
    right: Expr
    values: list[Vector] | None


def detect_float_noise(site: EvaluationSite, origins: FloatOrigins, *, is_guard: bool) -> Iterator[RowError]:
    """With `is_guard`, examine the comparisons of computed floats outside checks, and otherwise all the others."""

    if not isinstance(site.node, COMPARING_CLASSES):
        return

    def is_examined(pairs: Iterable[tuple[Expr, Expr]]) -> bool:
        operands = [operand for pair in pairs if _is_float_comparison(*pair) for operand in pair]
        return bool(operands) and is_guard == (origins.is_computed(*operands) and not site.is_in_check)

    local = [each for each in find_comparisons(site.node) if _is_float_comparison(each[0], each[2])]
    if is_examined((left, right) for left, _, right in local):
        compared = [_EvaluatedComparison(*each, site.evaluate_operands(each[0], each[2])) for each in local]
        yield from _report_float_noise(site, compared, is_local=True)
    joined = (each for each in find_join_comparisons(site.node) if is_examined([(each.right, each.left)]))
    for node, group in groupby(joined, lambda each: each.node):
        compared = [
            _EvaluatedComparison(each.right, each.symbol, each.left, _find_near_equal_values(site, each))
            for each in group
        ]
        yield from _report_float_noise(site.with_node(node), compared, is_local=False)


def _is_float_comparison(left: Expr, right: Expr) -> bool:
    return Type.FLOAT in (left.dtype, right.dtype) and not (left.dtype.is_union or right.dtype.is_union)


def _report_float_noise(
    site: EvaluationSite, compared: list[_EvaluatedComparison], *, is_local: bool
) -> Iterator[RowError]:
    """Yield at most one finding for all the comparisons of the site's node. `is_local` is false across a join."""
    masks, context_columns = [], dict[str, Vector]()
    for number, (left, symbol, right, values) in enumerate(compared, 1):
        if not values:
            continue
        names = "the left side", f"side {number + 1}" if compared[1:] else "the right side"
        sides = zip((left, right), names, values, strict=True)
        context_columns |= {
            _get_operand_label(node, name): each for node, name, each in sides if not isinstance(node, Constant)
        }
        if _has_close_values(site, *values) and (near := compute_elementwise(_is_same_decimal, *values)).any():
            masks.append(near.true_mask & (compare_vectors(symbol, *values).true_mask != (symbol in ("=", "<=", ">="))))
    if not masks:
        return
    mask = reduce(or_, masks)
    if is_local and isinstance(site.node, operators.BooleanExpr):
        if not (result := site.evaluate_operands(site.node)):
            return
        mask = find_decided_rows(site, result[0].series ^ mask)
    message = "floating-point rounding error decides this comparison"
    yield from site.report_warning(mask, Condition.FLOAT_NOISE, message, context_columns, _make_hint(site, compared))


def _make_hint(site: EvaluationSite, compared: list[_EvaluatedComparison]) -> str:
    """Rewrite the user's own expression. No number of significant digits turns a tiny residue into 0."""
    operands = [operand for each in compared for operand in (each.left, each.right)]
    is_zero = any(isinstance(each, Constant) and each.value == 0 for each in operands)

    def format_rounded(value: Expr) -> str:
        text = format_operand(value)
        is_exact = isinstance(value, Constant) or value.dtype is not Type.FLOAT
        return text if is_exact else f"SIGNIF({text}, 12)"

    match node := site.node:
        case operators.Comparison():
            rewritten = f"{format_rounded(node.left)} {node.operator} {format_rounded(node.right)}"
        case operators.Between():
            rewritten = "{} BETWEEN {} AND {}".format(*map(format_rounded, (node.operand, node.lower, node.upper)))
        case operators.In():
            rewritten = f"{format_rounded(node.operand)} IN ({', '.join(map(format_rounded, node.items))})"
        case nodes.EquiJoinKey():
            rewritten = f'key: {{{format_operand(node.right).rpartition(".")[2]}: "{format_rounded(node.left)}"}}'
        case nodes.RangeCondition():
            rewritten = f'value: "{format_rounded(node.value)}"'
        case _:
            rewritten = f'source: "{format_rounded(operands[0])}"'
    hint = f"Round to the intended precision: {rewritten}."
    if isinstance(node, nodes.EquiJoinKey | nodes.RangeCondition):
        hint += " Round a computed field of the records likewise."
    return hint + " Where the result should be 0, use ROUND(..., 10) instead." * is_zero


def format_operand(value: Expr) -> str:
    """Return `value` as a formula for a hint, or an ellipsis if it is an operation."""
    if isinstance(value, nodes.OuterReference | nodes.UnionExtract):
        return format_operand(value.value)
    if isinstance(value, operators.NumericExpr):
        return value.location.get_text() or "..."
    return format_expression(value).replace("the value", "...")


def _find_near_equal_values(site: EvaluationSite, comparison: JoinComparison) -> list[Vector] | None:
    """Return, for each left row, a matching right value with the same 12 significant digits, and the left value."""
    if not (sides := site.evaluate_join_sides(comparison)):
        return None
    context, (left_values, right_values) = site.context, sides

    def find_value(mask: pl.Series, keep: Keep) -> pl.Series:
        matches = comparison.find_matches(
            context,
            mask,
            _round_to_significant_digits(comparison.right),
            _round_to_significant_digits(comparison.left),
            keep,
        )
        return right_values.gather(matches.record_index).cast(pl.Float64)

    def find_values() -> Vector:
        if not len(near_duplicates := _find_near_duplicates(left_values, right_values)):
            return Vector.repeat(None, Type.FLOAT, context.height)
        mask = left_values.series.cast(pl.Float64).is_in(near_duplicates.implode())
        if comparison.symbol not in ("=", "<>"):  # noise matters on only one side of the row's value
            return Vector(find_value(mask, "first" if comparison.symbol in ("<", ">=") else "last"))
        lowest = find_value(mask, "first")
        return Vector(lowest.zip_with(lowest.ne_missing(left_values.series), find_value(mask, "last")))

    return [
        context.memoize(("near_equal_values", comparison.cache_key, context.execution.self_rows), find_values),
        left_values,
    ]


def _find_near_duplicates(*sides: Vector) -> pl.Series:
    """Return the distinct values of both sides that equal another one when rounded to 12 significant digits."""
    left_values, right_values = (side.get_dictionary()[0].series.cast(pl.Float64) for side in sides)
    right_values = right_values.unique()
    left_values = left_values.filter(left_values.cast(pl.Float32).is_in(right_values.cast(pl.Float32).implode()))
    both = pl.concat([left_values, right_values]).unique()
    return both.filter(both.round_sig_figs(12).is_duplicated())


def _round_to_significant_digits(value: Expr) -> Expr:
    digit_count = Constant(value=12, dtype=Type.INT, location=value.location)
    return operators.Call(function="SIGNIF", arguments=[value, digit_count], dtype=Type.FLOAT, location=value.location)


def _has_close_values(site: EvaluationSite, left: Vector, right: Vector) -> bool:
    """A cheap pre-filter for `_is_same_decimal`: it may give false positives, but no false negatives."""
    sizes = right.get_dictionary()[0].series
    tolerance = RELATIVE_TOLERANCE * (1 + max(abs(cast(float, end or 0)) for end in (sizes.min(), sizes.max())))
    if tolerance < 0.1 / _DECIMAL_SCALE and all(_is_short_decimal(site, each) for each in (right, left)):
        return False
    return compute_elementwise(
        lambda a, b: (a.cast(pl.Float64) - b).abs().is_between(0, tolerance, closed="right"), left, right
    ).any()


def _is_short_decimal(site: EvaluationSite, values: Vector) -> bool:
    """Return whether all `values` have at most 6 decimals, as collected data do. No two such numbers are close."""

    def has_only_short(numbers: pl.Series) -> bool:
        scale = make_constant_series(_DECIMAL_SCALE, pl.Float64, len(numbers))  # Division by a constant is inexact.
        return ((numbers * _DECIMAL_SCALE + _ROUNDING_OFFSET - _ROUNDING_OFFSET) / scale == numbers).all()

    def test_slices() -> bool:
        numbers, size = values.get_dictionary()[0].series, get_config().slice_rows // 4 + 1
        return all(has_only_short(numbers.slice(start, size)) for start in range(0, len(numbers), size))

    return values.dtype != pl.Float64 or site.context.memoize(("short_decimal", values), test_slices)


def _is_same_decimal(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """Test whether two unequal floats probably represent the same decimal number."""
    a, b = a.cast(pl.Float64), b.cast(pl.Float64)
    gap, are_integers = (a - b).abs(), (a == a.floor()) & (b == b.floor())
    residue = ((a == 0) | (b == 0)) & is_cancellation_residue(gap)
    return (gap > 0) & ~are_integers & ((gap <= RELATIVE_TOLERANCE * b.abs()) | residue)


def is_cancellation_residue(magnitude: pl.Expr) -> pl.Expr:
    """The residue of a cancellation has few significant bits, unlike a number that is really small."""
    scaled = magnitude * 2.0**64
    return (magnitude > 0) & (magnitude <= RELATIVE_TOLERANCE) & (scaled == scaled.floor())


def detect_float_overflow(site: EvaluationSite, executor: Executor) -> Iterator[RowError]:
    match node := site.node:
        case operators.Arithmetic(dtype=Type.FLOAT) if _may_overflow(node, executor):
            operands = [node.left, node.right]
        case operators.Call(function="EXP" | "POWER"):
            operands = node.arguments
        case nodes.AggregateCall(function="SUM" | "MEAN" | "VARIANCE" | "STDDEV") if _may_overflow(
            node.argument, executor
        ):
            operands = [node.replace(function="COUNT", dtype=Type.INT)]
        case _:
            return
    if values := site.evaluate_operands(node, *operands):
        result, *operand_values = values
        has_null_operand = reduce(or_, (each.null_mask for each in operand_values))
        context_columns = {
            _get_operand_label(operand, f"operand {i + 1}"): operand_values[i]
            for i, operand in enumerate(operands)
            if not isinstance(operand, Constant)
        }
        if isinstance(node, nodes.AggregateCall):
            has_null_operand, context_columns = (operand_values[0].series < 2).fill_null(True), {}
        message = "the result overflows to a missing value"
        yield from site.report_warning(
            result.null_mask & ~has_null_operand,
            Condition.FLOAT_OVERFLOW,
            message,
            context_columns,
            "Check the operands' units.",
        )


def _may_overflow(value: Expr, executor: Executor) -> bool:
    assert executor.rows
    parts = [*value.walk()]
    divides = any(isinstance(node, operators.Arithmetic) and node.operator == "/" for node in parts)
    for node in parts:
        match node:
            case operators.Call(function="EXP" | "POWER") | nodes.FunctionCall():
                return True
            case Constant(value=float(number)) if number and not 1 / SAFE_MAGNITUDE < abs(number) < SAFE_MAGNITUDE:
                return True
            case nodes.ColumnRef(dtype=Type.FLOAT) if _is_extreme(
                executor.rows.values[node.name], executor, divides=divides
            ):
                return True
            case nodes.FieldRef(dtype=Type.FLOAT):
                batch = executor.execution.relations.get(node.relation)
                if not batch or _is_extreme(batch.values[node.key], executor, divides=divides):
                    return True
    return False


def _is_extreme(values: Vector, executor: Executor, *, divides: bool) -> bool:
    """Return whether `values` has a huge number or, in a formula that `divides`, a tiny one."""
    assert executor.rows
    memo, numbers, tiny = executor.rows.memo, values.get_dictionary()[0].series, 1 / SAFE_MAGNITUDE
    if ("range", values) not in memo:
        memo["range", values] = numbers.min() or 0, numbers.max() or 0
    minimum, maximum = memo["range", values]
    if max(-minimum, maximum) > SAFE_MAGNITUDE:
        return True
    if not divides or minimum >= tiny:
        return False
    if ("tiny", values) not in memo:
        memo["tiny", values] = ((numbers < tiny) & (numbers > -tiny) & (numbers != 0)).any()
    return bool(memo["tiny", values])


def _get_operand_label(node: Expr, default_label: str) -> str:
    return (
        format_expression(node)
        if isinstance(node, nodes.ColumnRef | nodes.FieldRef | nodes.LookupField)
        else default_label
    )
