"""Calls of user-defined functions: the only rule that loops over rows in Python."""

import math
import sys
from collections.abc import Callable, Mapping
from datetime import datetime, time
from itertools import repeat
from typing import Any

import polars as pl

from yamaa.compiler.model.project import FunctionFile
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.udf.r_host import InvalidResultError
from yamaa.engine.vectors.group_ids import invert_index
from yamaa.engine.vectors.vector import Vector, get_polars_dtype


class FunctionCallError(Exception):
    """A failed call. `args` holds the condition and the message."""


def call_function(
    function: FunctionFile, implementation: Callable[..., Any], arguments: Mapping[str, object]
) -> object:
    """Call `implementation` with `arguments`, and validate its result against the declaration in `function`."""
    try:
        result = implementation(**arguments)
    except InvalidResultError as error:
        raise FunctionCallError(Condition.INVALID_FUNCTION_RESULT, str(error)) from None
    except (Exception, SystemExit) as error:
        raise FunctionCallError(Condition.FUNCTION_CALL_FAILED, f"raises {type(error).__name__}: {error}") from error
    if result is None or (isinstance(result, float) and not math.isfinite(result)):
        if not function.may_return_missing:
            raise FunctionCallError(
                Condition.INVALID_FUNCTION_RESULT, "returns a missing value, but does not declare `may_return_missing`"
            )
        return None
    returned_type = "float" if isinstance(result, float) else type(result).__name__
    if returned_type != function.returns:
        raise FunctionCallError(
            Condition.INVALID_FUNCTION_RESULT, f"returns {returned_type}, but `returns` is {function.returns}"
        )
    if isinstance(result, datetime | time) and (result.tzinfo or result.microsecond):
        raise FunctionCallError(
            Condition.INVALID_FUNCTION_RESULT, f"returns a {returned_type} with a time zone or fractional seconds"
        )
    if isinstance(result, int) and not -(2**63) <= result < 2**63:
        raise FunctionCallError(Condition.INVALID_FUNCTION_RESULT, "returns an integer that does not fit in 64 bits")
    return result + 0.0 if isinstance(result, float) else result  # -0 + 0 is 0


def _evaluate_function_call(node: nodes.FunctionCall, context: EvaluationContext) -> Vector:
    function = node.function
    arguments = {name: context.evaluate(argument) for name, argument in node.arguments.items()}
    is_called = context.intersect_mask(context.evaluate_predicate(None))
    if not is_called.all():
        context.mark_rows_skipped()
    for param in function.params:
        is_called = is_called if param.accepts_missing else is_called & ~arguments[param.name].null_mask
    index, results = is_called.arg_true(), []
    implementation, importer = context.execution.functions[function.name]
    columns = [values.gather(index).to_list() for values in arguments.values()]
    names = [sys.intern(str(name)) for name in arguments]  # interned keywords are matched faster
    try:
        with importer.activate():
            for row in map(zip, repeat(names), zip(*columns, strict=True) if columns else [()] * len(index)):
                results.append(call_function(function, implementation, dict(row)))
    except FunctionCallError as error:
        failing = invert_index(index[len(results) : len(results) + 1], context.height).is_not_null()
        context_columns: dict[Expr | str, Vector] = dict(arguments.items())
        context.record_error(failing, error.args[0], node, f"{function.name} {error.args[1]}", context_columns)
    return Vector(pl.Series(results, dtype=get_polars_dtype(node.dtype))).take(
        invert_index(index[: len(results)], context.height)
    )


RULES: EvaluationRules = {
    nodes.FunctionCall: _evaluate_function_call,
}
