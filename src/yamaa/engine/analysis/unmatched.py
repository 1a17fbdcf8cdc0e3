"""Warnings about records that a join skips because a key or a bound is missing, though SAS and dplyr would not."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.comparisons import find_matches
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.log import RowError
from yamaa.types import Type


def detect_missing_key_parts(site: EvaluationSite) -> Iterator[RowError]:
    """Report the rows that would find a record if a missing key value matched a missing one."""
    join = site.node
    if not isinstance(join, nodes.JoinCondition) or join.missing_matches is not None:
        return
    masks = {
        format_expression(term.right): left[0].null_mask
        for term in join.key
        if _has_missing_value(site.on_records(join), term.right) and (left := site.evaluate_operands(term.left))
    }
    if not (masks and (mask := reduce(or_, masks.values())).any() and site.can_evaluate(join)):
        return
    is_matched = find_matches(join.replace(missing_matches=True), site.context, mask).match_count > 0
    hint = "Beside `key`, write match_missing: true to match missing with missing, or match_missing: false."
    for name, is_missing in masks.items():
        message = f"a record is skipped because its key {name} is missing, as is the row's value"
        yield from site.report_warning(is_matched & is_missing, Condition.MISSING_KEY_PART, message, {}, hint)


def detect_open_intervals(site: EvaluationSite) -> Iterator[RowError]:
    """Report the rows that lie in an interval which has one of its two bounds."""
    join = site.node
    if not (isinstance(join, nodes.JoinCondition) and (between := join.between)) or between.missing_bound:
        return
    if not (between.lower and between.upper):
        return
    for field, other in (("lower", "upper"), ("upper", "lower")):
        bound = getattr(between, field)
        if not (_has_missing_value(site.on_records(join), bound) and site.can_evaluate(join)):
            continue
        is_missing = operators.IsMissing(operand=bound, dtype=Type.BOOL, location=bound.location)
        operands = [is_missing, *filter(None, [join.filter])]
        predicate = operators.LogicalExpr(operator="AND", operands=operands, dtype=Type.BOOL, location=bound.location)
        # `correlated` lets the join strategy apply `is_missing` to the records, before any pair is formed.
        open_join = join.replace(between=between.replace(**{field: None}), filter=predicate, correlated=True)
        mask = find_matches(open_join, site.context, site.context.evaluate_predicate(None)).match_count > 0
        name, other_name = (format_expression(getattr(between, each)) for each in (field, other))
        message = f"a record is skipped because its bound {name} is missing, although {other_name} fits"
        hint = "In `between`, write missing_bound: open to treat it as unlimited, or missing_bound: skip."
        yield from site.with_node(between).report_warning(mask, Condition.OPEN_INTERVAL, message, {}, hint)


def _has_missing_value(site: EvaluationSite, value: Expr) -> bool:
    return any(not values.is_complete for values in site.evaluate_operands(value) or [])
