"""Guards on conversions between numbers and text."""

__lazy_modules__ = ["yamaa.kernels.casts"]

from collections.abc import Iterator, Mapping

import polars as pl

from yamaa.compiler.binder.typecheck import format_expression
from yamaa.compiler.model.ops.text import Pad
from yamaa.compiler.plan import nodes
from yamaa.compiler.syntax.node import Node
from yamaa.diagnostics import Condition
from yamaa.engine.analysis.float_origins import FloatOrigins
from yamaa.engine.analysis.floats import format_operand, is_cancellation_residue
from yamaa.engine.analysis.sites import EvaluationSite
from yamaa.engine.log import RowError
from yamaa.engine.vectors.union import split_union
from yamaa.kernels.casts import parse_text, to_text
from yamaa.kernels.series import evaluate_on_series, replace_where
from yamaa.types import Type

_NOISE_DIGITS = r"\.[0-9]*(0{7}|9{7})[0-9]{1,6}$"
_MANY_DIGITS = r"[1-9](\.?[0-9]){13}"
"""Text with noise matches both patterns: it has 14 significant digits, and ends in a run of 0 or 9 and a remainder."""


def detect_padded_numbers(site: EvaluationSite, handler_counts: Mapping[tuple[Node, str], int]) -> Iterator[RowError]:
    """Report the text that `unconvertible` replaced although it is a number apart from its outer white space."""
    node = site.node
    if not (isinstance(node, nodes.Cast) and node.dtype in Type.NUMBER and handler_counts.get((node, "unconvertible"))):
        return

    def find_padded(texts: pl.Series) -> list[pl.Series]:
        is_padded = texts.str.contains(r"\A\s|\s\z").fill_null(False)
        return [replace_where(is_padded, is_padded, texts, lambda rest: is_number(rest.str.strip_chars()))]

    def is_number(texts: pl.Series) -> pl.Series:
        return parse_text(texts, node.dtype)[0].is_not_null()

    for source in site.evaluate_operands(node.value) or []:
        if (texts := split_union(source).get(Type.STR)) and (mask := texts.map_distinct(find_padded)[0]).any():
            message = "`unconvertible` would replace a number that has outer spaces"
            trim = f"{{str_replace: {{source: {format_operand(node.value)}, pattern: '^\\s+|\\s+$', replacement: ''}}}}"
            hint = f"Remove them first, with {trim}."
            columns = {format_expression(node.value): texts}
            yield from site.report_warning(
                mask.series, Condition.PADDED_NUMBER, message, columns, hint, lists_values=True
            )


def detect_noise_in_text(site: EvaluationSite, origins: FloatOrigins) -> Iterator[RowError]:
    match node := site.node:
        case nodes.Cast(dtype=Type.STR):
            value = node.value
        case Pad():
            value = node.source
        case _:
            return
    if not origins.is_computed(value):
        return
    for source in site.evaluate_operands(value) or []:
        floats = split_union(source)[Type.FLOAT]
        if (mask := floats.map_distinct(lambda values: [_has_noise_digits(values)])[0]).any():
            message = "a computed float would become text with the digits of its rounding error"
            hint = f"Write SIGNIF({format_operand(value)}, 12), or use `str_decimal` for a fixed number of decimals."
            columns = {format_expression(value): floats}
            yield from site.report_warning(mask.series, Condition.FLOAT_NOISE_IN_TEXT, message, columns, hint)


def _has_noise_digits(floats: pl.Series) -> pl.Series:
    texts = to_text(floats)
    is_long = (texts.str.len_bytes() > 13).fill_null(False)
    has_run = replace_where(
        is_long, is_long, texts, lambda rest: rest.str.contains(_NOISE_DIGITS) & rest.str.contains(_MANY_DIGITS)
    )
    return has_run | evaluate_on_series(floats, is_cancellation_residue(pl.first().abs()))[0]
