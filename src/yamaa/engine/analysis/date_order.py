"""Finds where text order decided between two ISO 8601 texts of which one is a prefix of the other.

The prefix always sorts first, although it names a period that contains the other date.
"""

__lazy_modules__ = ["yamaa.engine.joins.aggregation", "yamaa.engine.joins.matching"]

from collections.abc import Iterator

import polars as pl

from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.comparisons import JoinComparison, find_comparisons, find_join_comparisons
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.context import EvaluationContext
from yamaa.engine.joins.aggregation import Aggregates, aggregate_matches
from yamaa.engine.joins.matching import RIGHT_INDEX_KEY, EquiJoinIndex
from yamaa.engine.log import RowError
from yamaa.engine.vectors.group_ids import GroupIds, invert_index
from yamaa.engine.vectors.vector import Vector, compute_elementwise
from yamaa.kernels.series import make_row_index, set_null_where
from yamaa.types import Type

PAIR_SEPARATOR = " and "
"""Joins the shorter and the longer text. It sorts before every character of a date."""

_ORDERINGS = ("<", "<=", ">", ">=")
_DATE_TEXT = r"^[0-9]{4}(-(0[1-9]|1[0-2])(-([0-3][0-9]|-)(T[-0-9:.]+)?)?)?$"
_PREFIX_LENGTHS = {4, 7, 10, 13, 16}
_FULLY_KNOWN = r"^[0-9]{4}([-T:][0-9]{2})*$"


def detect_text_date_order(site: EvaluationSite) -> Iterator[RowError]:
    node = site.node
    for left, symbol, right in find_comparisons(node):
        is_ordering = symbol in _ORDERINGS and left.dtype is right.dtype is Type.STR
        if is_ordering and (values := site.evaluate_operands(left, right)) and _has_mixed_precision(*values):
            pairs = compute_elementwise(_format_prefix_pair, *values)
            yield from _report_pairs(site, _clear_unmatched_records(site, pairs))
    for comparison in find_join_comparisons(node):
        is_ordering = comparison.symbol in _ORDERINGS and comparison.left.dtype is comparison.right.dtype is Type.STR
        is_in_filter = isinstance(comparison.node, operators.BooleanExpr)
        if is_ordering and is_in_filter and _has_mixed_precision(*site.evaluate_join_sides(comparison) or []):
            yield from _report_pairs(site.with_node(comparison.node), _find_join_pairs(site, comparison))
    if isinstance(node, nodes.Lookup | nodes.GroupValue) and node.keep:
        yield from _detect_in_selection(site, node)


def _has_mixed_precision(*vectors: Vector) -> bool:
    """Return whether `vectors` hold texts of several lengths, of which the shorter may be dates."""
    distinct = [vector.get_dictionary()[0].series for vector in vectors]
    lengths = sorted(set().union(*map(_list_lengths, distinct)))
    has_prefix_length = any(length in _PREFIX_LENGTHS for length in lengths[:-1])
    return has_prefix_length and any((texts.str.slice(4, 1) == "-").any() for texts in distinct)


def _list_lengths(texts: pl.Series) -> set[int]:
    return set(texts.str.len_bytes().drop_nulls().unique())


def _format_prefix_pair(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    """Return both texts, the shorter first, where the longer adds a known component to it, and otherwise null."""
    return pl.struct(first=first, second=second).map_batches(_compute_prefix_pairs, pl.String)


def _compute_prefix_pairs(texts: pl.Series) -> pl.Series:
    """Few rows are prefixes at all, so the regular expressions run on those alone."""
    first, second, shorter, longer = map(pl.col, ("first", "second", "shorter", "longer"))
    pairs = (
        texts.struct.unnest()
        .with_row_index()
        .filter(first != second, first.str.starts_with(second) | second.str.starts_with(first))
        .with_columns(shorter=pl.min_horizontal(first, second), longer=pl.max_horizontal(first, second))
        .filter(
            longer.str.strip_prefix(shorter).str.contains("^[-T:][0-9]"),
            shorter.str.contains(_FULLY_KNOWN),
            longer.str.contains(_DATE_TEXT),
        )
        .select("index", pair=shorter + PAIR_SEPARATOR + longer)
    )
    return pairs["pair"].gather(invert_index(pairs["index"], len(texts)))


def _index_by_key(join: nodes.JoinCondition, context: EvaluationContext) -> EquiJoinIndex:
    return EquiJoinIndex(join.replace(filter=None, between=None, derivations=[]), context)


def _clear_unmatched_records(site: EvaluationSite, pairs: Vector) -> Vector:
    """A lookup's filter is evaluated only on the records whose key some row matches."""
    if not (site.join and site.make_outer_context) or pairs.null_mask.all():
        return pairs
    index = _index_by_key(site.join, outer := site.make_outer_context())
    probed_ids = index.left_ids.numbers.filter(outer.intersect_mask(index.left_ids.numbers.is_not_null()))
    matched = index.right.batch.values[RIGHT_INDEX_KEY].series.filter(
        index.right_ids.numbers.is_in(probed_ids.implode())
    )
    return Vector(set_null_where(pairs.series, ~make_row_index(pairs.height).is_in(matched.implode())))


def _find_join_pairs(site: EvaluationSite, comparison: JoinComparison) -> Vector:
    """Return the least pair of each row among its matches. Equi-joins on each prefix avoid forming all pairs."""
    index = _index_by_key(comparison.residual, context := site.context)
    rows = pl.DataFrame({"id": index.left_ids.numbers, "text": context.evaluate(comparison.left).series})
    records = pl.DataFrame({"id": index.right_ids.numbers, "other": index.right.evaluate(comparison.right).series})
    probes, text, other = rows.unique(), pl.col("text"), pl.col("other")
    keys = [
        *((text.str.head(length), other) for length in _list_lengths(records["other"]) & _PREFIX_LENGTHS),
        *((text, other.str.head(length)) for length in _list_lengths(probes["text"]) & _PREFIX_LENGTHS),
    ]
    candidates = pl.concat(
        probes.with_columns(key=left_key).join(records.with_columns(key=right_key), on=["id", "key"])
        for left_key, right_key in keys or [(text, other)]
    )
    pairs = candidates.with_columns(pair=_format_prefix_pair(text, other)).group_by("id", "text").agg(pl.min("pair"))
    return Vector(rows.join(pairs, on=["id", "text"], how="left", maintain_order="left")["pair"])


def _detect_in_selection(site: EvaluationSite, node: nodes.Lookup | nodes.GroupValue) -> Iterator[RowError]:
    """A selection compares each candidate, in stored order, with the best one before it."""
    terms: list[Expr] = [term.variable for term in node.order_by]
    records = node.match if isinstance(node, nodes.Lookup) else node.records
    record_site = site.on_records(records)
    text_terms = [
        term
        for term in terms
        if term.dtype is Type.STR and _has_mixed_precision(*record_site.evaluate_operands(term) or [])
    ]
    if not text_terms or not site.can_evaluate(records):
        return

    def find_pairs(candidates: EvaluationContext, groups: GroupIds) -> Aggregates:
        ranks = candidates.evaluate_sort_keys(node.order_by).with_row_index().numbers
        table = pl.DataFrame({"group": groups.numbers, "rank": ranks}).with_row_index()
        if isinstance(node, nodes.GroupValue):  # A record without a value is no candidate.
            table = table.filter(~candidates.evaluate(node.field).null_mask)
        rank = pl.col("rank")
        is_best = rank == (rank.cum_max() if node.keep == "last" else rank.cum_min())
        table = table.with_columns(best=pl.when(is_best).then("index").forward_fill().shift().over("group"))
        is_tied, pairs = pl.repeat(True, table.height, eager=True), []
        for term in terms:
            candidate, best = (candidates.evaluate(term).gather(table[name]) for name in ("index", "best"))
            if term in text_terms:
                pairs.append(pl.when(is_tied).then(_format_prefix_pair(pl.lit(candidate), pl.lit(best))))
            is_tied &= candidate.eq_missing(best)
        least = table.with_columns(pair=pl.min_horizontal(pairs)).group_by("group").agg(pl.col("pair").min())
        return {"pair": Vector(least["pair"].gather(invert_index(least["group"], groups.size)))}

    location = node.order_by[0].location
    order_site = site.with_node(node.replace(location=location.with_path(location.path.rpartition("[")[0])))
    yield from _report_pairs(order_site, aggregate_matches(records, site.context, find_pairs)["pair"])


def _report_pairs(site: EvaluationSite, pairs: Vector) -> Iterator[RowError]:
    message = "text order decides between date texts of different precision"
    hint = "Compare dates: convert both with to_date, or complete them with impute."
    mask, columns = ~pairs.null_mask, {"the pair": pairs}
    return site.report_warning(mask, Condition.TEXT_DATE_ORDER, message, columns, hint, lists_values=True)
