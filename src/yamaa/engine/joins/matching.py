"""Finds the right records that match each left row, without materializing the cross product."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.engine.context import EvaluationContext
from yamaa.engine.joins.strategy import select_strategy
from yamaa.engine.pipeline import execute_relation
from yamaa.engine.vectors.batch import Batch
from yamaa.engine.vectors.group_ids import GroupIds, make_shared_ids
from yamaa.engine.vectors.vector import Vector
from yamaa.kernels.config import get_config
from yamaa.kernels.series import fill_null, find_nulls, find_true_indices, make_row_index, set_null_where


class CompositeKeys(NamedTuple):
    """Integers that order both sides by key and then by value. A probe that cannot match has null."""

    right: pl.Series
    left: pl.Series
    stride: int
    """The width of the range of integers that one key occupies."""


class EquiJoinIndex:
    """The left rows and the eligible right records of a join, with ids that are equal for equal keys."""

    def __init__(self, condition: nodes.JoinCondition, context: EvaluationContext) -> None:
        self.condition, self.left = condition, context
        self.right_batch = execute_relation(condition.relation, context)
        self.strategy = select_strategy(condition, context, self.right_batch)
        all_right = EvaluationContext(self.right_batch, context.execution)
        sides = [(context.evaluate(term.left), all_right.evaluate(term.right)) for term in self.strategy.key]
        context.evaluate_all(self.strategy.deferred_left_values)  # These can fail even on a row without a match.
        self.key_values = [values for values, _ in sides]
        self.left_ids, ids = context.memoize(
            ("key", self.right_batch, *(term.accepts_missing for term in self.strategy.key), *sides),
            lambda: self._assign_key_ids(sides),
        )
        if self.strategy.right_steps:
            self.right_batch = self.right_batch.copy()
            all_right = EvaluationContext(self.right_batch, context.execution)
            is_seeking = ~context.evaluate(condition.between.value).null_mask if condition.between else None
            sought_right = context.with_mask(is_seeking).for_matching_groups(
                self.left_ids, self.right_batch, ids.numbers
            )
            sought_right.add_columns(self.strategy.right_steps)
        matched_right = context.for_matching_groups(self.left_ids, self.right_batch, ids.numbers)
        eligible = ~find_nulls(ids.numbers)
        for predicate in self.strategy.right_filters:
            eligible &= matched_right.evaluate_predicate(predicate)
        for bound in self.strategy.bounds:
            if not bound.accepts_missing:
                eligible &= ~all_right.evaluate(bound.right).null_mask
        self.eligible_indices = None if eligible.all() else find_true_indices(eligible)
        self.right_ids = ids.take(self.eligible_indices)
        self.right = context.for_matching_groups(
            self.left_ids, self.right_batch.take(self.eligible_indices), self.right_ids.numbers
        )
        self.right.batch.values[RIGHT_INDEX_KEY] = Vector(
            make_row_index(self.right_batch.height) if self.eligible_indices is None else self.eligible_indices
        )

    def _assign_key_ids(self, sides: list[tuple[Vector, Vector]]) -> tuple[GroupIds, GroupIds]:
        height = self.left.height
        ids = GroupIds.combine(map(make_shared_ids, sides), height + self.right_batch.height).to_dense()
        side_ids = [ids.numbers[:height], ids.numbers[height:]]
        for pair in (pair for term, pair in zip(self.strategy.key, sides, strict=True) if not term.accepts_missing):
            side_ids = [
                numbers if side.is_complete else set_null_where(numbers, side.null_mask)
                for numbers, side in zip(side_ids, pair, strict=True)
            ]
        return GroupIds(side_ids[0], ids.size), GroupIds(side_ids[1], ids.size)

    @property
    def is_pure_equi_join(self) -> bool:
        return not (self.strategy.bounds or self.strategy.pair_filters or self.strategy.per_row)

    def make_composite_keys(self, right: Vector, left: Vector, left_ids: pl.Series, *, reverse: bool) -> CompositeKeys:
        """`left` and `left_ids` have the value and the key id of each probe."""
        ranks = make_shared_ids([right, left])
        numbers = ranks.size - ranks.numbers if reverse else ranks.numbers + 1
        stride = ranks.size + 1  # Values start at 1, so a strict bound can subtract 1 without entering another key.
        right_numbers = numbers[: right.height].cast(pl.Int64)
        if not right.is_complete:  # An open bound is 0, so every value satisfies it.
            right_numbers = right_numbers.set(right.null_mask, 0)
        right_keys = self.right_ids.numbers.cast(pl.Int64) * stride + right_numbers
        left_keys = left_ids.cast(pl.Int64) * stride + numbers[right.height :].cast(pl.Int64)
        return CompositeKeys(right_keys, set_null_where(left_keys, left.null_mask), stride)


RIGHT_INDEX_KEY = "#right index"
"""The key of each candidate's row index in the right relation."""


class RangeJoin:
    """For each left row, a range of the sorted right records that contains all of its matches and few others.

    Left rows that must have the same result share one probe.
    """

    def __init__(self, index: EquiJoinIndex, *, per_row: bool = False) -> None:
        self.index, context, strategy = index, index.left, index.strategy
        bound_values = [(index.right.evaluate(bound.right), context.evaluate(bound.left)) for bound in strategy.bounds]
        self.probe_rows: pl.Series | None = None
        self.probe_ids: GroupIds | None = None
        if not (per_row or strategy.per_row):
            keys = index.left_ids
            keys = GroupIds(keys.numbers.fill_null(keys.size), keys.size + 1) if keys.numbers.has_nulls() else keys
            left_values = dict.fromkeys(left for _, left in bound_values)
            probe_keys = GroupIds.combine([keys, *map(GroupIds.from_vector, left_values)], context.height)
            if probe_keys.size < context.height:
                self.probe_rows, self.probe_ids = probe_keys.factorize()
        self.composite_keys: list[CompositeKeys] = []
        """For each bound, keys such that a pair satisfies the bound if `right <= left`."""
        for (right, left), (_, operator, _, _) in zip(bound_values, strategy.bounds, strict=True):
            bound_keys = index.make_composite_keys(
                right,
                left.take(self.probe_rows),
                self.gather_probes(index.left_ids.numbers),
                reverse=operator[0] == ">",
            )
            self.composite_keys.append(bound_keys if "=" in operator else bound_keys._replace(left=bound_keys.left - 1))
        self.sort_right_rows(self.composite_keys[0].right if self.composite_keys else index.right_ids.numbers)
        if self.composite_keys:
            self.end = self.search_sorted(
                self.composite_keys[0].right.gather(self.sorted_indices), self.composite_keys[0].left, "right"
            )
        if len(self.composite_keys) == 2:
            self.apply_second_bound()
        elif self.composite_keys and not (per_row or strategy.per_row):
            self.merge_equal_ranges()

    def sort_right_rows(self, numbers: pl.Series) -> None:
        """Sort the right records by `numbers`, which order by key first. Each probe gets the range of its key."""
        ids = self.index.right_ids
        order = GroupIds(numbers, int(str(numbers.max() or 0)) + 1).arg_sort()
        self.sorted_indices = make_row_index(len(numbers)) if order is None else order
        self.sorted_ids = ids.numbers.gather(self.sorted_indices)
        sizes = ids.sizes
        ends, keys = sizes.cum_sum(), self.gather_probes(self.index.left_ids.numbers)
        self.start, self.end = (ends - sizes).gather(keys), ends.gather(keys)

    def merge_equal_ranges(self) -> None:
        """Merge the probes that have equal ranges. With one bound, the end identifies a range."""
        ends = GroupIds(fill_null(set_null_where(self.end, self.sizes == 0), 0), len(self.sorted_indices) + 1)
        first_probes, merged = ends.factorize()
        self.start, self.end = self.start.gather(first_probes), self.end.gather(first_probes)
        self.probe_rows = first_probes if self.probe_rows is None else self.probe_rows.gather(first_probes)
        self.probe_ids = merged.take(self.probe_ids.numbers if self.probe_ids else None)

    def apply_second_bound(self) -> None:
        """Start each range at the first right record that satisfies the second bound."""
        right_keys, left_keys, stride = self.composite_keys[1]
        # With the values negated within each key, their running maximum is sorted and can be searched.
        running_max = (self.sorted_ids.cast(pl.Int64) * stride * 2 - right_keys.gather(self.sorted_indices)).cum_max()
        targets = self.gather_probes(self.index.left_ids.numbers).cast(pl.Int64) * stride * 2 - left_keys
        self.start = self.search_sorted(running_max, targets, "left")

    def gather_probes(self, values: pl.Series) -> pl.Series:
        return values if self.probe_rows is None else values.gather(self.probe_rows)

    def search_sorted(self, sorted_keys: pl.Series, left_keys: pl.Series, side: str) -> pl.Series:
        targets = fill_null(left_keys, 0)
        order = targets.arg_sort() if len(sorted_keys) > get_config().min_sorted_search_rows else None
        indices = sorted_keys.search_sorted(
            targets if order is None else targets[order], "left" if side == "left" else "right"
        )
        indices = indices if order is None else indices.clone().scatter(order, indices)
        return set_null_where(indices.cast(pl.Int64), find_nulls(left_keys))

    @property
    def sizes(self) -> pl.Series:
        sizes = self.end - self.start
        return sizes.zip_with(sizes > 0, pl.Series([0], dtype=sizes.dtype))

    def iter_batches(self) -> Iterator[tuple[EvaluationContext, GroupIds]]:
        """For each batch of probes, yield the matching pairs in stored order, and the probe id of each pair."""
        sizes, first = self.sizes, 0
        totals = sizes.cum_sum()
        while True:
            pair_limit = (totals[first - 1] if first else 0) + get_config().join_batch_pairs
            last = min(len(sizes), max(first + 1, int(totals.search_sorted(pair_limit, "right"))))
            yield self._make_pairs(first, sizes[first:last])
            if (first := last) == len(sizes):
                return

    def _make_pairs(self, first: int, sizes: pl.Series) -> tuple[EvaluationContext, GroupIds]:
        index, context = self.index, self.index.left
        ranges = pl.DataFrame({"start": self.start[first : first + len(sizes)], "size": sizes}).with_row_index("probe")
        ranges = ranges.filter(pl.col("size") > 0)
        if (sizes > 1).any():
            ranges = ranges.select("probe", pl.int_ranges("start", pl.col("start") + pl.col("size"))).explode("start")
        right_rows, probe = self.sorted_indices.gather(ranges["start"]), GroupIds(ranges["probe"], len(sizes))
        if (
            stored_order := GroupIds.combine(
                [probe, GroupIds(right_rows, len(self.sorted_indices))], len(right_rows)
            ).arg_sort()
        ) is not None:
            right_rows, probe = right_rows.gather(stored_order), probe.take(stored_order)
        left_rows = probe.numbers + first if self.probe_rows is None else self.probe_rows.gather(probe.numbers + first)
        batch = index.right.batch.take(right_rows)
        batch.outer = context.batch, left_rows
        batch.values[_PROBE_KEY] = Vector(probe.numbers)
        if len(self.composite_keys) == 2:
            batch = batch.filter(
                self.composite_keys[1].right.gather(right_rows)
                <= self.composite_keys[1].left.gather(probe.numbers + first)
            )

        def make_context(batch: Batch) -> EvaluationContext:
            probes = batch.values[_PROBE_KEY].series + first
            return (
                context.for_gathered_rows(batch, probes)
                if self.probe_ids is None
                else context.for_matching_groups(self.probe_ids, batch, probes)
            )

        make_context(batch).add_columns(index.strategy.pair_steps)
        for predicate in index.strategy.pair_filters:
            batch = batch.filter(make_context(batch).evaluate_predicate(predicate))
        return make_context(batch), GroupIds(batch.values[_PROBE_KEY].series, len(sizes))


_PROBE_KEY = "#probe"
