"""Aggregate functions. Sums accumulate in stored order, because float addition is not associative."""

__lazy_modules__ = ["yamaa.engine.joins.running"]

from collections.abc import Callable

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.casts import cast_vector
from yamaa.engine.joins.aggregation import Aggregates, aggregate_matches
from yamaa.engine.joins.running import compute_running_aggregate
from yamaa.engine.vectors.group_ids import GroupIds, invert_index
from yamaa.engine.vectors.vector import Vector, compute_elementwise, compute_elementwise_all
from yamaa.kernels.config import get_config
from yamaa.kernels.numbers import divide_exactly, normalize_floats
from yamaa.kernels.series import find_true_indices, make_row_index, set_null_where
from yamaa.types import Type

_X = pl.col("x")
_FEW_VALUES = 32


def _evaluate_aggregate_call(node: nodes.AggregateCall, context: EvaluationContext) -> Vector:
    def aggregate_groups(records: EvaluationContext, groups: GroupIds) -> Aggregates:
        values = records.evaluate(node.argument)
        if node.function in _RECORD_AGGREGATORS:
            return _RECORD_AGGREGATORS[node.function](node, values, groups)
        if node.function in ("MIN", "MAX") and values.dtype != pl.String:  # These skip missing values by themselves.
            return _compute_extreme(node, values, groups)
        present = None if values.is_complete else find_true_indices(~values.null_mask)
        if node.function == "STR_JOIN":
            return _join_strings(node, values, groups, records.evaluate_sort_keys(node.order_by), present)
        if node.function == "GEOMEAN":
            message = "the argument of GEOMEAN is not positive"
            records.record_error(
                values.series <= 0, Condition.LN_OF_NONPOSITIVE, node, message, {node.argument: values}
            )
        return _VALUE_AGGREGATORS.get(node.function, _compute_quantile)(
            node, values.take(present), groups.take(present)
        )

    aggregates = aggregate_matches(
        node.records, context, aggregate_groups, lambda index: compute_running_aggregate(node, index)
    )
    if count := aggregates.get("count"):
        (has_multiple_records,) = count.map_distinct(lambda counts: [counts > 1])
        hint = "Restrict the records with `filter` or `key`, or use a reducer that selects one, such as MAX."
        context.record_error(
            has_multiple_records,
            node.ambiguity_condition,
            node,
            "expected at most 1 matching record, but found several",
            {"the number of matches": count},
            hint,
        )
    if overflow := aggregates.get("overflow"):
        context.record_error(
            overflow,
            Condition.INTEGER_OVERFLOW,
            node,
            f"the result of {node.function} does not fit in 64 bits",
            hint="Multiply by 1.0 to use floats.",
        )
    return aggregates["value"]


def _compute_count(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    is_counted = ~values.null_mask
    if node.distinct:
        is_counted &= GroupIds.combine(
            [groups, GroupIds.from_vector(values)], values.height
        ).numbers.is_first_distinct()
    return groups.aggregate({"x": is_counted}, value=_X.sum().cast(pl.Int64))


def _compute_only(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    aggregates = {"value": values.take(groups.arg_first())}
    if node.function == "ONLY":
        aggregates["count"] = Vector.repeat(1, Type.INT, groups.size) if groups.is_unique else Vector(groups.sizes)
    return aggregates


def _compute_extreme(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    """Ties select the first record: equal values can differ in precision."""
    keys = values.encoding.codes if values.dtype == pl.String else values.series
    extreme = groups.aggregate({"x": keys}, value=_X.min() if node.function == "MIN" else _X.max())["value"]
    if values.dtype != pl.String and not values.precision:
        return {"value": extreme}
    return {"value": values.take(groups.arg_first(keys == extreme.gather(groups.numbers)))}


def _compute_sum(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    if values.dtype == pl.Float64:
        return {"value": _sum_floats(values.series, groups)}
    wide = values.series.cast(pl.Int128)
    if wide.abs().sum() < 2**63:
        return groups.aggregate({"x": values.series}, value=_X.sum()) | {
            "overflow": Vector.repeat(False, Type.BOOL, groups.size)
        }
    running = _X.cum_sum()
    outside = (running.max() >= 2**63) | (running.min() < -(2**63))
    return groups.aggregate({"x": wide}, value=running.last().cast(pl.Int64, strict=False), overflow=outside)


def _sum_floats(values: pl.Series, groups: GroupIds) -> Vector:
    if groups.size >= get_config().min_vectorized_sum_groups and groups.is_unique:
        return compute_elementwise(normalize_floats, values).take(invert_index(groups.numbers, groups.size))
    if groups.size >= get_config().min_vectorized_sum_groups and (groups.sizes <= _FEW_VALUES).all():
        return compute_elementwise(normalize_floats, _sum_in_passes(values, groups))
    # Polars' `sum` adds in blocks, and `cum_sum` adds in order.
    return compute_elementwise(normalize_floats, groups.aggregate({"x": values}, value=_X.cum_sum().last())["value"])


def _sum_in_passes(values: pl.Series, groups: GroupIds) -> pl.Series:
    """Sum all groups together: pass `n` adds the `n`th value of each group that has one."""
    sorted_values, sizes = Vector(values).take(groups.arg_sort()), groups.sizes
    start = sizes.cum_sum() - sizes
    total, active = sorted_values.gather(set_null_where(start, sizes == 0)), make_row_index(groups.size)
    for offset in range(1, _FEW_VALUES):
        if len(active := active.filter(sizes.gather(active) > offset)):
            total = total.scatter(active, total.gather(active) + sorted_values.gather(start.gather(active) + offset))
    return total


def _compute_ordered_mean(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    aggregates = _compute_sum(node, values, groups)
    mean = compute_elementwise(lambda a, b: normalize_floats(divide_exactly(a, b)), aggregates["value"], groups.sizes)
    return aggregates | {"value": mean}


def _compute_mean(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    """The mean of equal values is that value, which their rounded sum divided by their count can miss."""

    def select_mean(mean: pl.Expr, low: pl.Expr, high: pl.Expr) -> pl.Expr:
        return pl.when(mean.is_not_null() & (low == high)).then(low.cast(pl.Float64)).otherwise(mean)

    aggregates = _compute_ordered_mean(node, values, groups)
    extremes = groups.aggregate({"x": values.series}, low=_X.min(), high=_X.max())
    return aggregates | {"value": compute_elementwise(select_mean, aggregates["value"], *extremes.values())}


def _compute_variance(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    aggregates = _compute_mean(node, values, groups)
    deviation = values.series.cast(pl.Float64) - aggregates["value"].gather(groups.numbers)
    squares = _sum_floats(deviation * deviation, groups)
    variance = compute_elementwise(
        lambda total, n: pl.when(n > 1).then(divide_exactly(total, n - 1)), squares, groups.sizes
    )
    return aggregates | {
        "value": compute_elementwise(pl.Expr.sqrt, variance) if node.function == "STDDEV" else variance
    }


def _compute_geometric_mean(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    logarithms = compute_elementwise(lambda x: x.cast(pl.Float64).log(), values)
    return {
        "value": compute_elementwise(
            lambda mean: normalize_floats(mean.exp()), _compute_ordered_mean(node, logarithms, groups)["value"]
        )
    }


def _compute_quantile(node: nodes.AggregateCall, values: Vector, groups: GroupIds) -> Aggregates:
    ordered = values.take(GroupIds.combine([groups, GroupIds.from_vector(values)], values.height).arg_sort())
    size = set_null_where(groups.sizes, groups.sizes == 0)
    start = groups.sizes.cum_sum() - size
    rank = (size - 1).cast(pl.Float64) * node.quantile + 1
    fraction, index = rank - rank.floor(), start + rank.floor().cast(pl.Int64) - 1
    low, high = ordered.gather(index), ordered.gather(index + (fraction > 0).cast(pl.Int64))
    wide = pl.Int128 if values.dtype == pl.Int64 else pl.Float64
    gap = high.cast(wide) - low.cast(wide)

    def interpolate(low: pl.Expr, gap: pl.Expr, fraction: pl.Expr) -> list[pl.Expr]:
        low = low.cast(pl.Float64)
        value = pl.when(fraction == 0).then(low).otherwise(normalize_floats(low + fraction * gap.cast(pl.Float64)))
        return [value, (gap >= 2**63) & (wide == pl.Int128)]

    value, overflow = compute_elementwise_all(interpolate, low, gap, fraction)
    return {"value": value, "overflow": overflow}


def _join_strings(
    node: nodes.AggregateCall, values: Vector, groups: GroupIds, order: GroupIds, present: pl.Series | None
) -> Aggregates:
    sorting = GroupIds.combine([groups, order], values.height).take(present).arg_sort()
    text, groups = cast_vector(values, Type.STR)[0].take(present).take(sorting), groups.take(present).take(sorting)
    if node.distinct:
        first_indices = (
            GroupIds.combine([groups, GroupIds.from_vector(text)], text.height).numbers.is_first_distinct().arg_true()
        )
        text, groups = text.take(first_indices), groups.take(first_indices)
    lists = groups.aggregate({"x": text.series}, value=_X)["value"]
    return {"value": lists.map_expression(lambda parts: parts.list.join(node.separator))}


_Aggregator = Callable[[nodes.AggregateCall, Vector, GroupIds], Aggregates]
_RECORD_AGGREGATORS: dict[str, _Aggregator] = {"COUNT": _compute_count, "ONLY": _compute_only, "FIRST": _compute_only}
_VALUE_AGGREGATORS: dict[str, _Aggregator] = {
    "MIN": _compute_extreme,
    "MAX": _compute_extreme,
    "SUM": _compute_sum,
    "MEAN": _compute_mean,
    "VARIANCE": _compute_variance,
    "STDDEV": _compute_variance,
    "GEOMEAN": _compute_geometric_mean,
}


RULES: EvaluationRules = {
    nodes.AggregateCall: _evaluate_aggregate_call,
}
