"""Aggregates the records that match each row."""

from collections.abc import Callable

from yamaa.compiler.plan import nodes
from yamaa.engine.context import EvaluationContext
from yamaa.engine.joins.matching import EquiJoinIndex, RangeJoin
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.group_ids import GroupIds
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.series import find_true_indices, make_row_index
from yamaa.types import Type

Aggregates = dict[str, Vector]
Aggregator = Callable[[EvaluationContext, GroupIds], Aggregates]
"""Takes records in stored order and their group ids, and returns named vectors with one value per group."""


def aggregate_matches(
    records: nodes.RecordSet,
    context: EvaluationContext,
    aggregate: Aggregator,
    scan_ranges: Callable[[EquiJoinIndex], Vector | None] | None = None,
) -> Aggregates:
    """For a join with a bound, `scan_ranges` may compute the aggregate `value` without building pairs."""
    if isinstance(records, nodes.JoinCondition):
        join_index = EquiJoinIndex(records, context)
        if scan_ranges and join_index.strategy.bounds and (result := scan_ranges(join_index)):
            return {"value": result}
        return (
            aggregate_equi_join(join_index, aggregate)
            if join_index.is_pure_equi_join
            else aggregate_range_join(RangeJoin(join_index), aggregate)
        )
    if isinstance(records, nodes.WindowPartition):
        values = context.for_all_rows(context.batch).evaluate_all(records.group_by)
        row_groups = context.memoize(("partition", *values), lambda: context.batch.get_group_ids(values).to_dense())
        batch, record_groups = context.batch, row_groups
    else:
        row_groups = GroupIds(make_row_index(context.height), context.height)
        batch, record_groups = context.batch.group_rows or (context.batch, row_groups)
    record_context = context.for_matching_groups(row_groups, batch, record_groups.numbers)
    if records.filter:
        kept = find_true_indices(is_kept := record_context.evaluate_predicate(records.filter))
        record_groups = record_groups.take(kept)
        record_context = context.for_matching_groups(row_groups, batch.take(kept, is_kept), record_groups.numbers)
    index = row_groups.numbers if isinstance(records, nodes.WindowPartition) else None
    return {name: values.take(index) for name, values in aggregate(record_context, record_groups).items()}


def capture_matches(
    records: nodes.RecordSet, context: EvaluationContext
) -> tuple[list[tuple[Batch, GroupIds]], Vector, Vector]:
    """Return the batches of matching records with their group ids, and each row's batch number and group id."""
    batches: list[tuple[Batch, GroupIds]] = []

    def capture_batch(records_context: EvaluationContext, groups: GroupIds) -> Aggregates:
        batches.append((records_context.batch, groups))
        batch_numbers = Vector.repeat(len(batches) - 1, Type.INT, groups.size)
        return {"batch": batch_numbers, "group": Vector(make_row_index(groups.size))}

    aggregates = aggregate_matches(records, context, capture_batch)
    return batches, aggregates["batch"], aggregates["group"]


def aggregate_equi_join(join_index: EquiJoinIndex, aggregate: Aggregator) -> Aggregates:
    join_index.right.add_columns(join_index.condition.derivations)
    return {
        name: values.take(join_index.left_ids.numbers)
        for name, values in aggregate(join_index.right, join_index.right_ids).items()
    }


def aggregate_range_join(join: RangeJoin, aggregate: Aggregator) -> Aggregates:
    batches: list[Aggregates] = []
    for pairs, probes in join.iter_batches():
        pairs.add_columns(join.index.condition.derivations)
        batches.append({name: values.materialize() for name, values in aggregate(pairs, probes).items()})
    index = join.probe_ids.numbers if join.probe_ids else None
    return {name: Vector.concat([batch[name] for batch in batches]).take(index) for name in batches[0]}
