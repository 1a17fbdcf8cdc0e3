"""The rules of the unary relations that transform their input."""

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.engine.context import EvaluationContext
from yamaa.engine.vectors.batch import SOURCE_SEQUENCE_KEY, TEMPLATE_KEY, Batch
from yamaa.engine.vectors.group_ids import GroupIds
from yamaa.engine.vectors.union import CaseBranch, case_when, set_null_unless
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.series import make_row_index
from yamaa.types import Type

_MISSING_KEY_INDEX = "#missing key"
"""The key of a column that is unique on each row with a missing key, so that such rows are never merged."""


def execute_filter(node: nodes.Filter, context: EvaluationContext) -> Batch:
    return context.batch.filter(context.evaluate_predicate(node.predicate))


def execute_project(node: nodes.Project, context: EvaluationContext) -> Batch:
    """Add the columns in place, so that consecutive projections share the batch's memo."""
    batch = context.batch
    if node.templates is None and not node.completed_templates:
        context.add_columns(node.steps.values())
        return batch
    numbers = range(len(context.execution.plan.templates)) if node.templates is None else node.templates
    pending = [number for number in numbers if number >= node.completed_templates]
    if not pending:
        return batch
    mask = batch.values[TEMPLATE_KEY].series.is_in(pending)
    for step in node.steps.values():
        derived = CaseBranch(mask, context.with_mask(mask).evaluate(step.value))
        dtype = context.execution.plan.columns[step.name].type
        batch.values[step.key] = case_when([derived, CaseBranch(None, batch.values[step.key])], dtype)
    return batch


def execute_aggregate(node: nodes.Aggregate, context: EvaluationContext) -> Batch:
    return _group_records(context.batch, [field.key for field in node.group_by])


def execute_template_rows(node: nodes.TemplateRows, context: EvaluationContext) -> Batch:
    batch = context.batch
    batch.row_label, batch.outer = "row", None
    batch.values[TEMPLATE_KEY] = Vector.repeat(node.number, Type.INT, batch.height)
    return batch


def execute_merge_keys(node: nodes.MergeKeys, context: EvaluationContext) -> Batch:
    batch = context.batch
    keys = [batch.values[key] for key in node.keys]
    if batch.get_group_ids(keys).is_unique:
        return batch
    has_missing_key = compute_elementwise(lambda *masks: pl.any_horizontal(masks), *(key.null_mask for key in keys))
    batch.values[_MISSING_KEY_INDEX] = set_null_unless(Vector(make_row_index(batch.height)), has_missing_key.true_mask)
    return _group_records(batch, [*node.keys, _MISSING_KEY_INDEX], TEMPLATE_KEY)


def execute_sort(node: nodes.Sort, context: EvaluationContext) -> Batch:
    permutation = context.batch.arg_sort(*map(GroupIds.from_sort_term, context.evaluate_sort_terms(node.order_by)))
    batch, kept_rows = context.batch.take(permutation), context.batch.permutation
    batch.permutation = permutation if kept_rows is None else Vector(kept_rows).take(permutation).series
    return batch


def execute_select(node: nodes.Select, context: EvaluationContext) -> Batch:
    batch = context.batch
    columns = {name: batch.values[name] for name in node.columns}
    return Batch(batch.height, columns, batch.row_label, permutation=batch.permutation)


def _group_records(records: Batch, keys: list[str], *extra_keys: str) -> Batch:
    """Return one row per combination of `keys`, in order of first appearance, with `records` as its group rows."""
    first_rows, groups = records.get_group_ids([records.values[key] for key in keys]).factorize()
    kept_keys = [*keys, *extra_keys, *(f"{name}.{nodes.RECORD_NUMBER}" for name in records.get_record_numbers())]
    kept_keys += [SOURCE_SEQUENCE_KEY] * (SOURCE_SEQUENCE_KEY in records.values)
    columns = {key: records.values[key].take(first_rows) for key in kept_keys}
    return Batch(len(first_rows), columns, "row", (records, groups))
