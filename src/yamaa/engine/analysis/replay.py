"""Recomputes batches that a finished run did not keep, without changing the run's log."""

from collections.abc import Iterable
from copy import replace

from yamaa.compiler.plan import nodes
from yamaa.engine.analysis.comparisons import reads_window_rows
from yamaa.engine.context import ExecutionContext
from yamaa.engine.executor import Executor
from yamaa.engine.pipeline import materialize_relation, run_pipeline
from yamaa.engine.vectors.batch import Batch


def replay_relation(relation: nodes.Relation, execution: ExecutionContext) -> Batch:
    """Return the records of an input or intermediate."""
    return materialize_relation(relation, execution.with_new_log())


def replay_operators(operators: Iterable[nodes.UnaryRelation], batch: Batch, execution: ExecutionContext) -> Batch:
    """Apply `operators` to a copy of `batch`."""
    return run_pipeline(operators, batch.copy(), execution.with_new_log())


def replay_template(
    executor: Executor,
    template: nodes.RowTemplatePlan,
    operators: Iterable[nodes.UnaryRelation],
    execution: ExecutionContext,
) -> Batch:
    """Apply `operators` to the driver's records, reusing the lookups that the run kept for them."""
    batch = executor.driver_batches[template.number].copy()
    if state := executor.log.template_states.get(template.number):
        batch.memo = state.memo
    return run_pipeline(operators, batch, execution.with_new_log())


def get_template_context(executor: Executor, template: nodes.RowTemplatePlan) -> ExecutionContext:
    """Return the context in which `template` ran: SELF holds the rows of the templates before it."""
    if rows := executor.execution.finished_rows.get(template.number):
        return replace(executor.execution.with_new_log(), self_rows=rows)
    if state := executor.log.template_states.get(template.number):
        return replace(executor.execution.with_new_log(), self_rows=state.self_rows)
    reads_self = any(declared.dataset == "SELF" for declared in executor.plan.intermediates)
    earlier = executor.template_batches[: template.number] if reads_self else []
    return replace(executor.execution.with_new_log(), self_rows=Batch.concat(earlier).copy() if earlier else None)


def get_column_context(execution: ExecutionContext, column: str) -> ExecutionContext:
    """Return the context in which the column's own derivation ran: a finished window saw only the earlier rows."""
    count = execution.plan.columns[column].finished_before
    rows = execution.finished_rows.get(count) if count else None
    return replace(execution, self_rows=rows) if rows else execution


def get_derived_rows(executor: Executor, template: nodes.RowTemplatePlan) -> Batch:
    """Return the rows that `template` kept, with all its columns, before rows with equal keys were merged."""
    batch = executor.template_batches[template.number]
    return batch.group_rows[0] if template.mode == "keys" and batch.group_rows else batch


def needs_discarded_rows(template: nodes.RowTemplatePlan, projection: nodes.Project) -> bool:
    """Return whether `projection` has a window over rows that the template's filter discards afterwards."""
    return bool(template.filter_node and template.filter_node.input is projection and reads_window_rows(projection))


def get_operators_before(template: nodes.RowTemplatePlan, operator: nodes.UnaryRelation) -> list[nodes.UnaryRelation]:
    """Return the operators of `template` that precede `operator`, with only the steps that it depends on."""
    required = set(nodes.find_column_references(operator))
    operators = nodes.split_pipeline(operator.input, template.driver)[1]
    for index, earlier in reversed(list(enumerate(operators))):
        if isinstance(earlier, nodes.Project):
            for step in reversed(earlier.steps.values()):
                if step.name in required:
                    required.update(nodes.find_column_references(step))
            operators[index] = earlier.replace(steps={k: s for k, s in earlier.steps.items() if s.name in required})
        else:
            required.update(nodes.find_column_references(earlier))
    return operators
