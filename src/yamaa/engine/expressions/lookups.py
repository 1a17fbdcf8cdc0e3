"""Lookups. The index of the matching record is computed once, and each field is gathered by that index."""

__lazy_modules__ = ["yamaa.engine.expressions.temporal"]

import polars as pl
from msgspec import Struct

from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.temporal import compute_date_difference, to_epoch_units
from yamaa.engine.joins.aggregation import Aggregates, aggregate_equi_join, aggregate_range_join
from yamaa.engine.joins.matching import RIGHT_INDEX_KEY, EquiJoinIndex, RangeJoin
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.group_ids import GroupIds, invert_index
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.series import find_nulls, set_null_where
from yamaa.types import Type

_COUNT = "#count"
_DAYS_WITHIN_UNIT = {"week": 7, "month": 35, "year": 370}
"""For each unit, an upper bound on the days between two dates whose distances truncate to the same count."""


class LookupResult(Struct, eq=False):
    """The result of a lookup, with one entry for each left row."""

    selected_records: Batch
    """The selected right record of each row. All fields are null where no record matches."""
    record_index: Vector
    match_count: Vector
    """The number of matching records before `keep` or `nearest` selects one."""
    has_multiple_matches: pl.Series
    key_columns: dict[Expr | str, Vector]


def evaluate_lookup(lookup: nodes.Lookup, context: EvaluationContext) -> LookupResult:
    key = (lookup, context.execution.self_rows) if lookup.declared and lookup.declared.dataset == "SELF" else lookup
    return context.memoize(key, lambda: _select_records(lookup, context))


def _evaluate_lookup_field(node: nodes.LookupField, context: EvaluationContext) -> Vector:
    lookup, result = node.lookup, evaluate_lookup(node.lookup, context)
    if lookup.pivot:
        _check_pivot_names(lookup.pivot, context)
    if lookup.keep or lookup.nearest:
        context.count_handler(node, Condition.MULTIPLE_MATCHES, result.has_multiple_matches)
    else:
        context_columns = result.key_columns | {"the number of matches": result.match_count}
        hint = "Restrict the match with `key` or `filter`, or select one record with `order_by` and `keep`."
        context.record_error(
            result.has_multiple_matches,
            Condition.MULTIPLE_MATCHES,
            node,
            f"several {lookup.name} records match",
            context_columns,
            hint,
        )
    values = result.selected_records.values[node.field.key]
    if node.require_match:
        context.record_error(
            result.record_index.null_mask,
            Condition.UNMATCHED_KEY,
            node,
            f"no {lookup.name} record matches",
            result.key_columns,
        )
        return values
    return context.apply_handlers(node, values, absent=result.record_index.null_mask)


def _check_pivot_names(pivot: nodes.PivotFields, context: EvaluationContext) -> None:
    has_unlisted = ~context.memoize(pivot, lambda: context.evaluate(pivot.unlisted_count)).null_mask
    if has_unlisted.any():
        message = "a matching record has a name that `fields` does not list"
        hint = "Add the name to `fields`, or leave its records out with `filter`."
        names: dict[Expr | str, Vector] = {pivot.name: context.evaluate(pivot.unlisted_name)}
        context.record_error(
            has_unlisted, Condition.UNLISTED_PIVOT_NAME, pivot, message, names, hint, lists_values=True
        )


def _select_records(lookup: nodes.Lookup, context: EvaluationContext) -> LookupResult:
    def select_in_groups(right: EvaluationContext, groups: GroupIds) -> Aggregates:
        if lookup.nearest:
            right, groups, order = _order_by_distance(lookup.nearest, right, groups)
        if groups.is_unique:
            index = invert_index(groups.numbers, groups.size)
            count = Vector((~find_nulls(index)).cast(pl.Int64))
        else:
            order = order if lookup.nearest else right.evaluate_sort_keys(lookup.order_by)
            index, count = groups.arg_extreme(order, lookup.keep or "first"), Vector(groups.sizes)
        keys = [RIGHT_INDEX_KEY, *(step.key for step in lookup.match.steps)]
        return {key: right.batch.values[key].take(index) for key in keys} | {_COUNT: count}

    join_index, count = EquiJoinIndex(lookup.match, context), None
    if join_index.is_pure_equi_join and not lookup.nearest:
        summary = aggregate_equi_join(join_index, select_in_groups)
    else:
        range_join = RangeJoin(join_index, per_row=bool(lookup.nearest))
        if not join_index.strategy.per_row and not join_index.strategy.pair_filters:
            count = _prune_candidates(range_join, lookup)
        summary = aggregate_range_join(range_join, select_in_groups)
    record_index, group_sizes = summary.pop(RIGHT_INDEX_KEY), summary.pop(_COUNT)
    matched_records, codes = record_index.get_dictionary()
    selected = join_index.right_batch.take(matched_records.series).take(codes)
    selected.values |= summary
    (has_multiple_matches,) = (count := count or group_sizes).map_distinct(lambda counts: [counts > 1])
    key: dict[Expr | str, Vector] = {
        part.left: values for part, values in zip(join_index.strategy.key, join_index.key_values, strict=True)
    }
    return LookupResult(
        selected,
        record_index,
        count,
        has_multiple_matches.true_mask if has_multiple_matches.any() else ~context.evaluate_predicate(None),
        key,
    )


def _order_by_distance(
    nearest: nodes.AsofCondition, pairs: EvaluationContext, groups: GroupIds
) -> tuple[EvaluationContext, GroupIds, GroupIds]:
    source, to = pairs.evaluate_all(
        [nearest.source, nodes.OuterReference(value=nearest.to, dtype=nearest.to.dtype, location=nearest.location)]
    )
    if (dtype := nearest.source.dtype) is Type.DATE:
        distance = compute_elementwise(
            lambda start, end: compute_date_difference(start, end, nearest.unit).abs(), source, to
        )
    else:
        distance = compute_elementwise(
            lambda start, end: (to_epoch_units(end, dtype) - to_epoch_units(start, dtype)).abs(),
            source,
            to,
        )
    kept = None if distance.is_complete else (~distance.null_mask).arg_true()
    order = GroupIds.combine([GroupIds.from_vector(distance), GroupIds.from_vector(source)], pairs.height)
    return EvaluationContext(pairs.batch.take(kept), pairs.execution), groups.take(kept), order.take(kept)


def _prune_candidates(range_join: RangeJoin, lookup: nodes.Lookup) -> Vector | None:
    """Shrink each row's range to the records that can be selected. Return the original sizes, or None if unchanged."""
    sizes, bound_count = range_join.sizes, len(range_join.index.strategy.bounds)
    if lookup.keep and bound_count == 1:
        _prune_to_running_best(range_join, lookup)
    elif lookup.nearest and not bound_count:
        _prune_to_neighbors(range_join, lookup.nearest)
    else:
        return None
    return Vector(sizes).take(range_join.probe_ids.numbers if range_join.probe_ids else None)


def _prune_to_running_best(range_join: RangeJoin, lookup: nodes.Lookup) -> None:
    """Each range starts at the first record of its key, so the selected record is the running best at its end."""
    order = range_join.index.right.evaluate_sort_keys(lookup.order_by).with_row_index().take(range_join.sorted_indices)
    priority = order if lookup.keep == "last" else GroupIds(order.size - 1 - order.numbers, order.size)
    best_index = GroupIds(range_join.sorted_ids, range_join.index.right_ids.size).find_running_best(priority)
    range_join.start = best_index.gather(set_null_where(range_join.end - 1, range_join.sizes == 0)).cast(pl.Int64)
    range_join.end = range_join.start + 1


def _prune_to_neighbors(range_join: RangeJoin, nearest: nodes.AsofCondition) -> None:
    """Keep the records whose distance is within one `nearest.unit` of the smallest distance."""
    join_index, dtype = range_join.index, nearest.source.dtype
    # Each key owns an interval of length `span`, centred on 1970. Records without a date sort at its end, which is
    # further from any date than the largest distance between two dates.
    span = 2**24 * dtype.temporal.units_per_day
    if join_index.right_ids.size * span >= 2**62 or not join_index.right.height:
        return

    def make_composite_key(ids: GroupIds, timestamps: Vector) -> pl.Series:
        return compute_elementwise(
            lambda id, timestamp: id.cast(pl.Int64) * span + to_epoch_units(timestamp, dtype) + span // 2,
            ids.numbers,
            timestamps,
        ).series

    right_keys = make_composite_key(join_index.right_ids, join_index.right.evaluate(nearest.source))
    right_keys = right_keys.fill_null((join_index.right_ids.numbers.cast(pl.Int64) + 1) * span - 1)
    left_keys = make_composite_key(join_index.left_ids, join_index.left.evaluate(nearest.to))
    range_join.sort_right_rows(right_keys)
    sorted_keys = right_keys.gather(range_join.sorted_indices)
    after = range_join.search_sorted(sorted_keys, left_keys, "left")
    gaps = [(sorted_keys.gather(index.clip(0, len(sorted_keys) - 1)) - left_keys).abs() for index in (after - 1, after)]
    gap = gaps[0].zip_with((gaps[0] < gaps[1]).fill_null(False), gaps[1]) + _DAYS_WITHIN_UNIT.get(nearest.unit, 0)
    range_join.start = range_join.search_sorted(sorted_keys, left_keys - gap, "left").clip(
        range_join.start, range_join.end
    )
    range_join.end = set_null_where(
        range_join.search_sorted(sorted_keys, left_keys + gap, "right").clip(range_join.start, range_join.end),
        range_join.end.is_null(),
    )


RULES: EvaluationRules = {
    nodes.LookupField: _evaluate_lookup_field,
}
