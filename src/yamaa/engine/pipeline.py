"""Applies the relation rules to pipelines: eagerly for the rows of a run, and on demand for intermediates."""

from collections.abc import Iterable
from functools import partial

from yamaa.compiler.plan import nodes
from yamaa.engine.context import EvaluationContext, ExecutionContext, Stage
from yamaa.engine.vectors.batch import Batch


def run_pipeline(operators: Iterable[nodes.Relation], batch: Batch, execution: ExecutionContext) -> Batch:
    """Apply `operators` to `batch`, which they may add columns to, and end a stage at each barrier."""
    for operator in operators:
        batch = _apply_rule(operator, EvaluationContext(batch, execution))
        if operator.is_barrier:
            execution.end_stage(Stage(operator))
    return batch


def run_standalone(relation: nodes.Relation, execution: ExecutionContext) -> Batch:
    """Run a relation that is not part of a pipeline. The records that a check verifies are a stage of their own."""
    source = relation.input if isinstance(relation, nodes.Check) else relation
    batch = materialize_relation(source, execution)
    execution.end_stage(Stage(source))
    return batch if source is relation else run_pipeline([relation], batch, execution)


def materialize_relation(relation: nodes.Relation, execution: ExecutionContext) -> Batch:
    """Return the records of `relation`, with all of its errors recorded."""
    return execute_relation(relation, EvaluationContext(Batch(1), execution))


def execute_relation(relation: nodes.Relation, context: EvaluationContext) -> Batch:
    """Return the memoized records of `relation`. They record errors only if `context` selects a row."""
    source, operators = nodes.split_pipeline(relation)
    batch = context.execution.relations.get(source) or _apply_rule(source, context)
    for operator in operators:
        if not isinstance(operator, nodes.Project) or operator.get_children():
            batch = context.memoize(operator, partial(_apply_to_copy, operator, batch, context), batch)
    return batch


def _apply_to_copy(operator: nodes.Relation, batch: Batch, caller: EvaluationContext) -> Batch:
    context = caller.for_all_rows(batch.copy())
    with caller.track_skipped_rows():  # The rows that the operator's own branches skip are the same for every caller.
        return _apply_rule(operator, context)


def _apply_rule(relation: nodes.Relation, context: EvaluationContext) -> Batch:
    for listener in context.execution.listeners:
        listener.on_relation(relation, context)
    return context.execution.relation_rules[type(relation)](relation, context)
