"""Finds the values that the stored order of tied records or rows decides."""

__lazy_modules__ = ["yamaa.engine.expressions.lookups", "yamaa.engine.expressions.windows"]

from collections.abc import Iterator, Sequence

import polars as pl

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.ops import windows
from yamaa.compiler.model.ops.base import OrderTerm, Ties
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.sites import LEAF_CLASSES, EvaluationSite
from yamaa.engine.executor import Executor
from yamaa.engine.expressions.lookups import evaluate_lookup
from yamaa.engine.expressions.windows import sort_window_partitions
from yamaa.engine.log import RowError
from yamaa.engine.vectors.group_ids import invert_index

_HINT = "Add a term that breaks the tie to `order_by`, or write ties: stored_order beside it to accept that order."


def detect_ties(site: EvaluationSite, executor: Executor, policy: Ties | None) -> Iterator[RowError]:
    """Examine the node if its `ties` field equals `policy`."""
    match node := site.node:
        case nodes.LookupField(lookup=lookup) if (lookup.keep or lookup.nearest) and lookup.ties == policy:
            if site.can_evaluate(node) and (ordered := _find_tied_lookup(site, lookup)):
                rivals = [node.replace(lookup=each) for each in _break_ties(ordered, node.field)]
                yield from _compare_selections(site, node, rivals)
        case nodes.GroupValue() if node.keep and node.ties == policy:
            yield from _compare_selections(site, node, _break_ties(node, node.field))
        case windows.RowNumber() | windows.RowValue() | windows.CarryForward() if node.resolved_window.ties == policy:
            may_tie = site.can_evaluate(node) and not _has_all_keys(site, node.resolved_window, executor)
            if may_tie and (mask := _find_tied_rows(site, node)) is not None:
                message = f"rows tie in the order of this window, so their stored order decides {node.keyword}"
                yield from site.report_warning(mask, Condition.ORDER_TIE, message, {}, _HINT)


def _break_ties[N: (nodes.Lookup, nodes.GroupValue)](selection: N, field: nodes.FieldRef) -> list[N]:
    """Return the selections of the least and of the greatest `field` among the tied records."""
    term = OrderTerm(variable=field, location=field.location)
    terms = [] if field.dtype.is_union else [term, term.replace(direction="desc")]
    return [selection.replace(order_by=[*selection.order_by, each]) for each in terms]


def _find_tied_lookup(site: EvaluationSite, lookup: nodes.Lookup) -> nodes.Lookup | None:
    """Return `lookup` in terms of `keep` if the selected record of some row ties with another, and otherwise None."""

    def find_lookup() -> nodes.Lookup | None:
        if _has_unique_order(site.on_records(lookup.match), lookup):
            return None
        if not (result := evaluate_lookup(lookup, context)).has_multiple_matches.any():
            return None
        ordered = lookup
        if lookup.nearest:
            if not isinstance(source := lookup.nearest.source, nodes.FieldRef):
                return None
            selected = nodes.LookupField(lookup=lookup, field=source, dtype=source.dtype, location=source.location)
            key = [*lookup.match.key, nodes.EquiJoinKey(right=source, left=selected, location=source.location)]
            ordered = lookup.replace(match=lookup.match.replace(key=key), nearest=None, keep="first")
        # Reversing both the order and `keep` selects the other end of the tied records.
        keep = "last" if ordered.keep == "first" else "first"
        rival = evaluate_lookup(ordered.replace(order_by=[*map(_reverse_term, ordered.order_by)], keep=keep), context)
        return ordered if (rival.record_index.series != result.record_index.series).any() else None

    context = site.context
    return context.memoize(("tied_lookup", lookup, site.execution.self_rows), find_lookup)


def _has_unique_order(records: EvaluationSite, lookup: nodes.Lookup) -> bool:
    """A cheap test that no two of the lookup's `records` have the same key and order."""
    terms = [lookup.nearest.source] if lookup.nearest else [term.variable for term in lookup.order_by]
    values = records.evaluate_operands(*(term.right for term in lookup.match.key), *terms)
    return bool(values and records.context.batch.get_group_ids(values).is_unique)


def _reverse_term(term: OrderTerm) -> OrderTerm:
    direction = "asc" if term.direction == "desc" else "desc"
    return term.replace(direction=direction, nulls="first" if term.nulls_last else "last")


def _compare_selections(site: EvaluationSite, node: Expr, rivals: Sequence[Expr]) -> Iterator[RowError]:
    if rivals and (values := site.evaluate_operands(*rivals)):
        message = f"records tie, so their stored order decides {format_expression(node)}"
        columns = dict(zip(("one tied value", "another"), values, strict=True))
        mask = values[0].series.ne_missing(values[1].series)
        yield from site.report_warning(mask, Condition.ORDER_TIE, message, columns, _HINT)


def _has_all_keys(site: EvaluationSite, window: windows.Window, executor: Executor) -> bool:
    """A cheap test that no rows tie: the terms of `window` include the keys, which the run has found to be unique."""
    batch = site.context.batch
    if batch is not executor.kept_rows or executor.log.errors:
        return False
    terms = [*window.group_by, *(term.variable for term in window.order_by)]
    term_values = site.context.evaluate_all(term for term in terms if isinstance(term, LEAF_CLASSES))
    return all(batch.values[key] in term_values for key in executor.plan.keys)


def _find_tied_rows(site: EvaluationSite, node: windows.WindowFunction) -> pl.Series | None:
    """Return the mask of the rows that tie with a neighbor, or None if there are none."""
    peers, ordering = sort_window_partitions(node, site.context)
    if ordering.is_new_rank.all():
        return None
    follows_tie = ~ordering.is_new_rank
    if isinstance(node, windows.CarryForward):  # The order of equal values does not matter.
        values = peers.evaluate(node.source).gather(ordering.row_index)
        follows_tie &= values.ne_missing(values.shift())
    is_tied = follows_tie | follows_tie.shift(-1, fill_value=False)
    return invert_index(ordering.row_index.filter(is_tied), peers.height).is_not_null()
