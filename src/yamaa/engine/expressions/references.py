"""Literals, and references to columns, fields and the outer row."""

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Constant
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.vectors.batch import TEMPLATE_KEY
from yamaa.engine.vectors.group_ids import GroupIds
from yamaa.engine.vectors.union import set_null_unless
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.series import make_row_index
from yamaa.types import Type


def _evaluate_literal(node: Constant, context: EvaluationContext) -> Vector:
    precision = Vector.repeat(node.precision, Type.INT, context.height) if node.precision else None
    return Vector.repeat(node.value, node.dtype, context.height).with_precision(precision)


def _evaluate_column_ref(node: nodes.ColumnRef, context: EvaluationContext) -> Vector:
    return context.batch.values[node.name]


def _evaluate_field_ref(node: nodes.FieldRef, context: EvaluationContext) -> Vector:
    if values := context.batch.values.get(node.key):
        return values
    group_rows = context.batch.group_rows
    if not group_rows or node.key not in group_rows[0].values:
        # A column that is derived before a template can have a branch for that template, which selects no row yet.
        return Vector.repeat(None, node.dtype, context.height)
    return context.memoize(node.key, lambda: _collapse_group(node, context))


def _evaluate_group_value(node: nodes.GroupValue, context: EvaluationContext) -> Vector:
    predicate = node.records.filter
    # As in `_evaluate_field_ref`, the field is absent if its template has built no row yet.
    if context.batch.group_rows and node.field.key in context.batch.group_rows[0].values:
        batch, group_ids = context.batch.group_rows
        is_kept = context.for_gathered_rows(batch, group_ids.numbers).evaluate_predicate(predicate)
        values = _collapse_group(node.field, context, node, is_kept)
        is_kept = group_ids.any_by_group(is_kept) if node.absent else is_kept
    else:
        values, is_kept = context.evaluate(node.field), context.evaluate_predicate(predicate)
        values = set_null_unless(values, is_kept) if predicate else values
    return context.apply_handlers(node, values, absent=~is_kept) if node.absent else values


def _evaluate_outer_reference(node: nodes.OuterReference, context: EvaluationContext) -> Vector:
    assert context.batch.outer
    batch, index = context.batch.outer
    outer_context = context.for_matching_groups(GroupIds(index, batch.height), batch, make_row_index(batch.height))
    return outer_context.evaluate(node.value).take(index)


def _evaluate_row_identity(node: nodes.RowIdentity, context: EvaluationContext) -> Vector:
    return Vector(make_row_index(context.height).cast(pl.Int64))


def _evaluate_built_by(node: nodes.TemplateTest, context: EvaluationContext) -> Vector:
    return compute_elementwise(lambda number: number.is_in(node.templates), context.batch.values[TEMPLATE_KEY])


def _evaluate_expansion(node: nodes.LoweredOperation, context: EvaluationContext) -> Vector:
    return context.evaluate(node.value)


def _collapse_group(
    field: nodes.FieldRef,
    context: EvaluationContext,
    group_value: nodes.GroupValue | None = None,
    is_kept: pl.Series | None = None,
) -> Vector:
    """Return the single non-null value of `field` in each row's kept records. Conflicts need `group_value.keep`."""
    assert context.batch.group_rows
    batch, group_ids = context.batch.group_rows
    records = context.for_gathered_rows(batch, group_ids.numbers)
    present = ~batch.values[field.key].null_mask
    if is_kept is not None:
        present &= is_kept
    present_index = None if present.all() else present.arg_true()
    group_ids, values = group_ids.take(present_index), batch.values[field.key].take(present_index)
    first = values.take(group_ids.arg_first())
    is_different = values.series != first.gather(group_ids.numbers)
    if not is_different.any():
        return first
    other = values.take(group_ids.arg_first(is_different))
    if group_value and group_value.keep:
        context.count_handler(group_value, Condition.MULTIPLE_MATCHES, ~other.null_mask)
        best = group_ids.arg_extreme(
            records.evaluate_sort_keys(group_value.order_by).take(present_index), group_value.keep
        )
        return values.take(group_ids.arg_first().zip_with(other.null_mask, best))
    message = f"records with the same keys differ in {field}"
    hint = "Add a key, or select a record with source: {variable, filter} or {variable, order_by, keep}."
    context.record_error(
        ~other.null_mask, Condition.MULTIPLE_VALUES_PER_KEY, field, message, {"one": first, "another": other}, hint
    )
    return first


RULES: EvaluationRules = {
    Constant: _evaluate_literal,
    nodes.ColumnRef: _evaluate_column_ref,
    nodes.FieldRef: _evaluate_field_ref,
    nodes.GroupValue: _evaluate_group_value,
    nodes.OuterReference: _evaluate_outer_reference,
    nodes.RowIdentity: _evaluate_row_identity,
    nodes.TemplateTest: _evaluate_built_by,
    nodes.LoweredOperation: _evaluate_expansion,
}
