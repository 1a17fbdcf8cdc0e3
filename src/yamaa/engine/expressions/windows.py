"""Window functions. The rows are sorted once, and each function is arithmetic on sorted indices."""

from functools import cached_property
from typing import cast

import polars as pl
from msgspec import Struct

from yamaa.compiler.model.ops import windows
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.predicates import compare_vectors
from yamaa.engine.vectors.group_ids import GroupIds, invert_index, make_index_mask
from yamaa.engine.vectors.union import CaseBranch, case_when
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.series import find_true_indices, gather_values, make_row_index
from yamaa.types import Type


class WindowOrdering(Struct, eq=False, dict=True):
    """The rows of a batch, sorted by partition and then by `order`. The derived series are in sorted order."""

    row_index: pl.Series
    groups: GroupIds
    order: GroupIds

    def filter_rows(self, mask: pl.Series) -> WindowOrdering:
        return WindowOrdering(self.row_index.filter(gather_values(mask, self.row_index)), self.groups, self.order)

    @cached_property
    def partition_ids(self) -> pl.Series:
        return self.groups.numbers.gather(self.row_index)

    @cached_property
    def is_partition_start(self) -> pl.Series:
        return self.partition_ids.ne_missing(self.partition_ids.shift())

    @cached_property
    def is_new_rank(self) -> pl.Series:
        """True where a row does not tie with the previous row."""
        order = self.order.numbers.gather(self.row_index)
        return self.is_partition_start | order.ne_missing(order.shift())

    @cached_property
    def sorted_index(self) -> pl.Series:
        """For each row of the batch, its index in sorted order."""
        return invert_index(self.row_index, len(self.groups.numbers))

    def find_last_true(self, mask: pl.Series) -> pl.Series:
        """Return, for each index, the last index up to it at which `mask` is true, or 0 if there is none."""
        return (make_row_index(len(self.row_index)) * mask.cast(pl.UInt32)).cum_max()

    def restore_row_order(self, counts: pl.Series) -> Vector:
        return Vector(pl.int_range(cast(int, counts.max() or 0) + 1, eager=True)).take(counts[self.sorted_index])

    def gather_within_partition(
        self, source: Vector, source_rows: pl.Series, source_partition_ids: pl.Series
    ) -> Vector:
        index = compute_elementwise(
            lambda row, source_id, own_id: pl.when(source_id == own_id).then(row),
            source_rows,
            source_partition_ids,
            self.partition_ids,
        )
        return source.take(index.gather(self.sorted_index))


def select_window_partitions(window: windows.Window, context: EvaluationContext) -> tuple[EvaluationContext, GroupIds]:
    """Return a context that selects each partition that has a selected row, and the partition of each row."""
    groups = context.batch.get_group_ids(context.for_all_rows(context.batch).evaluate_all(window.group_by))

    def make_peer_mask() -> pl.Series | None:
        dense = groups.to_dense()
        return (
            None if context.selection_mask is None else dense.any_by_group(context.selection_mask).gather(dense.numbers)
        )

    return EvaluationContext(context.batch, context.execution, make_peer_mask), groups


def sort_window_partitions(
    node: windows.WindowFunction, context: EvaluationContext
) -> tuple[EvaluationContext, WindowOrdering]:
    """Return the context on which the operands of `node` are evaluated, and the ordering of its window."""
    window = node.resolved_window
    peers, groups = select_window_partitions(window, context)
    passing = peers.evaluate_predicate(window.filter) if window.filter else None
    order, peers = peers.evaluate_sort_keys(window.order_by), peers.with_mask(passing)

    def sort_rows(index: pl.Series | None) -> WindowOrdering:
        if index is None:
            sorting = context.batch.arg_sort(groups, order)
            return WindowOrdering(make_row_index(context.height) if sorting is None else sorting, groups, order)
        sorting = GroupIds.combine([groups.take(index), order.take(index)], len(index)).arg_sort()
        return WindowOrdering(index if sorting is None else index[sorting], groups, order)

    key = ("window_ordering", groups, order)
    if passing is None:
        return peers, context.memoize(key, lambda: sort_rows(None))
    memo, filtered_key = context.batch.memo, (*key, "filtered")
    if filtered_key not in memo or not memo[filtered_key][0].equals(passing):
        memo[filtered_key] = (
            passing,
            memo[key].filter_rows(passing) if key in memo else sort_rows(find_true_indices(passing)),
        )
    ordering: WindowOrdering = memo[filtered_key][1]
    return peers, ordering


def _evaluate_row_number(node: windows.RowNumber, context: EvaluationContext) -> Vector:
    _, ordering = sort_window_partitions(node, context)
    return ordering.restore_row_order(
        make_row_index(len(ordering.row_index)) - ordering.find_last_true(ordering.is_partition_start) + 1
    )


def _evaluate_rank(node: windows.Rank, context: EvaluationContext) -> Vector:
    _, ordering = sort_window_partitions(node, context)
    if node.method == "competition":
        return ordering.restore_row_order(
            ordering.find_last_true(ordering.is_new_rank) - ordering.find_last_true(ordering.is_partition_start) + 1
        )
    levels = ordering.is_new_rank.cum_sum()
    return ordering.restore_row_order(levels - levels.gather(ordering.find_last_true(ordering.is_partition_start)) + 1)


def _evaluate_row_value(node: windows.RowValue, context: EvaluationContext) -> Vector:
    peers, ordering = sort_window_partitions(node, context)
    shift = -max(-context.height, min(node.offset, context.height))
    return ordering.gather_within_partition(
        peers.evaluate(node.source), ordering.row_index.shift(shift), ordering.partition_ids.shift(shift)
    )


def _evaluate_carry_forward(node: windows.CarryForward, context: EvaluationContext) -> Vector:
    peers, ordering = sort_window_partitions(node, context)
    source = peers.evaluate(node.source)
    # Before the first non-null value this is index 0, whose value is null too.
    source_index = ordering.find_last_true(~gather_values(source.null_mask, ordering.row_index)).shift(
        0 if node.include_current else 1
    )
    return ordering.gather_within_partition(
        source, ordering.row_index.gather(source_index), ordering.partition_ids.gather(source_index)
    )


def _evaluate_baseline_flag(node: windows.BaselineFlag, context: EvaluationContext) -> Vector:
    peers, ordering = sort_window_partitions(node, context)
    date, reference, source = peers.evaluate_all([node.date, node.reference, node.source])
    ordering = ordering.filter_rows(
        compare_vectors("<=" if node.inclusive else "<", date, reference).true_mask & ~source.null_mask
    )
    last = ordering.is_partition_start.shift(-1, fill_value=True)

    def to_row_mask(mask: pl.Series) -> pl.Series:
        return make_index_mask(ordering.row_index.filter(mask), context.height)

    if (tied := last & ~ordering.is_new_rank).any():
        hint = "Add a term that breaks the tie to the window's order_by."
        peers.record_error(
            to_row_mask(tied),
            Condition.AMBIGUOUS_BASELINE,
            node,
            "the baseline ties with another row",
            {node.date: date},
            hint,
        )
    return case_when([CaseBranch(to_row_mask(last), Vector.repeat("Y", Type.STR, context.height))], Type.STR)


RULES: EvaluationRules = {
    windows.RowNumber: _evaluate_row_number,
    windows.Rank: _evaluate_rank,
    windows.RowValue: _evaluate_row_value,
    windows.CarryForward: _evaluate_carry_forward,
    windows.BaselineFlag: _evaluate_baseline_flag,
}
