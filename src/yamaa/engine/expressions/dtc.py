"""`dtc`: ISO 8601 text from its components."""

from itertools import accumulate
from operator import and_

import polars as pl

from yamaa.compiler.model.ops import temporal
from yamaa.compiler.syntax.node import Expr
from yamaa.diagnostics import Condition
from yamaa.engine.context import EvaluationContext, EvaluationRules
from yamaa.engine.expressions.guards import evaluate_operands
from yamaa.engine.expressions.partial_dates import is_partial_date
from yamaa.engine.vectors.union import split_union
from yamaa.engine.vectors.vector import Vector, compute_elementwise

_SEPARATORS = ("", "-", "-", "T", ":", ":")
"""The text before each component."""


def _evaluate_dtc(node: temporal.Dtc, context: EvaluationContext) -> Vector:
    def format_component(part: Vector, separator: str) -> Vector:
        if isinstance(part.dtype, pl.Struct):
            members = (format_component(member, separator) for member in split_union(part).values())
            return compute_elementwise(pl.coalesce, *members)
        width = 2 if separator else 4

        def format_digits(values: pl.Expr) -> pl.Expr:
            digits = values if part.dtype == pl.String else values.cast(pl.String).str.zfill(width)
            well_formed = digits.str.contains(rf"\A[0-9]{{{width}}}\z")
            return separator + pl.when(well_formed).then(digits).when(~well_formed).then(pl.lit("?"))

        return part.to_range_encoded().map_expression(format_digits)

    def join_components(*components: pl.Expr) -> pl.Expr:
        present = accumulate((component.is_not_null() for component in components), and_)
        prefix = (pl.when(known).then(component) for known, component in zip(present, components, strict=True))
        return pl.when(components[0].is_not_null()).then(pl.concat_str(prefix, ignore_nulls=True))

    def join_with_placeholders(*components: pl.Expr) -> pl.Expr:
        pieces = [
            pl.when(pl.any_horizontal(later.is_not_null() for later in components[index:])).then(
                component.fill_null(_SEPARATORS[index] + "-")
            )
            for index, component in enumerate(components)
        ]
        return pl.when(pieces[0].is_not_null()).then(pl.concat_str(pieces, ignore_nulls=True))

    parts = evaluate_operands(node, context)[: len(node.components)]
    result, invalid = compute_elementwise(
        join_with_placeholders if node.placeholders else join_components,
        *map(format_component, parts, _SEPARATORS, strict=False),
    ).map_distinct(_validate_date_text)
    if not node.invalid:
        context_columns: dict[Expr | str, Vector] = dict(zip(node.components, parts, strict=True))
        hint = "Correct the data, or set `invalid` to a replacement value."
        context.record_error(
            invalid, Condition.INVALID_DATE_TEXT, node, "the components do not form a valid date", context_columns, hint
        )
    return context.apply_handlers(node, result, invalid=invalid)


def _validate_date_text(text: pl.Series) -> list[pl.Series]:
    valid = is_partial_date(text)
    return [text.zip_with(valid.fill_null(False), text.clear(len(text))), ~valid]


RULES: EvaluationRules = {
    temporal.Dtc: _evaluate_dtc,
}
