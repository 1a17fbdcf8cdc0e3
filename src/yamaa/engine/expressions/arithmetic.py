"""The operators and functions of formulas."""

__lazy_modules__ = ["numpy", "statistics", "yamaa.engine.expressions.predicates"]

import math
import operator
from collections.abc import Callable
from statistics import NormalDist
from typing import cast

import numpy as np
import polars as pl

from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.predicates import compare_vectors
from yamaa.engine.vectors.union import set_null_unless
from yamaa.engine.vectors.vector import ConstantVector, Vector, compute_elementwise, compute_elementwise_all
from yamaa.kernels.config import get_config
from yamaa.kernels.distinct import map_in_python
from yamaa.kernels.numbers import divide_exactly, normalize_floats, round_half_away, round_significant
from yamaa.types import Type

ContextColumns = dict[Expr | str, Vector]

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ZERO_DIVISOR_HINT = "Write NULLIF(divisor, 0) to get a missing value instead."


def _compute_normal_quantile(p: float) -> float:
    return NormalDist().inv_cdf(p)


_UNARY_FUNCTIONS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "CEIL": lambda x: normalize_floats(x.ceil()),
    "FLOOR": pl.Expr.floor,
    "TRUNC": lambda x: normalize_floats(x.abs().floor() * x.sign()),
    "SQRT": pl.Expr.sqrt,
    "LN": pl.Expr.log,
    "EXP": lambda x: normalize_floats(x.exp()),
}
_PYTHON_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "LOG10": math.log10,  # Polars divides by ln 10, so LOG10(1000) would be below 3
    "NORM_CDF": lambda x: 0.5 * math.erfc(-x / math.sqrt(2)),
    "NORM_INV": _compute_normal_quantile,
}
_DOMAINS: dict[str, tuple[Callable[[pl.Expr], pl.Expr], Condition, str]] = {
    "SQRT": (lambda x: x < 0, Condition.SQRT_OF_NEGATIVE, "a negative number"),
    "LN": (lambda x: x <= 0, Condition.LN_OF_NONPOSITIVE, "a number that is not positive"),
    "LOG10": (lambda x: x <= 0, Condition.LN_OF_NONPOSITIVE, "a number that is not positive"),
    "NORM_INV": (lambda x: (x <= 0) | (x >= 1), Condition.INVALID_PROBABILITY, "a number that is not between 0 and 1"),
}


def _evaluate_arithmetic(node: operators.Arithmetic, context: EvaluationContext) -> Vector:
    left, right = context.evaluate(node.left), context.evaluate(node.right)
    context_columns: ContextColumns = {node.left: left, node.right: right}
    if node.operator == "/":
        _check_zero_divisor(node, context, left, right, context_columns)
        return compute_elementwise(lambda a, b: normalize_floats(divide_exactly(a, b)), left, right)
    apply = _OPERATORS[node.operator]
    if node.dtype is Type.INT:
        return _compute_checked_int64(node, context, apply, [left, right], context_columns)
    return compute_elementwise(
        lambda a, b: normalize_floats(apply(a.cast(pl.Float64), b.cast(pl.Float64))), left, right
    )


def _evaluate_sign(node: operators.UnaryArithmetic, context: EvaluationContext) -> Vector:
    operand = context.evaluate(node.operand)
    if node.operator == "+":
        return operand
    if node.dtype is Type.INT:
        return _compute_checked_int64(node, context, lambda x: x * -1, [operand], {node.operand: operand})
    return compute_elementwise(lambda x: normalize_floats(-x), operand)


def _evaluate_call(node: operators.Call, context: EvaluationContext) -> Vector:
    function, arguments = node.function, context.evaluate_all(node.arguments)
    context_columns: ContextColumns = dict(zip(node.arguments, arguments, strict=True))
    if function in _FUNCTION_RULES:
        return _FUNCTION_RULES[function](node, context, arguments, context_columns)
    x = compute_elementwise(lambda x: x.cast(pl.Float64), *arguments)
    if function in _DOMAINS:
        is_outside_domain, condition, message = _DOMAINS[function]
        is_invalid, x = compute_elementwise_all(
            lambda x: [is_outside_domain(x), pl.when(~is_outside_domain(x)).then(x)], x
        )
        context.record_error(
            is_invalid,
            condition,
            node,
            f"the argument of {function} is {message}",
            context_columns,
            "Exclude these rows with a `case`.",
        )
    if function in _PYTHON_FUNCTIONS:
        dictionary, index = x.get_dictionary()
        return Vector(map_in_python(dictionary.series, _PYTHON_FUNCTIONS[function], pl.Float64())).take(index)
    return compute_elementwise(_UNARY_FUNCTIONS[function], x)


def _evaluate_abs(
    node: operators.Call, context: EvaluationContext, arguments: list[Vector], context_columns: ContextColumns
) -> Vector:
    if node.dtype is Type.INT:
        return _compute_checked_int64(node, context, pl.Expr.abs, arguments, context_columns)
    return compute_elementwise(pl.Expr.abs, *arguments)


def _evaluate_mod(
    node: operators.Call, context: EvaluationContext, arguments: list[Vector], context_columns: ContextColumns
) -> Vector:
    """The result has the sign of the dividend. Polars' `%` has the sign of the divisor."""
    _check_zero_divisor(node, context, arguments[0], arguments[1], context_columns)
    if node.dtype is Type.INT:
        wide_operands = (compute_elementwise(lambda x: x.cast(pl.Int128), argument) for argument in arguments)
        return compute_elementwise(lambda a, b: (a.abs() % b.abs() * a.sign()).cast(pl.Int64), *wide_operands)
    with np.errstate(invalid="ignore"):
        exact = np.fmod(*(argument.series.cast(pl.Float64).to_numpy() for argument in arguments))
    return compute_elementwise(normalize_floats, pl.Series(exact))


def _evaluate_nullif(
    node: operators.Call, context: EvaluationContext, arguments: list[Vector], context_columns: ContextColumns
) -> Vector:
    result = set_null_unless(arguments[0], ~compare_vectors("=", *arguments).true_mask)
    return compute_elementwise(lambda x: x.cast(pl.Float64), result) if node.dtype is Type.FLOAT else result


def _evaluate_power(
    node: operators.Call, context: EvaluationContext, arguments: list[Vector], context_columns: ContextColumns
) -> Vector:
    # Expand constants: Polars rewrites a constant exponent as repeated multiplication, which is less exact.
    x, y = (argument.series.cast(pl.Float64) for argument in arguments)
    undefined = ((x == 0) & (y < 0)) | ((x < 0) & (y != y.floor()))
    context.record_error(undefined, Condition.INVALID_POWER, node, "POWER has no real result", context_columns)
    exact = compute_elementwise(
        lambda x, y: pl.when(y == 2).then(x * x).when((y == 0.5) & (x > 0)).then(x.sqrt()).otherwise(x**y), x, y
    )
    return compute_elementwise(normalize_floats, exact)


def _evaluate_round(
    node: operators.Call, context: EvaluationContext, arguments: list[Vector], context_columns: ContextColumns
) -> Vector:
    return arguments[0].map_distinct(lambda values: [round_half_away(values, _get_digits_argument(node))])[0]


def _evaluate_signif(
    node: operators.Call, context: EvaluationContext, arguments: list[Vector], context_columns: ContextColumns
) -> Vector:
    return arguments[0].map_distinct(lambda values: [round_significant(values, _get_digits_argument(node))])[0]


def _get_digits_argument(node: operators.Call) -> int:
    argument = node.arguments[-1]
    return int(str(argument.value)) if len(node.arguments) == 2 and isinstance(argument, Constant) else 0


_FUNCTION_RULES = {
    "ABS": _evaluate_abs,
    "MOD": _evaluate_mod,
    "NULLIF": _evaluate_nullif,
    "POWER": _evaluate_power,
    "ROUND": _evaluate_round,
    "SIGNIF": _evaluate_signif,
}


def _check_zero_divisor(
    node: Expr, context: EvaluationContext, dividend: Vector, divisor: Vector, context_columns: ContextColumns
) -> None:
    by_zero = compute_elementwise(lambda a, b: (b == 0) & a.is_not_null(), dividend, divisor)
    context.record_error(
        by_zero, Condition.DIVISION_BY_ZERO, node, "the divisor is zero", context_columns, _ZERO_DIVISOR_HINT
    )


def _fits_int32(integers: Vector) -> bool:
    values = integers.scalar if isinstance(integers, ConstantVector) else integers.get_dictionary()[0].series
    return all(abs(cast(int, bound or 0)) < 2**31 for bound in (values.min(), values.max()))


def _compute_checked_int64(
    node: Expr,
    context: EvaluationContext,
    compute: Callable[..., pl.Expr],
    operands: list[Vector],
    context_columns: ContextColumns,
) -> Vector:
    """Evaluate `compute` in Int128 and report results outside Int64, where Polars would wrap silently.

    `compute` is a sum, difference or product of at most two operands, so 32-bit operands cannot overflow.
    """
    if context.height > get_config().min_parallel_rows and all(map(_fits_int32, operands)):
        return compute_elementwise(lambda *columns: compute(*(x.cast(pl.Int64) for x in columns)), *operands)

    def narrow(*columns: pl.Expr) -> list[pl.Expr]:
        narrowed = (exact := compute(*(x.cast(pl.Int128) for x in columns))).cast(pl.Int64, strict=False)
        return [narrowed, narrowed.is_null() & exact.is_not_null()]

    result, overflow = compute_elementwise_all(narrow, *operands)
    message = "the integer result does not fit in 64 bits"
    context.record_error(
        overflow,
        Condition.INTEGER_OVERFLOW,
        node,
        message,
        context_columns,
        "Multiply by 1.0 to use floats.",
    )
    return result


RULES: EvaluationRules = {
    operators.Arithmetic: _evaluate_arithmetic,
    operators.UnaryArithmetic: _evaluate_sign,
    operators.Call: _evaluate_call,
}
