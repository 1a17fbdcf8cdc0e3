"""The `near_match` warning: strings that would match if letter case and whitespace were ignored."""

__lazy_modules__ = ["yamaa.kernels.strings"]

from collections.abc import Iterator
from copy import replace
from functools import cache, partial

import polars as pl

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.ops.choice import Mapping
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax import operators
from yamaa.compiler.syntax.node import Constant, Expr
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.comparisons import JoinComparison, find_join_comparisons
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.context import EvaluationContext
from yamaa.engine.log import RowError
from yamaa.engine.vectors.vector import ChunkedVector, ConstantVector, DictionaryVector, Vector
from yamaa.kernels.distinct import apply_to_distinct
from yamaa.kernels.series import evaluate_on_series, replace_where
from yamaa.kernels.strings import change_ascii_case
from yamaa.types import Type

_MESSAGE_SUFFIX = "if letter case and spaces were ignored"
_MAX_SHORT_LENGTH = 64
"""Up to this length, processing a whole series costs less than a query that selects the values which need it."""
_HINT = "Correct the spelling, or normalize both sides with `str_case` or `str_replace`."


class _NormalizedText(Expr):
    """`text` in upper case and without whitespace."""

    text: Expr


def _evaluate_normalized_text(node: _NormalizedText, context: EvaluationContext) -> Vector:
    return _normalize_vector(context.evaluate(node.text))


def _normalize_vector(values: Vector) -> Vector:
    return values.map_distinct(lambda strings: [normalize_text(strings)])[0]


def _with_normalization_rule(context: EvaluationContext) -> EvaluationContext:
    """Return a context on the same batch that can evaluate `_NormalizedText`."""
    rules = {**context.execution.rules, _NormalizedText: _evaluate_normalized_text}
    return EvaluationContext(context.batch, replace(context.execution, rules=rules))


class NearMatchDetector:
    def __init__(self) -> None:
        self._distinct_values = cache(self._get_distinct_values)
        self._normalized_values = cache(lambda values: normalize_text(self._distinct_values(values)))
        self._variants = cache(self._find_variants)
        self._constants: dict[str | None, Vector] = {}

    def detect_near_matches(self, site: EvaluationSite) -> Iterator[RowError]:
        match node := site.node:
            case operators.Comparison(operator="=" | "<>") if node.left.dtype is Type.STR:
                yield from self._check_comparison(site, node.left, [node.right])
            case operators.In() if node.operand.dtype is Type.STR:
                yield from self._check_comparison(site, node.operand, node.items)
            case Mapping(unmapped=Constant()) if node.source.dtype is Type.STR:
                yield from self._check_mapping(site, node)
            case nodes.JoinCondition():
                for each in find_join_comparisons(node):
                    if each.symbol in ("=", "<>") and each.left.dtype is each.right.dtype is Type.STR:
                        yield from self._check_join(site, each)

    def _check_comparison(self, site: EvaluationSite, left: Expr, others: list[Expr]) -> Iterator[RowError]:
        operands = [left, *(other for other in others if other.dtype is Type.STR)]
        if not (values := site.evaluate_operands(*operands)) or not len(self._variants(*values)):
            return
        # If the derivation has both variants as literals, the difference is intended.
        literals = [part.value for part in site.root.walk() if isinstance(part, Constant) and part.dtype is Type.STR]
        sides = [vector.series for vector in values]
        near, exact = ~site.context.evaluate_predicate(None), ~site.context.evaluate_predicate(None)
        normalized_sides = [_normalize_vector(vector).series for vector in values]
        for side, normalized in zip(sides[1:], normalized_sides[1:], strict=True):
            known = side.is_in(literals) & sides[0].is_in(literals)
            near |= ((normalized == normalized_sides[0]) & ~known).fill_null(False)
            exact |= (side == sides[0]).fill_null(False)
        context_columns = {
            format_expression(node): each
            for node, each in zip(operands, values, strict=True)
            if not isinstance(node, Constant)
        }
        alternatives = " or ".join(map(format_expression, operands[1:]))
        message = f"{format_expression(left)} would equal {alternatives} {_MESSAGE_SUFFIX}"
        yield from _report_near_match(site, near & ~exact, message, context_columns)

    def _check_mapping(self, site: EvaluationSite, node: Mapping) -> Iterator[RowError]:
        keys = pl.Series([node.get_lookup_key(key) for key in node.entries], dtype=pl.String)
        for source in site.evaluate_operands(node.source) or []:
            strings = self._distinct_values(source)
            unmapped = ~(strings if node.case_sensitive else change_ascii_case(strings, upper=True)).is_in(
                keys.implode()
            )
            near = strings.filter(unmapped & normalize_text(strings).is_in(normalize_text(keys).implode()))
            if len(near):
                message = (
                    f"{format_expression(node.source)} would have an entry in {node.dictionary_name} {_MESSAGE_SUFFIX}"
                )
                yield from _report_near_match(
                    site, source.series.is_in(near.implode()), message, {format_expression(node.source): source}
                )

    def _check_join(self, site: EvaluationSite, comparison: JoinComparison) -> Iterator[RowError]:
        """Report the rows that would match more records, unless a lookup expects one record and already has it."""
        if not (sides := site.evaluate_join_sides(comparison)) or not len(variants := self._variants(*sides)):
            return
        node, right, _, left, residual = comparison
        key = [
            part.replace(right=_normalize_expression(part.right), left=_normalize_expression(part.left))
            for part in residual.key
        ]
        comparison, context = (
            comparison._replace(residual=residual.replace(key=key)),
            _with_normalization_rule(site.context),
        )
        expects_single_match = isinstance(site.parent, nodes.Lookup) and not (site.parent.keep or site.parent.nearest)

        def find_near_rows() -> pl.Series:
            mask = sides[0].series.is_in(variants.implode())
            exact_count = comparison.find_matches(context, mask, right, left).match_count
            relaxed_count = comparison.find_matches(
                context, mask, _normalize_expression(right), _normalize_expression(left)
            ).match_count
            return (
                (relaxed_count > exact_count) & (exact_count == 0)
                if expects_single_match
                else relaxed_count > exact_count
            )

        near = site.context.memoize(
            ("near", comparison.cache_key, expects_single_match, context.execution.self_rows), find_near_rows
        )
        message = f"{format_expression(left)} would match {format_expression(right)} {_MESSAGE_SUFFIX}"
        yield from _report_near_match(site.with_node(node), near, message, {format_expression(left): sides[0]})

    def _find_variants(self, *sides: Vector) -> pl.Series:
        """Return the strings of `sides` that differ from another one only in case or whitespace."""
        sources = [*dict.fromkeys(map(self._get_source, sides))]
        strings, normalized = (
            pl.concat([*map(get_values, sources)]) for get_values in (self._distinct_values, self._normalized_values)
        )
        if strings.equals(normalized) or normalized.n_unique() == strings.n_unique():
            return strings.clear()
        strings = strings.unique()
        return strings.filter(normalize_text(strings).is_duplicated())

    def _get_source(self, values: Vector) -> Vector:
        """Return a vector that has all `values` and is shared with other sites, so that it is normalized once."""
        while isinstance(values, DictionaryVector):
            values = values.source
        return self._constants.setdefault(values.scalar[0], values) if isinstance(values, ConstantVector) else values

    def _get_distinct_values(self, values: Vector) -> pl.Series:
        """Return a superset of the distinct `values`, read from their dictionary where they have one."""
        match values:
            case DictionaryVector():
                return self._distinct_values(values.source)
            case ChunkedVector():
                return pl.concat([self._distinct_values(chunk) for chunk in values.chunks]).unique()
            case ConstantVector():
                return values.scalar
        strings = values.get_dictionary()[0].series
        return strings if len(strings) <= _MAX_SHORT_LENGTH else strings.unique()


def _normalize_expression(value: Expr) -> Expr:
    return _NormalizedText(text=value, dtype=Type.STR, location=value.location) if value.dtype is Type.STR else value


def normalize_text(strings: pl.Series) -> pl.Series:
    """Convert `strings` to upper case without whitespace."""

    def normalize(rest: pl.Series) -> pl.Series:
        return evaluate_on_series(rest, pl.first().str.replace_all(r"\s+", "").str.to_lowercase().str.to_uppercase())[0]

    if len(strings) <= _MAX_SHORT_LENGTH:
        return normalize(strings)
    return replace_where(
        strings, strings.str.contains("[^!-`]"), strings, partial(apply_to_distinct, function=normalize)
    )


def _report_near_match(
    site: EvaluationSite, mask: pl.Series, message: str, context_columns: dict[str, Vector]
) -> Iterator[RowError]:
    return site.report_warning(
        mask, Condition.NEAR_MATCH, message, context_columns, _HINT, lists_values=bool(context_columns)
    )
