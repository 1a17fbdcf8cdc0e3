"""Finds the rows on which another result of one comparison would change what its whole predicate selects."""

__lazy_modules__ = ["yamaa.engine.joins.matching"]

import operator
from functools import reduce

import polars as pl

from yamaa.compiler.syntax import operators
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.context import EvaluationContext
from yamaa.engine.joins.matching import RIGHT_INDEX_KEY, EquiJoinIndex
from yamaa.engine.vectors.group_ids import invert_index


def get_predicate_site(site: EvaluationSite) -> EvaluationSite:
    """Return the outermost site that combines `site` with AND, OR and NOT."""
    while site.parent_site and isinstance(site.parent, operators.LogicalExpr | operators.Not):
        site = site.parent_site
    return site


def find_decided_rows(site: EvaluationSite, alternative: pl.Series) -> pl.Series:
    """Return the mask of the rows whose outcome changes if the predicate at `site` gives `alternative`.

    An operand that cannot be evaluated outside its join is assumed to leave the decision to this one.
    """
    assert isinstance(site.node, operators.BooleanExpr)
    results = [site.context.evaluate(site.node).series, alternative]
    while (parent := site.parent_site) and isinstance(node := parent.node, operators.LogicalExpr | operators.Not):
        if isinstance(node, operators.Not):
            results = [~result for result in results]
        else:
            siblings = (site.evaluate_operands(each) or [] for each in node.operands if each is not site.node)
            others = [values.series for sibling in siblings for values in sibling]
            results = [
                reduce(operator.and_ if node.operator == "AND" else operator.or_, others, each) for each in results
            ]
        site = parent
    actual, changed = results
    is_decided = actual.fill_null(False) != changed.fill_null(False)
    return is_decided & _find_probed_records(site) if is_decided.any() else is_decided


def _find_probed_records(site: EvaluationSite) -> pl.Series | bool:
    """In a join, return the mask of the records whose key some row has. No other record affects the result."""
    if not (site.join and site.make_outer_context) or site.join.steps:
        return True
    outer = site.make_outer_context()
    key_match = site.join.replace(filter=None, between=None, derivations=[])
    right = EquiJoinIndex(key_match, EvaluationContext(outer.batch, outer.execution)).right
    probed = right.batch.values[RIGHT_INDEX_KEY].series.filter(right.intersect_mask(right.evaluate_predicate(None)))
    return invert_index(probed, site.context.height).is_not_null()
