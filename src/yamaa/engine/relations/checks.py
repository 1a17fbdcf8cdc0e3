"""The rules of the relations that verify their input and pass it through."""

__lazy_modules__ = ["yamaa.engine.verification"]

from collections.abc import Iterator

from yamaa.compiler.plan import nodes
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext
from yamaa.engine.log import ExecutedCheck, RowError
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.verification import find_duplicate_rows, run_check
from yamaa.kernels.dtypes import get_language_type
from yamaa.types import Type


def execute_check(node: nodes.Check, context: EvaluationContext) -> Batch:
    execution, result = context.execution, run_check(node.check, context, node.column)
    condition = Condition.DUPLICATE_INTERMEDIATE_RECORDS if node.intermediate else node.check.condition
    executed = ExecutedCheck(node.check, result, context.batch, condition, node.column, bool(node.intermediate))
    for listener in execution.listeners:
        listener.on_check(executed, execution)
    if node.check not in execution.deferred_checks:
        execution.log.record_check(executed)
    return context.batch


def execute_key_check(node: nodes.KeyCheck, context: EvaluationContext) -> Batch:
    context.execution.log.errors += find_key_errors(node, context.batch)
    context.execution.log.errors += _find_missing_text_collisions(context.execution.plan, context.batch)
    return context.batch


def _find_missing_text_collisions(plan: nodes.LogicalPlan, batch: Batch) -> Iterator[RowError]:
    """Yield an error for each output column with a `str` value that equals `output.missing`."""
    output = plan.loaded.spec.output
    if not (missing_text := output.missing):
        return
    hint = "Change the value in its derivation, or remove output.missing."
    for name in plan.output:
        if get_language_type((values := batch.values[name]).dtype) is not Type.STR:
            continue
        if len(rows := values.map_expression(lambda x: x == missing_text).true_mask.arg_true()):
            message = f"{name} equals output.missing, {missing_text!r},"
            location = output.get_field_location("missing")
            yield RowError(Condition.MISSING_TEXT_COLLISION, message, location, batch, rows, hint=hint, phase="output")


def find_key_errors(node: nodes.KeyCheck, batch: Batch) -> Iterator[RowError]:
    for key in node.keys:
        if not (values := batch.values[key]).is_complete:
            rows = values.null_mask.arg_true()
            yield RowError(
                Condition.MISSING_KEY, f"the key {key} is missing", key.location, batch, rows, phase="output"
            )
    if node.requires_unique:
        result = find_duplicate_rows(batch, {str(key): batch.values[key] for key in node.keys}, "")
        if result.failure_count:
            yield RowError(
                Condition.DUPLICATE_KEY,
                f"the keys ({', '.join(node.keys)}) are not unique",
                node.location,
                batch,
                result.failing_rows,
                hint="Add a column to `keys` that distinguishes these rows.",
                phase="output",
            )
