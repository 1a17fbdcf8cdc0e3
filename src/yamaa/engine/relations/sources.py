"""The rules of the relations that start a pipeline."""

__lazy_modules__ = ["yamaa.engine.joins.matching", "yamaa.engine.row_order"]

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.engine.context import EvaluationContext, ExecutionContext, Stage
from yamaa.engine.joins.matching import EquiJoinIndex, RangeJoin
from yamaa.engine.pipeline import materialize_relation, run_pipeline, run_standalone
from yamaa.engine.row_order import get_sequence_numbers
from yamaa.engine.vectors.batch import SOURCE_SEQUENCE_KEY, Batch
from yamaa.engine.vectors.vector import RowNumberVector, Vector
from yamaa.kernels.dtypes import PRECISION_SUFFIX


def make_input_batch(name: str, table: pl.DataFrame) -> Batch:
    """Return the fields of the input `name`. A partition's table already has its record numbers."""
    vectors = {f"{name}.{column.name}": Vector.from_series(column) for column in table}
    vectors.setdefault(f"{name}.{nodes.RECORD_NUMBER}", RowNumberVector(table.height))
    for key in [key for key in vectors if key.endswith(PRECISION_SUFFIX)]:
        precision, field_key = vectors.pop(key), key.removesuffix(PRECISION_SUFFIX)
        vectors[field_key] = vectors[field_key].with_precision(precision if precision.series.count() else None)
    return Batch(table.height, vectors)


def execute_scan(node: nodes.Scan, context: EvaluationContext) -> Batch:
    """The executor stores each input's batch before the first stage."""
    return context.execution.relations[node]


def execute_self_reference(node: nodes.SelfReference, context: EvaluationContext) -> Batch:
    assert context.execution.self_rows, "the first template cannot read SELF"
    return context.execution.self_rows


def execute_finished_rows(node: nodes.FinishedRows, context: EvaluationContext) -> Batch:
    execution = context.execution
    rows = execution.finished_rows[node.template_count]
    values = {f"{name}.{nodes.RECORD_NUMBER}": numbers for name, numbers in rows.get_record_numbers().items()}
    values[SOURCE_SEQUENCE_KEY] = Vector(get_sequence_numbers(rows, execution.plan)[0])
    for name in node.columns.keys() & rows.values.keys():  # The others were read by declarations that are unused.
        values[node.make_reference(name, node.location).key] = rows.values[name]
    execution.relations[node] = Batch(rows.height, values, rows.row_label)
    return execution.relations[node]


def execute_inner_join(node: nodes.InnerJoin, context: EvaluationContext) -> Batch:
    execution = context.execution
    left = materialize_relation(node.left, execution)
    materialize_relation(node.match.relation, execution)  # Its errors count even if `left` is empty.
    join = RangeJoin(EquiJoinIndex(node.match, EvaluationContext(left, execution)), per_row=True)
    batches = [pairs.batch for pairs, _ in join.iter_batches()]
    left_indices = pl.concat([batch.outer[1] for batch in batches if batch.outer])
    joined = Batch.concat(batches)
    joined.outer = left, left_indices
    for name, numbers in left.get_record_numbers().items():
        joined.values[f"{name}.{nodes.RECORD_NUMBER}"] = numbers.take(left_indices)
    EvaluationContext(joined, execution).add_columns(node.steps.values())
    execution.relations[node] = joined
    return joined


def execute_union(node: nodes.Union, context: EvaluationContext) -> Batch:
    """Run each template's pipeline on its driver, and then the projections and checks that read SELF."""
    execution, log = context.execution, context.execution.log
    # Concatenating after each template is quadratic in their number, so it waits for the end unless SELF is read.
    reads_self = len(node.inputs) == 1 or _reads_self(node)
    try:
        for root, template in zip(node.inputs, execution.plan.templates, strict=True):
            earlier_batches = [*log.template_batches] if reads_self else []
            if template.finished_rows and execution.self_rows:
                earlier_batches = [execution.finished_rows.setdefault(template.number, execution.self_rows)]
            log.template_batches.append(batch := _run_template(root, template, execution))
            if reads_self:
                execution.self_rows = Batch.concat([*earlier_batches, batch]).copy()
                run_pipeline(node.early_projections.get(template.number + 1, []), execution.self_rows, execution)
            for check in node.self_checks:
                run_standalone(check, execution)
    finally:
        if log.template_batches and not reads_self:
            execution.self_rows = Batch.concat(log.template_batches).copy()
    assert execution.self_rows, "a plan has at least one template"
    return execution.self_rows


def _reads_self(union: nodes.Union) -> bool:
    has_reference = any(isinstance(node, nodes.SelfReference | nodes.FinishedRows) for node in nodes.walk_plan(union))
    return has_reference or bool(union.self_checks or union.early_projections)


def _run_template(root: nodes.Relation, template: nodes.RowTemplatePlan, execution: ExecutionContext) -> Batch:
    driver, operators = nodes.split_pipeline(root, template.driver)
    execution.log.driver_batches.append(records := materialize_relation(driver, execution))
    execution.end_stage(Stage(driver))
    records = records.copy()
    if not execution.plan.functions:  # The analysis omits what needs a function, whether or not it is retained.
        execution.log.retain_template_state(template.number, records, execution.self_rows)
    return run_pipeline(operators, records, execution)
