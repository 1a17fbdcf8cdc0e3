"""The rule of `History`. Each iteration calculates the rows of one rank in every partition at once."""

__lazy_modules__ = ["yamaa.engine.expressions.windows"]

from collections.abc import Callable, Iterator
from copy import replace
from functools import partial
from typing import Any

import polars as pl

from yamaa.compiler.model.ops.windows import RowValue
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.engine.context import EvaluationContext
from yamaa.engine.expressions.windows import WindowOrdering, sort_window_partitions
from yamaa.engine.log import RowError
from yamaa.engine.pipeline import execute_relation
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.group_ids import GroupIds, invert_index
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import make_row_index


def execute_history(node: nodes.History, context: EvaluationContext) -> Batch:
    """Solve the recurrence without a log. The steps then run once as a plain window, to record errors and counts."""
    batch, log = context.batch, context.execution.log
    if node.completed_templates:  # Its window is finished, so later rows copy its columns.
        return batch
    for join in (child for child in node.walk() if isinstance(child, nodes.JoinCondition)):
        execute_relation(join.relation, context)  # It is memoized, so its first execution must have the run's log.
    unlogged = EvaluationContext(batch.copy(), context.execution.with_new_log())
    _, ordering = sort_window_partitions(next(child for child in node.walk() if isinstance(child, RowValue)), unlogged)
    batch.values |= _solve_recurrence(node, ordering, unlogged)
    earlier_errors, errors_by_step = log.errors, []
    for step in node.steps.values():
        log.errors = []
        context.evaluate(step.value)
        errors_by_step.append(log.errors)
    log.errors = [*earlier_errors, *_keep_first_errors(errors_by_step, ordering, batch)]
    return batch


def _solve_recurrence(node: nodes.History, ordering: WindowOrdering, context: EvaluationContext) -> dict[str, Vector]:
    steps = list(node.steps.values())
    if not context.height:
        return {step.key: Vector.repeat(None, step.value.dtype, 0) for step in steps}
    rows, rank_sizes = _arrange_by_rank(ordering)
    backward_reads, invariants = _find_operands(node)
    invariant_values = {operand: context.evaluate(operand) for operand in invariants}
    known: dict[Expr, Vector] = {}
    rules = {cls: partial(_evaluate_unless_known, rule, known) for cls, rule in context.execution.rules.items()}
    execution = replace(context.execution, rules=rules)
    sources: dict[RowValue, list[Vector]] = {read: [] for read in backward_reads}
    columns: dict[str, list[Vector]] = {step.key: [] for step in steps}
    start = 0
    for rank, size in enumerate(rank_sizes):
        rank_rows, prefix = rows[start : start + size], make_row_index(size)
        start += size
        known |= {operand: values.take(rank_rows) for operand, values in invariant_values.items()}
        for read, earlier in sources.items():
            has_source = rank + read.offset >= 0
            known[read] = earlier[read.offset].take(prefix) if has_source else Vector.repeat(None, read.dtype, size)
        rank_context = EvaluationContext(Batch(size), execution)
        for step in steps:
            rank_context.batch.values[step.key] = values = rank_context.evaluate(step.value).materialize()
            columns[step.key].append(values)
        for read, earlier in sources.items():
            earlier.append(rank_context.evaluate(read.source).materialize())
        execution.log.errors.clear()
    row_order = invert_index(rows, context.height)
    return {key: Vector.concat(chunks).take(row_order).materialize() for key, chunks in columns.items()}


def _arrange_by_rank(ordering: WindowOrdering) -> tuple[pl.Series, list[int]]:
    """Return the row indices, ordered by rank, and the row count of each rank.

    Within a rank the longest partitions come first, so a row has the same position as the earlier rows that it reads.
    """
    height, partitions = len(ordering.row_index), ordering.is_partition_start.cum_sum()
    ranks = make_row_index(height) - ordering.find_last_true(ordering.is_partition_start)
    lengths = GroupIds(partitions, height + 1).sizes.gather(partitions)
    by_rank = GroupIds(ranks, height)
    order = GroupIds.combine([by_rank, GroupIds(height - lengths, height)], height).arg_sort()
    rank_sizes = by_rank.sizes
    rows = ordering.row_index if order is None else ordering.row_index.gather(order)
    return rows, rank_sizes.filter(rank_sizes > 0).to_list()


def _find_operands(node: nodes.History) -> tuple[list[RowValue], list[Expr]]:
    """Return the backward reads of `node`, and the reads of columns, fields and lookups that do not depend on it."""
    backward_reads, invariants = [], []
    pending = node.get_children()
    while pending:
        match child := pending.pop():
            case RowValue():
                backward_reads.append(child)
                pending.append(child.source)
            case nodes.ColumnRef() if child.name in node.steps:
                pass
            case nodes.ColumnRef() | nodes.FieldRef() | nodes.TemplateTest() | Expr(is_elementwise=False):
                invariants.append(child)
            case _:
                pending += child.get_children()
    return backward_reads, invariants


def _evaluate_unless_known(
    rule: Callable[[Any, EvaluationContext], Vector], known: dict[Expr, Vector], node: Expr, context: EvaluationContext
) -> Vector:
    return known.get(node) or rule(node, context)


def _keep_first_errors(
    errors_by_step: list[list[RowError]], ordering: WindowOrdering, batch: Batch
) -> Iterator[RowError]:
    """Yield the first failure of each partition in calculation order, because the later ones may be its effects."""
    if not any(errors_by_step):
        return
    # A position orders the cells by partition, then by rank, then by step.
    positions = ordering.sorted_index.cast(pl.Int64) * len(errors_by_step)
    errors = [(error, positions + number) for number, step_errors in enumerate(errors_by_step) for error in step_errors]
    failures = [
        pl.DataFrame({"partition": ordering.groups.numbers, "position": cells})[error.row_indices]
        for error, cells in errors
        if error.batch is batch
    ]
    first = pl.concat(failures).group_by("partition").min()["position"] if failures else positions.clear()
    for error, cells in errors:
        if error.batch is not batch:
            yield error
        elif len(rows := error.row_indices.filter(cells.gather(error.row_indices).is_in(first.implode()))):
            yield replace(error, row_indices=rows)
