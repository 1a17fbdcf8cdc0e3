"""The rows from which an aggregate or a window function computes a value. They are explained on demand."""

from collections.abc import Sequence
from functools import cached_property, partial

import polars as pl

from yamaa.compiler.model.ops import windows
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.engine.expressions.predicates import compare_vectors
from yamaa.engine.expressions.windows import WindowOrdering
from yamaa.qc.explain.builder import ExplanationBuilder
from yamaa.qc.explain.lineage import LineageFrame
from yamaa.qc.explain.tree import Explanation, RowSet

_PREFETCH_ROW_LIMIT = 200
"""The row sets of one call are explained together up to this size, because the cost is per call."""


def add_row_sets(
    operands: Sequence[Expr],
    frame: LineageFrame,
    sources: Sequence[tuple[Explanation, Sequence[int] | pl.Series]],
    builder: ExplanationBuilder,
) -> None:
    """Record that each explanation in `sources` was computed from `operands` on its rows of `frame`."""
    explained: dict[int, Explanation] = {}
    reads_fields = any(isinstance(part, nodes.FieldRef | nodes.ColumnRef) for each in operands for part in each.walk())

    def explain_rows(rows: Sequence[int] | pl.Series) -> list[Explanation]:
        if not all(row in explained for row in rows):
            prefetched = [] if explained else [each for _, each in sources if len(each) <= _PREFETCH_ROW_LIMIT]
            new_rows = sorted({row for each in [rows, *prefetched] for row in each} - explained.keys())
            explained.update(items := [(row, Explanation("", None)) for row in new_rows])
            if reads_fields:
                builder.add_operands(operands, frame, items)
                builder.expand_pending()
            else:  # a count depends only on the existence of its records
                for (_, item), (_, records) in zip(items, builder.identify_rows(frame, new_rows), strict=True):
                    item.parts.append(Explanation("", None, records=records, dataset=builder.plan.name))
        return [explained[row] for row in rows]

    for item, rows in sources:
        if len(rows):
            item.row_sets.append(RowSet(len(rows), partial(explain_rows, rows)))


class WindowRowFinder:
    """Finds the rows whose values a window function reads, apart from the one that supplies its value."""

    def __init__(self, node: windows.WindowFunction, ordering: WindowOrdering, frame: LineageFrame) -> None:
        self._node, self._ordering, self._frame = node, ordering, frame

    def find_rows(self, start: int, current: int, end: int, supplying_row: int | None) -> pl.Series:
        """`start` and `end` delimit the partition of `current`. All three are indices into the ordering."""
        node, ordering = self._node, self._ordering
        match node:
            case windows.RowValue():
                return ordering.row_index.clear()
            case windows.CarryForward():  # the rows that were skipped because their source is missing
                first = start if supplying_row is None else ordering.sorted_index[supplying_row] + 1
                return ordering.row_index[first : current + node.include_current]
            case windows.Rank():  # a tied row does not affect the rank
                return ordering.row_index[start : start + ordering.is_new_rank[start : current + 1].arg_true()[-1]]
            case windows.BaselineFlag():  # an eligible row depends on the baseline row and on those skipped after it
                is_early, is_eligible = (mask[current:end] for mask in self._baseline_masks)
                first = is_eligible.arg_true()[-1] if is_eligible[0] else end - current
                return ordering.row_index[current + first : end].filter(is_early[first:])
        return ordering.row_index[start:current]

    @cached_property
    def _baseline_masks(self) -> tuple[pl.Series, pl.Series]:
        """In sorted order: whether a row's date qualifies, and whether it also has a source."""
        node, rows = self._node, self._ordering.row_index
        assert isinstance(node, windows.BaselineFlag)
        date, reference, source = self._frame.make_context().evaluate_all([node.date, node.reference, node.source])
        is_early = compare_vectors("<=" if node.inclusive else "<", date, reference).true_mask
        return is_early.gather(rows), (is_early & ~source.null_mask).gather(rows)


def find_group_value_rows(
    node: nodes.GroupValue, frame: LineageFrame, rows: list[int], supplying_row: int | None
) -> list[int]:
    """Return the `rows` that `node` reads: all, or with `keep` those that were skipped as missing."""
    if not node.keep or supplying_row is None or len(rows) == 1:
        return rows
    ranks = frame.make_context().evaluate_sort_keys(node.order_by).numbers.gather(rows)
    ordered = [row for _, row in sorted(zip(ranks, rows, strict=True), reverse=node.keep == "last")]
    return ordered[: ordered.index(supplying_row)] if supplying_row in ordered else rows
