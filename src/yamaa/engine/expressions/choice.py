"""Conditional operations: case, flag, first_available, greatest, least and mapping."""

__lazy_modules__ = ["yamaa.kernels.strings"]

import polars as pl

from yamaa.compiler.model.ops import choice
from yamaa.compiler.plan.codelist_mapping import CodelistMapping
from yamaa.compiler.syntax.operators import unite_types
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.guards import evaluate_operands
from yamaa.engine.expressions.predicates import compare_union_vectors
from yamaa.engine.vectors.union import CaseBranch, case_when, cast_to_union
from yamaa.engine.vectors.vector import Vector, get_polars_dtype
from yamaa.kernels.series import find_new_nulls
from yamaa.kernels.strings import change_ascii_case
from yamaa.types import Type


def _evaluate_case(node: choice.Case, context: EvaluationContext) -> Vector:
    operands, branches = iter(evaluate_operands(node, context)), []
    for branch in node.branches:
        is_selected = next(operands).true_mask if branch.when else None
        branches.append(CaseBranch(is_selected, next(operands)))
    return case_when(branches, node.dtype)


def _evaluate_flag(node: choice.Flag, context: EvaluationContext) -> Vector:
    condition = context.evaluate(node.condition)
    context.count_handler(node, "missing", condition.null_mask)
    branches = [
        CaseBranch(
            condition.true_mask,
            context.evaluate(node.true_value) if node.true_value else Vector.repeat("Y", Type.STR, context.height),
        )
    ]
    if node.false_value:
        branches.append(CaseBranch(~condition.null_mask, context.evaluate(node.false_value)))
    if node.missing:
        branches.append(CaseBranch(condition.null_mask, context.evaluate(node.missing)))
    return case_when(branches, node.dtype)


def _evaluate_first_available(node: choice.FirstAvailable, context: EvaluationContext) -> Vector:
    branches, is_unresolved = [], context.evaluate_predicate(None)
    for values in evaluate_operands(node, context)[: len(node.sources)]:
        branches.append(CaseBranch(~values.null_mask, values))
        is_unresolved = is_unresolved & values.null_mask
    null_branch = CaseBranch(None, Vector.repeat(None, node.dtype, context.height))
    return context.apply_handlers(node, case_when([*branches, null_branch], node.dtype), missing=is_unresolved)


def _evaluate_extreme(node: choice.Extremum, context: EvaluationContext) -> Vector:
    sources = [source for source in context.evaluate_all(node.sources) if source.dtype != pl.Null]
    symbol, branches = "<" if isinstance(node, choice.Greatest) else ">", list[CaseBranch]()
    for source in sources:  # select the first non-null source that no later source exceeds
        is_extreme = ~source.null_mask
        for other in sources[len(branches) + 1 :]:
            is_extreme &= ~compare_union_vectors(symbol, source, other, node, context).true_mask
        branches.append(CaseBranch(is_extreme, source))
    return case_when(branches or [CaseBranch(None, Vector.repeat(None, node.dtype, context.height))], node.dtype)


def find_mapping_entries(node: choice.Mapping, source: Vector) -> tuple[Vector, Vector]:
    """Return the index into `node.entries` of each value of `source`, and a mask of the values without an entry."""
    indices = {node.get_lookup_key(key): index for index, key in enumerate(node.entries)}
    if source.dtype == pl.Int64:
        indices = {int(key): i for key, i in indices.items() if isinstance(key, int | float) and _is_int64(key)}
    keys = pl.Series(list(indices), dtype=source.dtype, strict=False)
    key_indices = pl.Series(indices.values(), dtype=pl.UInt32)

    def look_up(values: pl.Series) -> list[pl.Series]:
        ignores_case = not node.case_sensitive and values.dtype == pl.String
        lookup_keys = change_ascii_case(values, upper=True) if ignores_case else values
        entry_index = lookup_keys.replace_strict(keys, key_indices, default=None, return_dtype=pl.UInt32)
        return [entry_index, find_new_nulls(entry_index, values)]

    entry_index, is_unmapped = source.map_distinct(look_up)
    return entry_index, is_unmapped


def _is_int64(number: float) -> bool:
    return number % 1 == 0 and -(2**63) <= number < 2**63


def _evaluate_mapping(node: choice.Mapping, context: EvaluationContext) -> Vector:
    source, entries = context.evaluate(node.source), node.entries
    entry_index, unmapped = find_mapping_entries(node, source)
    if not node.unmapped:
        hint = f"Add each value to {node.dictionary_name}, or set `unmapped` to a replacement value."
        context.record_error(
            unmapped,
            Condition.UNMAPPED_VALUE,
            node,
            f"{node.dictionary_name} has no entry",
            {node.source: source},
            hint,
            lists_values=True,
        )
    dtype = unite_types(*entries.values())
    cells = [{str(c.dtype): c.value} if dtype.is_union and c.dtype else c.value for c in entries.values()]
    results = cast_to_union(Vector(pl.Series(cells, dtype=get_polars_dtype(dtype))), node.dtype)
    return context.apply_handlers(node, results.take(entry_index.series), missing=source.null_mask, unmapped=unmapped)


RULES: EvaluationRules = {
    choice.Case: _evaluate_case,
    choice.Flag: _evaluate_flag,
    choice.FirstAvailable: _evaluate_first_available,
    choice.Greatest: _evaluate_extreme,
    choice.Least: _evaluate_extreme,
    choice.Mapping: _evaluate_mapping,
    CodelistMapping: _evaluate_mapping,
}
