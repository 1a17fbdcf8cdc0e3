"""Checks the rows of a dataset that has no build record, and so may never have passed a run's checks."""

from collections.abc import Iterator
from copy import replace

import polars as pl

from yamaa.compiler.model import checks
from yamaa.compiler.plan.nodes import KeyCheck, LogicalPlan, find_column_references
from yamaa.diagnostics import Diagnostic, format_path
from yamaa.engine.context import EvaluationContext
from yamaa.engine.executor import create_execution_context
from yamaa.engine.log import ExecutedCheck, RowError
from yamaa.engine.relations.checks import find_key_errors
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.vector import Vector
from yamaa.engine.verification import run_check

_METADATA_CHECKS = (
    checks.NotMissing,
    checks.MaxLength,
    checks.AllowedValues,
    checks.Iso8601FormatCheck,
    checks.ValueLevelCheck,
)
"""The checks behind the claims of define.xml: mandatory, length, codelist, data type and value-level metadata."""


def validate_saved_rows(plan: LogicalPlan, frame: pl.DataFrame) -> Iterator[Diagnostic]:
    """Yield an error for each key or column whose values in `frame` contradict the specification."""
    batch = Batch(frame.height, {column.name: Vector.from_series(column) for column in frame.rechunk()}, "row")
    prefix = f"in {format_path(plan.loaded.output_path)}, which has no build record"
    for error in (*_find_key_errors(plan, batch), *_find_column_errors(plan, batch)):
        diagnostic = error.to_diagnostic(plan.keys)
        yield replace(diagnostic, message=f"{prefix}, {diagnostic.message}")


def _find_key_errors(plan: LogicalPlan, batch: Batch) -> Iterator[RowError]:
    node = next(node for node in plan.pipeline if isinstance(node, KeyCheck))
    keys = [key for key in node.keys if key in batch.values]
    return find_key_errors(node.replace(keys=keys, requires_unique=len(keys) == len(node.keys)), batch)


def _find_column_errors(plan: LogicalPlan, batch: Batch) -> Iterator[RowError]:
    context = EvaluationContext(batch, create_execution_context(plan))
    for name in plan.output:
        for check in plan.columns[name].checks:
            is_applicable = isinstance(check, _METADATA_CHECKS) and batch.values.keys() >= {
                *find_column_references(check)
            }
            if (
                is_applicable
                and check.severity == "error"
                and (result := run_check(check, context, name)).failure_count
            ):
                yield ExecutedCheck(check, result, batch, check.condition).error
