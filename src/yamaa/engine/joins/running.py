"""Running aggregates: where each row's matches are a range of the sorted records, one scan serves all rows."""

__lazy_modules__ = ["numpy"]

from functools import cached_property

import numpy as np
import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.engine.context import EvaluationContext
from yamaa.engine.joins.matching import EquiJoinIndex, RangeJoin
from yamaa.engine.vectors.group_ids import GroupIds, invert_index
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.numbers import divide_exactly, normalize_floats
from yamaa.kernels.series import fill_null, make_row_index, set_null_where

_EXACT_SCALE = 2**10
"""Multiples of its reciprocal add exactly in any order, while the scaled sum has at most 53 bits."""
_PAIRS_PER_PASS = 50
"""The number of pairs that take as long to build as one pass of additions takes to start."""


def compute_running_aggregate(node: nodes.AggregateCall, index: EquiJoinIndex) -> Vector | None:
    """Return the value of `node`, or None if it cannot be computed exactly from ranges of the records."""
    condition, strategy, execution = index.condition, index.strategy, index.left.execution
    if node.distinct or node.function not in _RUNNING_FUNCTIONS:
        return None
    if strategy.pair_filters or strategy.per_row:
        return None
    if any(map(nodes.has_window, [node.argument, *condition.derivations])):
        return None
    adds_values = node.function in ("SUM", "MEAN")
    if adds_values and any(isinstance(part, nodes.FunctionCall) for part in node.walk()):
        return None
    if not (ranges := _Ranges(RangeJoin(index, per_row=True))).are_exact():
        return None
    if adds_values:  # A trial run decides, because the errors and handlers of the records must be counted only once.
        trial = EvaluationContext(index.right.batch.copy(), execution.with_new_log())
        trial.add_columns(condition.derivations)
        if not ranges.has_exact_sums(trial.evaluate(node.argument).series):
            return None
    records = EvaluationContext(index.right.batch.copy(), execution, ranges.find_reached_records)
    records.add_columns(condition.derivations)
    return _RUNNING_FUNCTIONS[node.function](ranges, records.evaluate(node.argument))


class _Ranges:
    """The sorted right records of a join, and each row's range of them. With one bound, it starts with its key."""

    def __init__(self, join: RangeJoin) -> None:
        self.join, self.order, self.are_prefixes = join, join.sorted_indices, len(join.composite_keys) == 1
        is_empty = join.sizes == 0
        self.first, self.last = (set_null_where(each, is_empty).cast(pl.UInt32) for each in (join.start, join.end - 1))
        """For each row, the sorted indices of its first and last match."""

    def are_exact(self) -> bool:
        """Whether each range holds only matches, which it does if both bounds order the records alike."""
        if self.are_prefixes:
            return True
        keys, _, stride = self.join.composite_keys[1]
        return (self.join.sorted_ids.cast(pl.Int64) * stride * 2 - keys[self.order]).is_sorted()

    def find_reached_records(self) -> pl.Series:
        """Return the mask of the right records that match a selected row."""
        is_selected = self.join.index.left.intersect_mask(self.last.is_not_null())
        starts, ends = (
            np.bincount(each.filter(is_selected).to_numpy(), minlength=len(self.order) + 1)
            for each in (self.first, self.last + 1)
        )
        is_reached = pl.Series((starts - ends).cumsum()[:-1] > 0)
        return is_reached.clone().scatter(self.order, is_reached) if len(is_reached) else is_reached

    def _accumulate(self, values: pl.Series, running: pl.Expr) -> pl.Series:
        """Return, for each row, `running` of the column `x` at the end of the row's prefix of `values`."""
        table = pl.DataFrame({"x": values[self.order], "key": self.join.sorted_ids})
        return table.select(running.forward_fill().over("key")).to_series()[self.last]

    def subtract_totals(self, values: pl.Series) -> pl.Series:
        """Return the sum of each range, with 0 for a null. `values` must add exactly in any order."""
        totals = (values := fill_null(values, 0)[self.order]).cum_sum()
        return totals[self.last] - (totals - values)[self.first]

    def find_minima(self, keys: pl.Series) -> pl.Series:
        """Return the least of the integers `keys` in each range."""
        if self.are_prefixes:
            return self._accumulate(keys, pl.col("x").cum_min())
        first, last = fill_null(self.first, 0).to_numpy(), fill_null(self.last, 0).to_numpy()
        sizes, minima, result = self.join.sizes.to_numpy(), keys[self.order].to_numpy(), np.zeros(len(first), np.int64)
        # Two runs of `width` records cover a range of up to twice that size. `minima` has the least key of each run.
        for width in (2**level for level in range(int(sizes.max(initial=0)).bit_length())):
            rows = np.flatnonzero((sizes >= width) & (sizes < 2 * width))
            result[rows] = np.minimum(minima[first[rows]], minima[last[rows] + 1 - width])
            minima = np.minimum(minima[:-width], minima[width:])
        return set_null_where(pl.Series(result), self.last.is_null())

    def has_exact_sums(self, values: pl.Series) -> bool:
        """Whether the sums of `values` over the ranges can equal those that add them in stored order."""
        return _is_associative(values) or (
            values.dtype == pl.Float64 and (self._is_stored_prefix or bool(self._stored_runs))
        )

    def add_in_stored_order(self, values: pl.Series) -> pl.Series:
        """Return the sum of each range. Pass `n` adds the `n`th value of each range that has one."""
        if self._is_stored_prefix:
            return self._accumulate(values, pl.col("x").cum_sum())
        assert self._stored_runs
        (order, starts), sizes = self._stored_runs, self.join.sizes.to_numpy()
        rows = np.argsort(-sizes, kind="stable")
        numbers, indices = fill_null(values, 0)[order].to_numpy(), fill_null(starts, 0).to_numpy()[rows]
        totals, result = np.zeros(len(rows)), np.empty(len(rows))
        with np.errstate(over="ignore"):
            for offset, count in enumerate(len(rows) - np.bincount(sizes).cumsum()[:-1]):
                totals[:count] += numbers[offset:].take(indices[:count])
        result[rows] = totals
        return set_null_where(pl.Series(result), self.last.is_null())

    @cached_property
    def _is_stored_prefix(self) -> bool:
        keys = self.join.sorted_ids
        return self.are_prefixes and ((self.order > self.order.shift()) | (keys != keys.shift())).all()

    @cached_property
    def _stored_runs(self) -> tuple[pl.Series, pl.Series] | None:
        """The records by key and stored order, and each range's start in them.

        None if a range has a gap there, or if there are too few ranges to repay a pass for each value of the longest.
        """
        sizes = self.join.sizes.to_numpy()
        if sizes.max(initial=0) > max(sizes.sum() // _PAIRS_PER_PASS, _PAIRS_PER_PASS):
            return None
        order = self.join.index.right_ids.arg_sort()
        order = make_row_index(len(self.order)) if order is None else order
        ranks = invert_index(order, len(order)).cast(pl.Int64)
        starts, lasts = self.find_minima(ranks), -self.find_minima(-ranks)
        return (order, starts) if (lasts - starts + 1 == self.join.sizes).all() else None


def _is_associative(values: pl.Series) -> bool:
    """Whether any of `values` add exactly, in any order."""
    if values.dtype == pl.Int64:
        return bool(values.cast(pl.Int128).abs().sum() < 2**63)
    if values.dtype != pl.Float64:
        return False
    scaled = values * _EXACT_SCALE
    return bool((scaled == scaled.floor()).all() and scaled.abs().sum() < 2**53)


def _compute_count(ranges: _Ranges, values: Vector) -> Vector:
    return Vector(ranges.subtract_totals((~values.null_mask).cast(pl.Int64)))


def _compute_sum(ranges: _Ranges, values: Vector) -> Vector:
    numbers = values.series
    sums = ranges.subtract_totals(numbers) if _is_associative(numbers) else ranges.add_in_stored_order(numbers)
    total = Vector(sums if values.is_complete else set_null_where(sums, _compute_count(ranges, values).series == 0))
    return compute_elementwise(normalize_floats, total) if values.dtype == pl.Float64 else total


def _compute_extreme(ranges: _Ranges, values: Vector, *, descending: bool) -> Vector:
    """Ties select the first record: equal values can differ in precision."""
    ranks, stride = GroupIds.from_vector(values, descending=descending, nulls_last=True).to_dense(), values.height + 1
    keys = ranks.numbers.cast(pl.Int64) * stride + make_row_index(values.height)
    return values.take((ranges.find_minima(keys) % stride).cast(pl.UInt32))


def _compute_minimum(ranges: _Ranges, values: Vector) -> Vector:
    return _compute_extreme(ranges, values, descending=False)


def _compute_maximum(ranges: _Ranges, values: Vector) -> Vector:
    return _compute_extreme(ranges, values, descending=True)


def _compute_mean(ranges: _Ranges, values: Vector) -> Vector:
    """The mean of equal values is that value, as in an aggregate over a whole group."""

    def divide(total: pl.Expr, count: pl.Expr, low: pl.Expr, high: pl.Expr) -> pl.Expr:
        mean = normalize_floats(divide_exactly(total, count))
        return pl.when(mean.is_not_null() & (low == high)).then(low.cast(pl.Float64)).otherwise(mean)

    parts = (_compute_sum, _compute_count, _compute_minimum, _compute_maximum)
    return compute_elementwise(divide, *(compute(ranges, values) for compute in parts))


_RUNNING_FUNCTIONS = {
    "COUNT": _compute_count,
    "SUM": _compute_sum,
    "MEAN": _compute_mean,
    "MIN": _compute_minimum,
    "MAX": _compute_maximum,
}
