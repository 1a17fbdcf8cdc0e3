"""Extracts the comparisons that a node makes, including those between the two sides of a join."""

__lazy_modules__ = ["yamaa.engine.expressions.lookups"]

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from yamaa.compiler.model.ops.base import Keep, OrderTerm
from yamaa.compiler.model.ops.numbers import Cut
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Constant, Expr, Node, OperandRows
from yamaa.engine.context import EvaluationContext
from yamaa.engine.expressions.lookups import evaluate_lookup
from yamaa.engine.vectors.group_ids import invert_index
from yamaa.types import Type

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ARITHMETIC_CLASSES = (operators.UnaryArithmetic, operators.Arithmetic, operators.Call)
COMPARING_CLASSES = (operators.Comparison, operators.Between, operators.In, Cut, nodes.JoinCondition)
"""The nodes in which `find_comparisons` or `find_join_comparisons` can find one."""


class MatchResult(NamedTuple):
    record_index: pl.Series
    match_count: pl.Series


class JoinComparison(NamedTuple):
    """The comparison `right symbol left` that `node` makes for each right record that satisfies `residual`."""

    node: Node
    right: Expr
    symbol: str
    left: Expr
    residual: nodes.JoinCondition

    @property
    def cache_key(self) -> Hashable:
        return self.node, self.right, self.symbol, *(part.location for part in self.left.walk())

    def find_matches(
        self, context: EvaluationContext, mask: pl.Series, right: Expr, left: Expr, keep: Keep | None = None
    ) -> MatchResult:
        """Join the rows in `mask` with `right = left` replacing this comparison. `keep` orders by `self.right`."""
        location = self.node.location
        match = self.residual.replace(
            key=[*self.residual.key, nodes.EquiJoinKey(right=right, left=left, location=location)]
        )
        order = [OrderTerm(variable=self.right, location=location)] if keep else []
        return find_matches(match, context, mask, order, keep or "first")


def find_matches(
    match: nodes.JoinCondition,
    context: EvaluationContext,
    mask: pl.Series,
    order: Sequence[OrderTerm] = (),
    keep: Keep = "first",
) -> MatchResult:
    """Join only the rows in `mask`. Other rows have no match, unless a window needs them."""
    match = match.replace(derivations=[])
    lookup = nodes.Lookup(name="", match=match, order_by=[*order], keep=keep, location=match.location)
    needs_all_rows = reads_window_rows(match)
    mask = mask.fill_null(False) | needs_all_rows
    result = evaluate_lookup(lookup, EvaluationContext(context.batch.filter(mask), context.execution))
    result_index = invert_index(mask.arg_true(), context.height)
    record_index = result.record_index.gather(result_index)
    return MatchResult(record_index, result.match_count.gather(result_index).set(record_index.is_null(), 0))


def reads_window_rows(*roots: Node) -> bool:
    """Return whether `roots` read other rows of their own batch, so that they cannot be evaluated on a subset."""
    return any(
        operand.rows is OperandRows.WINDOW or isinstance(operand.records, nodes.WindowPartition)
        for root in roots
        for node in root.walk()
        for operand in node.get_operands()
    )


def find_comparisons(node: Node) -> Iterator[tuple[Expr, str, Expr]]:
    match node:
        case operators.Comparison():
            yield node.left, node.operator, node.right
        case operators.Between():
            yield from [(node.operand, ">=", node.lower), (node.operand, "<=", node.upper)]
        case operators.In():
            yield from ((node.operand, "=", item) for item in node.items)
        case Cut() if node.source.dtype is Type.FLOAT:
            limits = [Constant(value=float(limit), dtype=Type.FLOAT, location=node.location) for limit in node.breaks]
            yield from ((node.source, ">=" if node.closed == "left" else ">", limit) for limit in limits)


def find_join_comparisons(node: Node) -> Iterator[JoinComparison]:
    """Yield the comparisons in a join's key, range and filter in which each operand reads only one side."""
    if not isinstance(match := node, nodes.JoinCondition):
        return
    for part in match.key:
        yield JoinComparison(
            part,
            part.right,
            "=",
            part.left,
            match.replace(key=[other_part for other_part in match.key if other_part is not part]),
        )
    if between := match.between:
        yield from (
            JoinComparison(between, end, symbol, between.value, match.replace(between=None))
            for end, symbol in between.bounds
        )
    if not (match.correlated and (predicate := match.filter)):
        return
    terms = (
        predicate.operands
        if isinstance(predicate, operators.LogicalExpr) and predicate.operator == "AND"
        else [predicate]
    )
    for term in terms:
        others = [other_part for other_part in terms if other_part is not term]
        rest = match.replace(filter=predicate.replace(operands=others) if others else None)
        for conjunct in _flatten_predicate(term):
            for left, symbol, right in find_comparisons(conjunct):
                for record_side, oriented_symbol, other in (
                    (left, symbol, right),
                    (right, _MIRRORED.get(symbol, symbol), left),
                ):
                    if (
                        nodes.has_outer_reference(other)
                        and not nodes.has_outer_reference(record_side)
                        and (row_side := nodes.unwrap_outer_references(other, _ARITHMETIC_CLASSES))
                    ):
                        yield JoinComparison(conjunct, record_side, oriented_symbol, row_side, rest)


def _flatten_predicate(predicate: Node) -> list[Node]:
    if isinstance(predicate, operators.LogicalExpr | operators.Not):
        return [conjunct for operand in predicate.get_children() for conjunct in _flatten_predicate(operand)]
    return [predicate]
